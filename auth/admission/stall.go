package admission

import (
	"errors"
	"io"
	"net/http"
	"time"
)

// Guard drops a client that sends or takes nothing for the length of stall.
// Only time spent inside a read or write counts, so a long transfer or an idle
// event stream is never cut.
//
// Errors from setting a deadline are ignored: they mean that the connection is
// gone, or that a program that embeds the server wrapped the writer.
func Guard(w http.ResponseWriter, r *http.Request, stall time.Duration) (http.ResponseWriter, *http.Request) {
	control := http.NewResponseController(w)
	guarded := r.WithContext(r.Context())
	if r.Body != nil && r.Body != http.NoBody {
		// This also bounds net/http's own read of a body that no handler wants.
		_ = control.SetReadDeadline(time.Now().Add(stall))
		guarded.Body = &guardedBody{ReadCloser: r.Body, control: control, stall: stall}
	}
	return &guardedWriter{ResponseWriter: w, control: control, stall: stall}, guarded
}

type guardedBody struct {
	io.ReadCloser
	control *http.ResponseController
	stall   time.Duration
	end     error
}

func (b *guardedBody) Read(p []byte) (n int, err error) {
	if b.end != nil {
		return 0, b.end
	}
	_ = b.control.SetReadDeadline(time.Now().Add(b.stall))
	n, b.end = b.ReadCloser.Read(p)
	if b.end == nil || errors.Is(b.end, io.EOF) {
		// net/http goes on reading to notice a hang-up, and would take a
		// deadline that passes while the handler works for one.
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, b.end
}

type guardedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	stall   time.Duration
}

// maxPiece is how much a client must take within one stall.
const maxPiece = 64 << 10

// Write times each piece by itself, so that a slow client that keeps taking
// bytes is not cut off in a long answer.
func (w *guardedWriter) Write(p []byte) (written int, err error) {
	for {
		disarm := w.arm()
		n, err := w.ResponseWriter.Write(p[written:min(written+maxPiece, len(p))])
		disarm()
		written += n
		if err != nil || written == len(p) {
			return written, err
		}
	}
}

// FlushError is what http.ResponseController calls.
func (w *guardedWriter) FlushError() error {
	defer w.arm()()
	return w.control.Flush()
}

func (w *guardedWriter) Flush() { _ = w.FlushError() }

func (w *guardedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *guardedWriter) arm() (disarm func()) {
	_ = w.control.SetWriteDeadline(time.Now().Add(w.stall))
	return func() { _ = w.control.SetWriteDeadline(time.Time{}) }
}
