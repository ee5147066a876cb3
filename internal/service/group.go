package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Pushes that wait for one shelf share a sync of the disk. The one that has the
// turn leads: it decides each rider as if those ahead were stored, and stores
// them all or none. A rider hears nothing until then. If anything is amiss, it
// takes a turn of its own.

const (
	maxGroup = 32
	// boardingTime bounds how much longer the first of a group waits for its answer.
	boardingTime = 50 * time.Millisecond
)

// group is attempts on one project, each of which builds on the one before.
type group []*attempt

// rider is a write that waits for its turn, and that a leader may take along.
type rider struct {
	write
	ctx context.Context
	// wake ends the wait for a turn.
	wake context.CancelFunc
	// The leader sets the attempt if it stands, and then sends the group's outcome.
	attempt *attempt
	outcome chan error
}

// rideOrLead reports whether the write has ended. If not, it was neither stored nor refused.
func (s *Service) rideOrLead(ctx context.Context, w write) (_ []gitshelf.Event, ended bool, _ error) {
	waiting, wake := context.WithCancel(ctx)
	defer wake()
	me := &rider{write: w, ctx: ctx, wake: wake, outcome: make(chan error, 1)}
	endTurn, taken, err := s.lanes.rideOrTakeTurn(waiting, w.project.UID, me)
	if taken {
		if outcome := <-me.outcome; isStored(outcome) {
			return me.attempt.Events, true, explain(outcome)
		}
		return nil, false, nil
	}
	if err != nil {
		return nil, true, err
	}
	defer endTurn()
	events, err := s.race(ctx, w)
	return events, true, err
}

func (r *rider) end(outcome error) {
	if r.attempt == nil {
		outcome = errNotStored
	} else {
		r.attempt.end(isStored(outcome))
	}
	r.outcome <- outcome
	r.wake()
}

// takeRiders grows the group. The caller ends every rider that is added to taken.
func (s *Service) takeRiders(all group, taken *[]*rider) group {
	for start := s.now(); len(all) < maxGroup && all.isOpen() && s.now().Sub(start) < boardingTime; {
		r := s.lanes.takeRider(all[0].Project.UID, all.admits)
		if r == nil {
			break
		}
		*taken = append(*taken, r)
		a := s.newAttempt(r.write, all.project())
		a.ahead = all
		if err := s.decide(r.ctx, r.write, a); err != nil || !a.onlyLands() {
			a.end(false)
			continue
		}
		r.attempt, all = a, append(all, a)
	}
	return all
}

// onlyLands reports whether the attempt changes nothing that another push's
// decision reads from the journal or the disk, but for its own demand.
func (a *attempt) onlyLands() bool {
	onDisk := func(pack *odb.Pack) bool { return !pack.InMemory() }
	return len(a.Refs) == 1 && a.Events[0].Type == gitshelf.EventPush && len(a.Attention) == 0 && !slices.ContainsFunc(a.staged, onDisk)
}

func (g group) isOpen() bool { return g[len(g)-1].onlyLands() }

// admits keeps a demand's second push out, which would read the demand's row from before the first.
func (g group) admits(r *rider) bool {
	demand := r.call.Actor.Demand
	return demand == "" || !slices.ContainsFunc(g, func(a *attempt) bool { return strings.EqualFold(a.Actor.Demand, demand) })
}

// project is the row as the group leaves it.
func (g group) project() journal.Project { return g[len(g)-1].Result() }

func (g group) packBytes() (size int64) {
	for _, a := range g {
		for _, pack := range a.Packs {
			size += pack.Size
		}
	}
	return size
}
