package write

import (
	"context"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// maxUnsent bounds the announcements that wait. One that is dropped is found by polling.
	maxUnsent   = 1024
	listenRetry = time.Second
	// peerLockPatience is how long a writer waits for other servers' before it races them.
	peerLockPatience = time.Minute
)

// lock waits for the project's other writers. Only the holder of this server's
// lock waits for the database's, so a busy server cannot starve the others.
// Unlocking wakes the project's watchers.
func (e *Engine) lock(ctx context.Context, uid string) (unlock func(), err error) {
	unlockLocal, err := e.locks.Lock(ctx, uid)
	if err != nil {
		return nil, err
	}
	unlockShared := e.peers.lock(ctx, uid)
	return func() {
		unlockShared()
		e.announce(uid)
		unlockLocal()
	}, nil
}

// WarmCopy brings a project's copy up to date before a write that needs it, so
// that other servers' writers do not wait for a rebuild. The write itself
// reports a failure.
func (e *Engine) WarmCopy(ctx context.Context, project journal.Project) {
	if e.peers == nil {
		return
	}
	if snapshot, err := e.Copies.Acquire(ctx, project); err == nil {
		snapshot.Release()
	}
}

// announce wakes the project's watchers on every server.
func (e *Engine) announce(uid string) {
	e.watchers.wake(uid)
	e.peers.announce(uid)
}

// writtenElsewhere hears of another server's write to a project, or to the directory.
func (e *Engine) writtenElsewhere(name string) {
	e.watchers.wake(name)
	e.Copies.Recheck(name)
	for _, subscriber := range e.subscribers {
		subscriber.Recheck(func(uid string) bool { return name == uid || name == directoryLock })
	}
}

// watchers has a channel for each project whose next write someone has asked for.
type watchers struct {
	mu      sync.Mutex
	written map[string]chan struct{}
}

// NextWrite returns a channel that is closed after the project's next write. It
// is only a hint: another server's announcement may be lost, so watchers also poll.
func (e *Engine) NextWrite(uid string) <-chan struct{} {
	w := &e.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.written == nil {
		w.written = map[string]chan struct{}{}
	}
	if w.written[uid] == nil {
		w.written[uid] = make(chan struct{})
	}
	return w.written[uid]
}

func (w *watchers) wake(uid string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if written := w.written[uid]; written != nil {
		close(written)
		delete(w.written, uid)
	}
}

// peers are the other servers on the journal. All that passes between them is a
// hint, so a failure costs only time. A nil *peers stands for none.
type peers struct {
	link   journal.Peers
	unsent chan string
}

func openPeers(j journal.Replicas) *peers {
	link := j.OpenPeers()
	if link == nil {
		return nil
	}
	return &peers{link: link, unsent: make(chan string, maxUnsent)}
}

// lock goes on without the lock if it cannot get it.
func (p *peers) lock(ctx context.Context, name string) (unlock func()) {
	if p != nil {
		ctx, cancel := context.WithTimeout(ctx, peerLockPatience)
		defer cancel()
		if unlock, err := p.link.Lock(ctx, name); err == nil {
			return unlock
		}
	}
	return func() {}
}

// announce never blocks.
func (p *peers) announce(name string) {
	if p == nil {
		return
	}
	select {
	case p.unsent <- name:
	default:
	}
}

func (p *peers) send(ctx context.Context) {
	for {
		select {
		case name := <-p.unsent:
			_ = p.link.Announce(ctx, name)
		case <-ctx.Done():
			return
		}
	}
}

func (p *peers) listen(ctx context.Context, heard func(name string)) {
	for {
		_ = p.link.Listen(ctx, heard)
		if timing.Sleep(ctx, listenRetry) != nil {
			return
		}
	}
}

func (p *peers) close() error {
	if p == nil {
		return nil
	}
	return p.link.Close()
}
