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
	owners  Owners
}

func ask(t *testing.T, q *queue, project, caller string, lengthy bool) *asked {
	a, before := &asked{outcome: make(chan error, 1)}, q.Running()+q.Waiting()
	a.owners.Add(Owner{project, caller})
	full := q.Waiting() == q.maxWaiting
	go func() {
		var err error
		a.leave, err = q.enter(t.Context(), &a.owners, lengthy)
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

func TestQueue_equalsTakeTurns(t *testing.T) {
	q := newQueue(Options{Processes: 1, Queue: 10})
	var flood []*asked
	for range 4 {
		flood = append(flood, ask(t, q, "a", "greedy", true))
	}
	modest := ask(t, q, "a", "modest", true)
	for _, next := range []*asked{flood[0], flood[1], modest, flood[2], flood[3]} {
		next.finish(t)
	}
}

func TestQueue_aSharedCommandTakesAnyOwnersTurn(t *testing.T) {
	q := newQueue(Options{Processes: 4, Queue: 3})
	var flood []*asked
	for range 4 {
		flood = append(flood, ask(t, q, "a", "greedy", true))
	}
	flood[2].owners.Add(Owner{"a", "modest"})
	if q.Running() != 2 {
		t.Fatalf("%d run", q.Running())
	}
	// The project now has its share, so the next one waits on. A full queue spares it.
	flood[3].owners.Add(Owner{"a", "third"})
	ask(t, q, "a", "fourth", true)
	ask(t, q, "a", "fifth", true)
	if err := <-flood[1].outcome; !errors.Is(err, ErrBusy) {
		t.Fatalf("the command of the greedy owner alone got %v", err)
	}
	flood[2].finish(t)
	flood[3].finish(t)
}
