package client

import (
	"bufio"
	"bytes"
	"io"
	"time"
)

// maxSilence is several of the server's heartbeats. A stream that is quiet for
// longer has lost its connection without being told.
const maxSilence = 90 * time.Second

// message is one server-sent event.
type message struct {
	kind string
	data []byte
}

// stream reads server-sent events of any size.
type stream struct {
	lines *bufio.Reader
}

// newStream runs the silence timer only while it waits for the server, so a
// slow consumer does not trip it.
func newStream(body io.Reader, silence *time.Timer) *stream {
	return &stream{lines: bufio.NewReader(timedReader{body, silence})}
}

// next drops a message that the connection's end cut short.
func (s *stream) next() (message, error) {
	var m message
	for {
		line, err := s.lines.ReadBytes('\n')
		if err != nil {
			return message{}, err
		}
		line = bytes.TrimRight(line, "\r\n")
		if len(line) == 0 {
			if m.data != nil {
				return m, nil
			}
			m = message{}
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			m.kind = string(value)
		case "data":
			m.data = append(append(m.data, value...), '\n')
		}
	}
}

type timedReader struct {
	io.Reader
	timer *time.Timer
}

func (r timedReader) Read(p []byte) (int, error) {
	r.timer.Reset(maxSilence)
	defer r.timer.Stop()
	return r.Reader.Read(p)
}
