package seal

import (
	"errors"
	"fmt"
	"io"
)

// A stream is sealed in chunks, so that it never has to be in memory. Each chunk is
// bound to its place and to the stream's size, so none can be dropped or moved.
const chunkBytes = 256 << 10

func (s *Sealer) overhead() int64 { return int64(len(s.header) + s.aead.Overhead()) }

// SealStream encrypts size bytes of plain as they are read.
func (s *Sealer) SealStream(purpose string, plain io.Reader, size int64) (sealed io.Reader, sealedSize int64) {
	chunks := (size + chunkBytes - 1) / chunkBytes
	return &chunked{from: plain, purpose: purpose, size: size, change: func(purpose string, chunk []byte) ([]byte, error) {
		return s.Seal(purpose, chunk), nil
	}}, size + chunks*s.overhead()
}

// OpenStream decrypts what SealStream made of size bytes.
func (s *Sealer) OpenStream(purpose string, sealed io.Reader, size int64) io.Reader {
	return &chunked{from: sealed, purpose: purpose, size: size, overhead: s.overhead(), change: s.Open}
}

// chunked reads a stream chunk by chunk, and changes each.
type chunked struct {
	from    io.Reader
	purpose string
	// size and offset count plain bytes. overhead is what a chunk of from has beyond them.
	size, offset, overhead int64
	change                 func(purpose string, chunk []byte) ([]byte, error)
	ready                  []byte
}

func (c *chunked) Read(p []byte) (int, error) {
	if len(c.ready) == 0 {
		if c.offset == c.size {
			return 0, io.EOF
		}
		length := min(chunkBytes, c.size-c.offset)
		chunk := make([]byte, length+c.overhead)
		_, err := io.ReadFull(c.from, chunk)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			c.ready, err = c.change(fmt.Sprintf("%s, %d of %d", c.purpose, c.offset, c.size), chunk)
		}
		if err != nil {
			return 0, err
		}
		c.offset += length
	}
	n := copy(p, c.ready)
	c.ready = c.ready[n:]
	return n, nil
}
