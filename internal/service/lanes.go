package service

import (
	"context"
	"slices"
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
	// riders are in the order in which they came.
	riders []*rider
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

// rideOrTakeTurn is takeTurn, unless a writer ahead takes the rider along. That
// one then ends ctx.
func (l *lanes) rideOrTakeTurn(ctx context.Context, uid string, r *rider) (end func(), taken bool, err error) {
	joined, leave := l.join(uid)
	defer leave()
	l.mu.Lock()
	joined.riders = append(joined.riders, r)
	l.mu.Unlock()
	end, err = l.takeTurn(ctx, uid)
	if taken = l.takeRider(uid, func(other *rider) bool { return other == r }) == nil; taken && err == nil {
		end()
	}
	return end, taken, err
}

// takeRider removes the first that fits, for a caller who has joined the lane. It returns nil if none does.
func (l *lanes) takeRider(uid string, fits func(*rider) bool) *rider {
	l.mu.Lock()
	defer l.mu.Unlock()
	joined := l.inUse[uid]
	at := slices.IndexFunc(joined.riders, fits)
	if at < 0 {
		return nil
	}
	r := joined.riders[at]
	joined.riders = slices.Delete(joined.riders, at, at+1)
	return r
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
