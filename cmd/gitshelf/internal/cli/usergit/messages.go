package usergit

import (
	"bytes"
	"fmt"
	"io"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
)

// messageWriter passes git's stderr on a line at a time, without credentials
// or control characters. A carriage return ends a line of progress.
type messageWriter struct {
	to      io.Writer
	pending []byte
}

func (w *messageWriter) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	for {
		end := bytes.IndexAny(w.pending, "\r\n")
		if end < 0 {
			return len(p), nil
		}
		w.print(w.pending[:end], w.pending[end])
		w.pending = w.pending[end+1:]
	}
}

func (w *messageWriter) flush() {
	if len(w.pending) > 0 {
		w.print(w.pending, '\n')
	}
}

func (w *messageWriter) print(line []byte, ending byte) {
	fmt.Fprintf(w.to, "%s%c", text.Block(text.WithoutCredentials(string(line))), ending)
}
