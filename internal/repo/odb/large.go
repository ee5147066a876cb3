package odb

import (
	"context"
	"errors"
	"time"
)

const (
	// largeBytes is the most that an object may have to be read without a turn.
	largeBytes = 1 << 20
	// largeTurns is how many requests hold large objects at once.
	largeTurns = 2
	// turnPatience is how long one waits for its turn.
	turnPatience = 30 * time.Second
)

// ErrNoTurn means that other requests were reading large objects for too long.
var ErrNoTurn = errors.New("no turn to read a large object")

// TakeTurns makes the store wait for a turn before it reads its first large
// object, and keep that turn until done. A few such objects, parsed, take more
// memory than all else. Meanwhile the caller must not wait for a project's turn
// to write, whose holder may be waiting here.
func (s *Store) TakeTurns(ctx context.Context) (done func()) {
	s.turn = &turn{ctx: ctx, all: s.cache.turns}
	return func() {
		if s.turn.held {
			<-s.turn.all
		}
		s.turn = nil
	}
}

// turn is nil for a store that takes none.
type turn struct {
	ctx  context.Context
	all  chan struct{}
	held bool
	// never makes every large object too large.
	never bool
}

// admit returns when an object of that size may be read into memory.
func (t *turn) admit(size uint64) error {
	if size > MaxObjectBytes {
		return ErrTooLarge
	}
	if size <= largeBytes || t == nil || t.held {
		return nil
	}
	if t.never {
		return ErrTooLarge
	}
	select {
	case t.all <- struct{}{}:
		t.held = true
		return nil
	case <-t.ctx.Done():
		return errors.Join(ErrNoTurn, t.ctx.Err())
	case <-time.After(turnPatience):
		return ErrNoTurn
	}
}
