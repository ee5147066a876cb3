package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// queue holds a shelf's lock, so that pushes line up in a known order.
type queue struct {
	*yard
	unlock func()
	pushes sync.WaitGroup
	// outcomes are in the order of the pushes.
	outcomes []*error
	tokens   map[string]access.Call
}

func newQueue(t *testing.T, demands ...string) *queue {
	now := time.Now() // It stands still, so that a batch is never closed for its age.
	q := &queue{yard: newYard(t, func(c *Config) { c.Now = func() time.Time { return now } }), tokens: map[string]access.Call{}}
	for _, demand := range demands {
		token, err := q.service.Demands.CreateToken(q.ctx, asAdmin, shelf, gitshelf.TokenRequest{Demand: demand, Access: gitshelf.AccessWrite})
		q.check(err)
		caller, err := q.config.Authority.Authenticate(q.ctx, token.Token)
		q.check(err)
		q.tokens[demand] = access.Call{Caller: caller}
	}
	_, err := q.service.Projects.Update(q.ctx, asAdmin, shelf, gitshelf.ProjectSettings{Authors: gitshelf.AuthorsFlag})
	q.check(err)
	q.check(q.write("index/shared.md", []byte("one\n\n\n\n\ntwo\n")))
	return q
}

func (q *queue) hold() { q.unlock = q.lockShelf(q.service) }

// push lines up a commit on the present tip.
func (q *queue) push(ctx context.Context, call access.Call, path, content string) {
	request, pack := q.pushOf(path, content)
	outcome := new(error)
	q.outcomes = append(q.outcomes, outcome)
	q.pushes.Go(func() {
		results, err := q.service.Pushes.Push(ctx, call, shelf, request, pack)
		if *outcome = err; err == nil {
			*outcome = results[0].Refusal
		}
	})
	q.awaitQueue(len(q.outcomes))
}

func (q *queue) awaitQueue(want int) {
	testbed.Eventually(q.t, "the pushes line up", func() bool { return q.service.writes.Waiting(q.uid) == want })
}

// release lets the pushes go, and checks how each ends.
func (q *queue) release(want ...error) {
	q.t.Helper()
	q.unlock()
	q.pushes.Wait()
	for i, got := range q.outcomes {
		if !errors.Is(*got, want[i]) {
			q.t.Errorf("push %d gave %v, want %v", i, *got, want[i])
		}
	}
	q.expectSound()
}

// expectLanded reads both from the service's own copy and from the journal.
func (q *queue) expectLanded(paths ...string) {
	q.t.Helper()
	for _, service := range []*Service{q.service, q.replica(nil)} {
		for _, path := range paths {
			q.expect(service, "MANIFEST.md", path)
		}
	}
}

func (q *queue) pushEach(count int) (paths []string) {
	for i := range count {
		paths = append(paths, fmt.Sprintf("memory/%d.md", i))
		q.push(q.ctx, asAdmin, paths[i], fmt.Sprint("Lesson ", i))
	}
	return paths
}

func TestBatch_sharesOneAppendAndKeepsAnEventForEachPush(t *testing.T) {
	q := newQueue(t)
	before := q.row(shelf).Seq
	q.hold()
	paths := q.pushEach(5)
	var appends atomic.Int32
	var count func() error
	count = func() error { appends.Add(1); q.beforeAppend.set(count); return nil }
	q.beforeAppend.set(count)
	q.release(make([]error, 5)...)
	q.expectLanded(paths...)
	events, _, err := q.config.Journal.Events(q.ctx, q.uid, journal.EventQuery{After: before, Type: gitshelf.EventPush, Limit: 10})
	if q.check(err); appends.Load() != 1 || len(events) != 5 {
		t.Fatalf("%d appends made %d events", appends.Load(), len(events))
	}
	for i, event := range events {
		if len(event.Paths) != 1 || i > 0 && event.Before != events[i-1].After {
			t.Errorf("event %d does not follow the one before: %+v", i, event)
		}
	}
}

func TestBatch_judgesAFollowerAsIfThoseAheadWereStored(t *testing.T) {
	for name, test := range map[string]struct {
		path, content string
		want          error
	}{
		"a conflict":        {"index/shared.md", "uno\n\n\n\n\ntwo\n", gitshelf.ErrConflict},
		"a merge of lines":  {"index/shared.md", "one\n\n\n\n\n2\n", nil},
		"a clash of cases":  {"memory/A.md", "A", gitshelf.ErrRefused},
		"a file for a path": {"memory/a.md/b.md", "b", gitshelf.ErrConflict},
	} {
		t.Run(name, func(t *testing.T) {
			q := newQueue(t, "first", "second", "odd", "last")
			q.hold()
			q.push(q.ctx, q.tokens["first"], "index/shared.md", "1\n\n\n\n\ntwo\n")
			q.push(q.ctx, q.tokens["second"], "memory/a.md", "a")
			q.push(q.ctx, q.tokens["odd"], test.path, test.content)
			q.push(q.ctx, q.tokens["last"], "memory/z.md", "z")
			q.release(nil, nil, test.want, nil)
			q.expectLanded("memory/a.md", "memory/z.md")
			want := "1\n\n\n\n\ntwo\n"
			if test.want == nil {
				want = "1\n\n\n\n\n2\n"
			}
			q.expect(q.service, "index/shared.md", want)
		})
	}
}

func TestBatch_keepsWhatEachPushOfADemandRecords(t *testing.T) {
	q := newQueue(t, "d")
	q.hold()
	q.push(q.ctx, q.tokens["d"], "memory/lesson.md", "lesson")
	q.push(q.ctx, q.tokens["d"], "index/other.md", "other")
	q.release(nil, nil)
	if demand, err := q.config.Journal.Demand(q.ctx, q.uid, "d"); err != nil || !demand.LeftLesson {
		t.Errorf("the lesson is forgotten: %+v, %v", demand, err)
	}
}

func TestBatch_isDecidedAgainAfterAnotherReplicasWrite(t *testing.T) {
	q := newQueue(t, "revoked")
	rival := q.replica(nil)
	q.hold()
	paths := q.pushEach(2)
	q.push(q.ctx, q.tokens["revoked"], "memory/late.md", "late")
	q.beforeAppend.set(func() error {
		return rival.Demands.RevokeToken(q.ctx, asAdmin, shelf, q.tokens["revoked"].Actor.Token)
	})
	q.release(nil, nil, gitshelf.ErrUnauthenticated)
	q.expectLanded(paths...)
}

func TestBatch_aLostAnswerIsLookedUpForAll(t *testing.T) {
	q := newQueue(t)
	before := q.row(shelf).Seq
	q.hold()
	paths := q.pushEach(3)
	q.beforeAppend.set(func() error { return errors.New("the connection was lost") }) // it stores them all the same
	q.release(nil, nil, nil)
	q.expectLanded(paths...)
	if events := q.row(shelf).Seq - before; events != 6 {
		t.Errorf("three lessons made %d events", events)
	}
}

func TestBatch_goesOnWithoutAClientThatHungUp(t *testing.T) {
	q := newQueue(t)
	ctx, hangUp := context.WithCancel(q.ctx)
	q.hold()
	paths := q.pushEach(2)
	q.push(ctx, asAdmin, "memory/gone.md", "gone")
	hangUp()
	q.awaitQueue(2)
	q.release(nil, nil, context.Canceled)
	q.expectLanded(paths...)
}

func TestBatch_sharesTheRoomInAQuota(t *testing.T) {
	q := newQueue(t)
	q.setQuota(gitshelf.Quota(q.usage().Total() + 30<<10))
	q.hold()
	for i := range 2 {
		q.push(q.ctx, asAdmin, fmt.Sprintf("index/%d.bin", i), string(noise(20<<10)))
	}
	q.release(nil, gitshelf.ErrTooLarge)
}
