package remote

import (
	"cmp"
	"context"
	"io"
	"time"
)

// watchdog ends its context when no bytes have moved for too long, so that a
// transfer may take any time, but not hang.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
}

func newWatchdog(ctx context.Context, stall time.Duration) *watchdog {
	w := &watchdog{stall: stall}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(stall, func() { w.cancel(fail(Unreachable, "the remote stalled: it sent and took nothing for %s", stall)) })
	return w
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

// blame prefers why the context ended to the error that followed from it.
func (w *watchdog) blame(err error) error { return cmp.Or(context.Cause(w.ctx), err) }

func (w *watchdog) watch(from io.Reader) io.Reader { return watched{from, w} }

type watched struct {
	from io.Reader
	dog  *watchdog
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	if n > 0 {
		w.dog.timer.Reset(w.dog.stall)
	}
	return n, err
}
