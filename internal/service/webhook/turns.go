package webhook

import (
	"context"
	"sync"
)

// maxPerReceiver keeps an organisation's many projects from flooding one host.
const maxPerReceiver = 8

// turns bounds the requests to each receiver. A transport's own bound would
// count the wait against a request's timeout, and let its signature age.
type turns struct {
	mu    sync.Mutex
	lines map[string]*line
}

type line struct {
	sending chan struct{}
	members int
}

func (t *turns) take(ctx context.Context, origin string) (end func(), _ error) {
	l := t.join(origin)
	select {
	case l.sending <- struct{}{}:
		return func() { <-l.sending; t.leave(origin, l) }, nil
	case <-ctx.Done():
		t.leave(origin, l)
		return nil, ctx.Err()
	}
}

func (t *turns) join(origin string) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines == nil {
		t.lines = map[string]*line{}
	}
	if t.lines[origin] == nil {
		t.lines[origin] = &line{sending: make(chan struct{}, maxPerReceiver)}
	}
	t.lines[origin].members++
	return t.lines[origin]
}

func (t *turns) leave(origin string, l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.members--; l.members == 0 {
		delete(t.lines, origin)
	}
}
