package wire

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
)

// TunnelPath follows the server's URL. There git's HTTP transport carries requests of
// the API, for gitshelf-sandbox, which has no HTTP client so that it is always static.
//
// git takes the path for a repository that speaks protocol v2, and passes on whatever
// packets it is given. A request is a TunnelRequest as a line of JSON, and then its
// body. The answer is its HTTP status on a line, and then its body. A flush packet
// ends each, so one that was cut short is not taken for whole.
const TunnelPath = "/api/over-git"

// TunnelRequest is the head of a request in the tunnel.
type TunnelRequest struct {
	Method string `json:"method"`
	// Path follows Prefix, and may have a query.
	Path   string      `json:"path"`
	Header [][2]string `json:"header,omitempty"`
	// Size is that of the body.
	Size int64 `json:"size"`
}

const (
	packetHeaderBytes = 4
	maxPacketPayload  = 65516
	// FlushPacket ends what a PacketWriter wrote.
	FlushPacket = "0000"
)

// PacketWriter frames what it is given as git's packets.
type PacketWriter struct{ To io.Writer }

func (w PacketWriter) Write(p []byte) (written int, _ error) {
	for written < len(p) {
		payload := p[written:min(len(p), written+maxPacketPayload)]
		if _, err := fmt.Fprintf(w.To, "%04x%s", len(payload)+packetHeaderBytes, payload); err != nil {
			return written, err
		}
		written += len(payload)
	}
	return written, nil
}

// ReadPackets returns the payloads of git's packets, up to a flush packet.
func ReadPackets(from io.Reader) *bufio.Reader { return bufio.NewReader(&packetReader{from: from}) }

type packetReader struct {
	from io.Reader
	// left is what remains of the present packet.
	left    int
	flushed bool
}

func (r *packetReader) Read(p []byte) (int, error) {
	for r.left == 0 {
		if r.flushed {
			return 0, io.EOF
		}
		var header [packetHeaderBytes]byte
		if _, err := io.ReadFull(r.from, header[:]); err != nil {
			return 0, cutShort(err)
		}
		length, err := strconv.ParseUint(string(header[:]), 16, 16)
		if err != nil || length > 0 && length < packetHeaderBytes {
			return 0, fmt.Errorf("%q is no packet length", header)
		}
		r.left, r.flushed = max(int(length)-packetHeaderBytes, 0), length == 0
	}
	n, err := r.from.Read(p[:min(len(p), r.left)])
	r.left -= n
	if n > 0 {
		return n, nil // the next read meets any error again
	}
	return 0, cutShort(err)
}

func cutShort(err error) error {
	if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is already a failure
		return io.ErrUnexpectedEOF
	}
	return err
}
