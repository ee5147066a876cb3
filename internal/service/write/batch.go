package write

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Group commit. Most of an append's time is the disk's sync, so the small pushes
// that wait for one shelf share a transaction.
//
// Each such push joins the project's queue and waits for the project's lock. The
// one that gets the lock is the leader. It decides its own push, and then takes
// followers off the queue one by one. It decides each as if those ahead were
// already stored, appends them all in one transaction, and sends each follower
// the outcome. No push is answered before the whole batch is durable.
//
// The leader never passes a refusal on, since it may rest on a push ahead that is
// not stored after all. A follower that is refused, that conflicts or that needs
// git is left out, and commits by itself afterwards. So do all followers when
// the batch loses its compare-and-swap.

const (
	maxBatch = 32
	// maxBatchTime bounds how long the leader spends on deciding followers.
	maxBatchTime = 50 * time.Millisecond
)

// batch is attempts on one project, each of which builds on the one before.
type batch []*Attempt

// follower is a request in the queue, which a leader may add to its batch.
type follower struct {
	Request
	ctx context.Context
	// stopWaiting ends the follower's own wait for the lock.
	stopWaiting context.CancelFunc
	// The leader sets attempt if it adds it to the batch, and then sends the outcome.
	attempt *Attempt
	outcome chan error
}

// commitInBatch commits the request as a leader or as a follower. If finished is
// false, it was neither stored nor refused.
func (e *Engine) commitInBatch(ctx context.Context, request Request) (_ []gitshelf.Event, finished bool, _ error) {
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	uid := request.Project.UID
	self := &follower{Request: request, ctx: ctx, stopWaiting: stopWaiting, outcome: make(chan error, 1)}
	e.waiting.add(uid, self)
	unlock, err := e.lock(waiting, uid)

	// Whoever takes the request off the queue owns it: this goroutine, or a leader.
	if e.waiting.take(uid, func(f *follower) bool { return f == self }) == nil {
		if err == nil {
			unlock()
		}
		if outcome := <-self.outcome; mayBeStored(outcome) {
			return self.attempt.Events, true, repo.Explain(outcome)
		}
		return nil, false, nil
	}
	if err != nil {
		return nil, true, err
	}
	defer unlock()
	events, err := e.retry(ctx, request)
	return events, true, err
}

// addFollowers grows the leader's batch. It lists in taken each follower that it
// takes off the queue, added or not, and the caller must end them all.
func (e *Engine) addFollowers(all batch, taken *[]*follower) batch {
	start := e.Now()
	for len(all) < maxBatch && all.last().onlyLands() && e.Now().Sub(start) < maxBatchTime {
		f := e.waiting.take(all[0].Project.UID, all.admits)
		if f == nil {
			break
		}
		*taken = append(*taken, f)
		a := e.newAttempt(f.Request, all.last().Result())
		a.ahead = all
		if err := e.decide(f.ctx, f.Request, a); err != nil || !a.onlyLands() {
			a.end(false)
			continue
		}
		f.attempt = a
		all = append(all, a)
	}
	return all
}

// end hands the follower the outcome of the batch.
func (f *follower) end(outcome error) {
	if f.attempt == nil {
		outcome = errNotStored
	} else {
		f.attempt.end(mayBeStored(outcome))
	}
	f.outcome <- outcome
	f.stopWaiting()
}

// onlyLands reports whether the attempt is a plain landing, held in memory. Any
// other changes something that the next decision would read from the journal or
// the disk, and so would not see.
func (a *Attempt) onlyLands() bool {
	onDisk := func(pack *odb.Pack) bool { return !pack.InMemory() }
	return len(a.Refs) == 1 && a.Events[0].Type == gitshelf.EventPush &&
		len(a.Attention) == 0 && !slices.ContainsFunc(a.Staged, onDisk)
}

// admits keeps a demand's second push out, which would read the demand's row from before the first.
func (b batch) admits(f *follower) bool {
	demand := f.Call.Actor.Demand
	return demand == "" || !slices.ContainsFunc(b, func(a *Attempt) bool { return strings.EqualFold(a.Actor.Demand, demand) })
}

func (b batch) last() *Attempt { return b[len(b)-1] }

func (b batch) packBytes() (size int64) {
	for _, a := range b {
		for _, pack := range a.Packs {
			size += pack.Size
		}
	}
	return size
}

// waitingPushes is each project's queue, oldest first.
type waitingPushes struct {
	mu     sync.Mutex
	queues map[string][]*follower
}

func (w *waitingPushes) add(uid string, f *follower) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.queues == nil {
		w.queues = map[string][]*follower{}
	}
	w.queues[uid] = append(w.queues[uid], f)
}

// take removes and returns the first that fits, or nil.
func (w *waitingPushes) take(uid string, fits func(*follower) bool) *follower {
	w.mu.Lock()
	defer w.mu.Unlock()
	queue := w.queues[uid]
	at := slices.IndexFunc(queue, fits)
	if at < 0 {
		return nil
	}
	found := queue[at]
	w.queues[uid] = slices.Delete(queue, at, at+1)
	if len(queue) == 1 {
		delete(w.queues, uid)
	}
	return found
}

// Waiting is the length of a project's queue.
func (e *Engine) Waiting(uid string) int {
	e.waiting.mu.Lock()
	defer e.waiting.mu.Unlock()
	return len(e.waiting.queues[uid])
}
