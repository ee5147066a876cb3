package odb

import (
	"context"
	"errors"
	"time"
)

const (
	// largeBytes is the most that an object may have to be read without a permit.
	largeBytes = 2 << 20
	// maxLargeReaders is how many requests hold large objects at once.
	maxLargeReaders = 2
	// permitTimeout is how long one waits for its permit.
	permitTimeout = 30 * time.Second
)

// ErrBusy means that other requests were reading large objects for too long.
var ErrBusy = errors.New("no permit to read a large object")

// LimitLargeReads makes the store wait for a permit before it reads its first large
// object, and keep that permit until done. A few such objects, parsed, take more
// memory than all else. Meanwhile the caller must not wait for a project's lock
// whose holder may be waiting here.
func (s *Store) LimitLargeReads(ctx context.Context) (done func()) {
	s.permit = &permit{ctx: ctx, all: s.cache.permits}
	return func() {
		if s.permit.held {
			<-s.permit.all
		}
		s.permit = nil
	}
}

// permit is nil for a store that takes none.
type permit struct {
	ctx  context.Context
	all  chan struct{}
	held bool
	// never makes every large object too large.
	never bool
}

// admit returns when an object of that size may be read into memory.
func (p *permit) admit(size uint64) error {
	if size > MaxObjectBytes {
		return ErrTooLarge
	}
	if size <= largeBytes || p == nil || p.held {
		return nil
	}
	if p.never {
		return ErrTooLarge
	}
	select {
	case p.all <- struct{}{}:
		p.held = true
		return nil
	case <-p.ctx.Done():
		return errors.Join(ErrBusy, p.ctx.Err())
	case <-time.After(permitTimeout):
		return ErrBusy
	}
}
