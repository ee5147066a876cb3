package git

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// ErrBusy means that every process is taken and the queue is full.
var ErrBusy = errors.New("too many git processes are waiting")

// queue shares processes fairly. A free one goes to the project that has the fewest, and within
// that to the caller who has the fewest. Equals take turns. A lengthy command cannot be taken
// back, so those never get all processes, and one project or caller never gets all of those.
type queue struct {
	processes, maxWaiting int
	// The most lengthy commands of all, of one project and of one caller.
	lengthy, lengthyOfProject, lengthyOfCaller int

	mu sync.Mutex
	// Of waiting commands with an equal claim, the first starts. Each owner's are oldest first.
	running, waiting []*place
}

type place struct {
	owners *Owners
	// Owner is the one of them in whose turn it started.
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

func (q *queue) enter(ctx context.Context, owners *Owners, lengthy bool) (leave func(), err error) {
	owners.waitIn(q)
	self := &place{owners: owners, lengthy: lengthy, started: make(chan struct{}), evicted: make(chan struct{})}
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
		next, owner := q.next()
		if next == nil {
			return
		}
		next.Owner = owner
		close(next.started)
		q.running = append(q.running, next)
		var others, own []*place
		for _, p := range q.waiting {
			switch {
			case p == next:
			case slices.Equal(p.owners.all(), []Owner{owner}):
				own = append(own, p)
			default:
				others = append(others, p)
			}
		}
		q.waiting = append(others, own...)
	}
}

// next returns the command that has the best claim to a process, if any has, and whose claim that is.
func (q *queue) next() (best *place, claimant Owner) {
	var total load
	projects, callers := map[string]load{}, map[Owner]load{}
	for _, p := range q.running {
		total, projects[p.Project], callers[p.Owner] = total.with(p), projects[p.Project].with(p), callers[p.Owner].with(p)
	}
	least := 0
	for _, p := range q.waiting {
		for _, owner := range p.owners.all() {
			project, caller := projects[owner.Project], callers[owner]
			hasItsShare := owner.Project != "" && (project.lengthy >= q.lengthyOfProject || caller.lengthy >= q.lengthyOfCaller)
			if p.lengthy && (total.lengthy >= q.lengthy || hasItsShare) {
				continue
			}
			// Slow clones do not count against a push, nor anything against the server's own short work.
			holds := project.lengthy*q.processes + caller.lengthy
			if !p.lengthy {
				holds = project.short*q.processes + caller.short
			}
			if owner.Project == "" && !p.lengthy {
				holds = 0
			}
			if best == nil || holds < least {
				best, claimant, least = p, owner, holds
			}
		}
	}
	return best, claimant
}

// evict refuses the newest command of the owner who has the most waiting. A
// shared command is judged by its owner who has the fewest.
func (q *queue) evict() {
	counts := map[Owner]int{}
	for _, p := range q.waiting {
		for _, owner := range p.owners.all() {
			counts[owner]++
		}
	}
	victim, most := 0, 0
	for i, p := range q.waiting {
		fewest := len(q.waiting)
		for _, owner := range p.owners.all() {
			fewest = min(fewest, counts[owner])
		}
		if fewest >= most {
			victim, most = i, fewest
		}
	}
	close(q.waiting[victim].evicted)
	q.waiting = slices.Delete(q.waiting, victim, victim+1)
}
