package git

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// ErrBusy means that every process is taken and the queue is full.
var ErrBusy = errors.New("too many git processes are waiting")

// Owner is whom a command is run for. The zero value is the server's own work.
type Owner struct{ Project, Caller string }

type ownerKey struct{}

// ForOwner has the commands that run under the context count against that owner's share.
func ForOwner(ctx context.Context, owner Owner) context.Context {
	return context.WithValue(ctx, ownerKey{}, owner)
}

// queue shares processes fairly. A free one goes to the project that has the fewest, and within
// that to the caller who has the fewest. A lengthy command cannot be taken back from a slow
// reader, so those never get all processes, and one project or caller never gets all of those.
type queue struct {
	processes, maxWaiting int
	// The most lengthy commands of all, of one project and of one caller.
	lengthy, lengthyOfProject, lengthyOfCaller int

	mu sync.Mutex
	// running and waiting are oldest first.
	running, waiting []*place
}

type place struct {
	Owner
	lengthy bool
	// started is closed when it has a process, and evicted when a full queue needs its place.
	started, evicted chan struct{}
}

func newQueue(options Options) *queue {
	processes := max(options.Processes, 1)
	lengthy := max(processes*3/4, 1)
	return &queue{
		processes: processes, maxWaiting: options.Queue,
		lengthy: lengthy, lengthyOfProject: max(lengthy*3/4, 1), lengthyOfCaller: max(lengthy/2, 1),
	}
}

// Running is the number of commands that run now.
func (q *queue) Running() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.running)
}

// Waiting is the number of commands in the queue.
func (q *queue) Waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

func (q *queue) enter(ctx context.Context, lengthy bool) (leave func(), err error) {
	owner, _ := ctx.Value(ownerKey{}).(Owner)
	self := &place{Owner: owner, lengthy: lengthy, started: make(chan struct{}), evicted: make(chan struct{})}
	leave = func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		isSelf := func(p *place) bool { return p == self }
		q.running, q.waiting = slices.DeleteFunc(q.running, isSelf), slices.DeleteFunc(q.waiting, isSelf)
		q.dispatch()
	}
	q.mu.Lock()
	q.waiting = append(q.waiting, self)
	if q.dispatch(); len(q.waiting) > q.maxWaiting {
		q.evict()
	}
	q.mu.Unlock()
	select {
	case <-self.started:
		return leave, nil
	case <-self.evicted:
		return nil, ErrBusy
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}

// load counts running commands.
type load struct{ short, lengthy int }

func (l load) with(p *place) load {
	if p.lengthy {
		l.lengthy++
	} else {
		l.short++
	}
	return l
}

// dispatch starts all that may start.
func (q *queue) dispatch() {
	for len(q.running) < q.processes && len(q.waiting) > 0 {
		var total load
		projects, callers := map[string]load{}, map[Owner]load{}
		for _, p := range q.running {
			total, projects[p.Project], callers[p.Owner] = total.with(p), projects[p.Project].with(p), callers[p.Owner].with(p)
		}
		best, least := -1, 0
		for i, p := range q.waiting {
			project, caller := projects[p.Project], callers[p.Owner]
			hasItsShare := p.Project != "" && (project.lengthy >= q.lengthyOfProject || caller.lengthy >= q.lengthyOfCaller)
			if p.lengthy && (total.lengthy >= q.lengthy || hasItsShare) {
				continue
			}
			// Slow clones do not count against a push, nor anything against the server's own short work.
			holds := project.lengthy*q.processes + caller.lengthy
			if !p.lengthy {
				holds = project.short*q.processes + caller.short
			}
			if p.Project == "" && !p.lengthy {
				holds = 0
			}
			if best < 0 || holds < least {
				best, least = i, holds
			}
		}
		if best < 0 {
			return
		}
		close(q.waiting[best].started)
		q.running = append(q.running, q.waiting[best])
		q.waiting = slices.Delete(q.waiting, best, best+1)
	}
}

// evict refuses the newest command of the owner who has the most waiting.
func (q *queue) evict() {
	counts, victim := map[Owner]int{}, 0
	for i, p := range q.waiting {
		if counts[p.Owner]++; counts[p.Owner] >= counts[q.waiting[victim].Owner] {
			victim = i
		}
	}
	close(q.waiting[victim].evicted)
	q.waiting = slices.Delete(q.waiting, victim, victim+1)
}
