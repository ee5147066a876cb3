// Package keylock has a lock for each name, which takes memory only while it is wanted.
package keylock

import (
	"context"
	"sync"
)

// Set is safe for concurrent use, and its zero value is ready.
type Set struct {
	// Holders is how many may hold one name's lock at once. Zero means one.
	Holders int

	mu    sync.Mutex
	locks map[string]*lock
}

type lock struct {
	held chan struct{}
	// users counts those who hold it or wait for it. It belongs to the set's mutex.
	users int
}

// Lock waits for the name's lock, behind those who asked earlier.
func (s *Set) Lock(ctx context.Context, name string) (unlock func(), err error) {
	l := s.use(name)
	select {
	case l.held <- struct{}{}:
		return func() { <-l.held; s.release(name, l) }, nil
	case <-ctx.Done():
		s.release(name, l)
		return nil, ctx.Err()
	}
}

func (s *Set) use(name string) *lock {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.locks == nil {
		s.locks = map[string]*lock{}
	}
	if s.locks[name] == nil {
		s.locks[name] = &lock{held: make(chan struct{}, max(s.Holders, 1))}
	}
	s.locks[name].users++
	return s.locks[name]
}

func (s *Set) release(name string, l *lock) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.users--
	if l.users == 0 {
		delete(s.locks, name)
	}
}
