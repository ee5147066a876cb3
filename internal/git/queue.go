package git

import (
	"context"
	"errors"
	"sync/atomic"
)

// ErrBusy means that every process is taken and the queue is full.
var ErrBusy = errors.New("too many git processes are waiting")

type queue struct {
	// A lengthy command holds a place in both, and lengthy is the smaller, so
	// slow clones cannot keep pushes from running.
	all, lengthy chan struct{}
	waiting      atomic.Int64
	maxWaiting   int64
}

func newQueue(options Options) *queue {
	processes := max(options.Processes, 1)
	return &queue{
		all:        make(chan struct{}, processes),
		lengthy:    make(chan struct{}, max(processes*3/4, 1)),
		maxWaiting: int64(options.Queue),
	}
}

// Running is the number of commands that run now.
func (q *queue) Running() int { return len(q.all) }

// Waiting is the number of commands in the queue.
func (q *queue) Waiting() int { return int(q.waiting.Load()) }

func (q *queue) enter(ctx context.Context, lengthy bool) (leave func(), err error) {
	if !lengthy {
		return func() { <-q.all }, q.take(ctx, q.all)
	}
	if err := q.take(ctx, q.lengthy); err != nil {
		return nil, err
	}
	if err := q.take(ctx, q.all); err != nil {
		<-q.lengthy
		return nil, err
	}
	return func() { <-q.all; <-q.lengthy }, nil
}

func (q *queue) take(ctx context.Context, places chan struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	default:
	}
	defer q.waiting.Add(-1)
	if q.waiting.Add(1) > q.maxWaiting {
		return ErrBusy
	}
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
