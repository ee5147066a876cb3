package channel

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
)

// A frame is its kind in one byte, its length in four, and that many bytes.
type kind byte

const (
	// The sandbox starts with a request. It answers each want with data and an end.
	requestFrame kind = 'Q'
	dataFrame    kind = 'D'
	endFrame     kind = 'E'
	// The publisher sends progress and wants, and last its reply.
	progressFrame kind = 'P'
	wantFrame     kind = 'W'
	replyFrame    kind = 'R'
)

const (
	maxFrameBytes = 16 << 20
	maxChunkBytes = 64 << 10
)

type frame struct {
	kind kind
	data []byte
}

// link is one end of a connection. Any goroutine may send, and one receives.
type link struct {
	conn    io.ReadWriter
	sending sync.Mutex
}

func (l *link) send(k kind, data []byte) error {
	if len(data) > maxFrameBytes {
		return tooLarge(len(data))
	}
	l.sending.Lock()
	defer l.sending.Unlock()
	_, err := l.conn.Write(append(binary.BigEndian.AppendUint32([]byte{byte(k)}, uint32(len(data))), data...))
	return err
}

func sendJSON[Value any](l *link, k kind, value Value) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return l.send(k, text)
}

func (l *link) receive() (frame, error) {
	var head [5]byte
	if _, err := io.ReadFull(l.conn, head[:]); err != nil {
		return frame{}, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxFrameBytes {
		return frame{}, tooLarge(int(size))
	}
	data := make([]byte, size)
	_, err := io.ReadFull(l.conn, data)
	return frame{kind(head[0]), data}, err
}

func tooLarge(size int) error {
	return fmt.Errorf("a message of %d bytes is over the limit of %d MiB", size, maxFrameBytes>>20)
}

// stream sends what is written to it as frames of one kind.
type stream struct {
	*link
	kind kind
}

func (s stream) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, maxChunkBytes) {
		if err := s.send(s.kind, chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
