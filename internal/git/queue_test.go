package git

import (
	"errors"
	"runtime"
	"testing"
)

// asked is a command that has started, or waits.
type asked struct {
	leave   func()
	outcome chan error
}

func ask(t *testing.T, q *queue, project, caller string, lengthy bool) *asked {
	a, before := &asked{outcome: make(chan error, 1)}, q.Running()+q.Waiting()
	full := q.Waiting() == q.maxWaiting
	go func() {
		var err error
		a.leave, err = q.enter(ForOwner(t.Context(), Owner{project, caller}), lengthy)
		a.outcome <- err
	}()
	for !full && q.Running()+q.Waiting() == before {
		runtime.Gosched()
	}
	return a
}

func (a *asked) finish(t *testing.T) {
	t.Helper()
	if err := <-a.outcome; err != nil {
		t.Fatal(err)
	}
	a.leave()
}

func TestQueue_slowClonesLeaveRoomForOthers(t *testing.T) {
	q := newQueue(Options{Processes: 16, Queue: 100})
	for _, step := range []struct {
		project, caller string
		lengthy         bool
		running         int
	}{{"a", "one", true, 6}, {"a", "two", true, 9}, {"b", "one", true, 12}, {"c", "one", true, 12}, {"a", "one", false, 16}} {
		for range 12 {
			ask(t, q, step.project, step.caller, step.lengthy)
		}
		if q.Running() != step.running {
			t.Fatalf("after %+v, %d run", step, q.Running())
		}
	}
}

func TestQueue_servesAndKeepsWhoeverHasLeast(t *testing.T) {
	q := newQueue(Options{Processes: 2, Queue: 4})
	var flood []*asked
	for range 5 {
		flood = append(flood, ask(t, q, "a", "greedy", false))
	}
	neighbour, stranger := ask(t, q, "a", "modest", false), ask(t, q, "b", "modest", false)
	if err := <-flood[4].outcome; !errors.Is(err, ErrBusy) {
		t.Fatalf("the last of the flood got %v", err)
	}
	for _, next := range []*asked{flood[0], stranger, neighbour, flood[2], flood[3], flood[1]} {
		next.finish(t)
	}
}
