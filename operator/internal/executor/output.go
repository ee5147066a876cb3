package executor

import (
	"io"
	"sync"
)

// output stands before an exec's writers, which client-go calls side by side
// though they may be one, and after the exec has returned.
type output struct {
	// broken is called when a write fails.
	broken func()

	mu      sync.Mutex
	ended   bool
	failure error
}

type outputWriter struct {
	*output
	to io.Writer
}

// to returns nil for nil.
func (o *output) to(w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return outputWriter{o, w}
}

func (w outputWriter) Write(p []byte) (n int, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended || w.failure != nil {
		return 0, io.ErrClosedPipe
	}
	if n, w.failure = w.to.Write(p); w.failure != nil {
		w.broken()
	}
	return n, w.failure
}

// end stops all writes, and returns the failure of one.
func (o *output) end() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ended = true
	return o.failure
}
