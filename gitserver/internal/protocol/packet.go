// Package protocol speaks git's wire protocol, whatever carries it.
package protocol

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	maxPacket   = 65520
	flushPacket = "0000"
)

type packetKind int

const (
	dataPacket packetKind = iota
	flush
	// delimiter exists only in protocol v2, which go-git's scanner does not read.
	delimiter
)

// readPacket reads exactly one pkt-line, without its final newline. It returns
// io.EOF only when the stream ends between packets.
func readPacket(r io.Reader) (string, packetKind, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return "", 0, err
	}
	length, err := strconv.ParseUint(string(header[:]), 16, 16)
	switch {
	case err != nil || length == 2 || length == 3 || length > maxPacket:
		return "", 0, fmt.Errorf("%q is no packet length", header)
	case length == 0:
		return "", flush, nil
	case length == 1:
		return "", delimiter, nil
	}
	payload := make([]byte, length-4)
	if _, err := io.ReadFull(r, payload); err != nil {
		return "", 0, fmt.Errorf("a packet is cut short: %w", io.ErrUnexpectedEOF)
	}
	return strings.TrimSuffix(string(payload), "\n"), dataPacket, nil
}

// parseCommand reports whether a request is that command of protocol v2, with no unusual
// capability, and with only arguments that take accepts.
func parseCommand(request []byte, command string, take func(argument string) bool) (ok bool) {
	from, inArguments := bytes.NewReader(request), false
	for {
		line, kind, err := readPacket(from)
		switch {
		case err != nil:
			return false
		case kind == flush:
			return ok
		case kind == delimiter && ok && !inArguments:
			inArguments = true
		case !ok && line == "command="+command:
			ok = true
		case !inArguments && (line == "object-format=sha1" || strings.HasPrefix(line, "agent=")):
		case !inArguments || !take(line):
			return false
		}
	}
}

// appendLine adds a pkt-line of text, which is cut if one cannot hold it.
func appendLine(to []byte, text string) []byte {
	text = text[:min(len(text), maxPacket-5)]
	return fmt.Appendf(to, "%04x%s\n", len(text)+5, text)
}

// ServiceHeader is what precedes a v0 advertisement over HTTP.
func ServiceHeader(service string) []byte {
	return append(appendLine(nil, "# service="+service), flushPacket...)
}

// Explain renders a refusal as the lines that git shows to its user.
func Explain(refused *gitshelf.Error) string { return "gitshelf: " + refused.Error() + "\n" }

// ErrorPacket makes a fetching client stop and show the refusal.
func ErrorPacket(refused *gitshelf.Error) []byte {
	return appendLine(nil, "ERR "+strings.TrimSuffix(Explain(refused), "\n"))
}

func malformed(cause error) error {
	return refusal.Invalid("the request does not follow git's protocol: %v", cause).
		Fix("use a git client; if you do, check for a proxy that alters or cuts requests")
}
