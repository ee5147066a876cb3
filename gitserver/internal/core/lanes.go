package core

import (
	"context"
	"sync"
)

// lanes line up the writers of one project, and wake its watchers.
// They only save work: the journal's compare-and-swap is what orders writes,
// and watchers also poll.
type lanes struct {
	peers *peers

	mu    sync.Mutex
	inUse map[string]*lane
}

type lane struct {
	users   int
	turn    chan struct{}
	written chan struct{}
}

func (l *lanes) join(uid string) (joined *lane, leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if joined = l.inUse[uid]; joined == nil {
		if l.inUse == nil {
			l.inUse = map[string]*lane{}
		}
		joined = &lane{turn: make(chan struct{}, 1), written: make(chan struct{})}
		l.inUse[uid] = joined
	}
	joined.users++
	return joined, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if joined.users--; joined.users == 0 {
			delete(l.inUse, uid)
		}
	}
}

// takeTurn waits for the writers ahead. Only the first of this server's queues
// with the other servers', so the servers take turns. Ending the turn wakes the watchers.
func (l *lanes) takeTurn(ctx context.Context, uid string) (end func(), err error) {
	joined, leave := l.join(uid)
	select {
	case joined.turn <- struct{}{}:
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
	endShared := l.peers.takeTurn(ctx, uid)
	return func() {
		endShared()
		l.tell(uid)
		<-joined.turn
		leave()
	}, nil
}

// tell wakes the watchers on every server.
func (l *lanes) tell(uid string) {
	l.wake(uid)
	l.peers.announce(uid)
}

func (l *lanes) wake(uid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if joined := l.inUse[uid]; joined != nil {
		close(joined.written)
		joined.written = make(chan struct{})
	}
}

// nextWrite is closed when the next turn ends.
func (l *lanes) nextWrite(joined *lane) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return joined.written
}
