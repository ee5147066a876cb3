package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// eventsInDemandView is how many pushes, and how many lessons, a view shows.
const eventsInDemandView = 100

// joinDemand opens the demand that a new token is for, unless it is open.
func (s *Service) joinDemand(ctx context.Context, a *attempt, request gitshelf.TokenRequest) error {
	demand, err := s.journal.Demand(ctx, a.Project.UID, request.Demand)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		demand.Demand = gitshelf.Demand{ID: request.Demand, State: gitshelf.DemandOpen, OpenedAt: a.Now}
	case err != nil:
		return err
	case demand.State == gitshelf.DemandClosed:
		return refusal.New(gitshelf.ErrConflict, "demand %s is closed", demand.ID).Fix("use a new demand id for new work")
	case demand.ID != request.Demand:
		return refusal.New(gitshelf.ErrConflict, "demand %s exists, and their folders would differ only by letter case", demand.ID).
			Fix("spell it %s, or use a new demand id", demand.ID)
	}
	if demand.Person == (gitshelf.Person{}) {
		demand.Person = request.Person
	}
	a.Demands = append(a.Demands, demand)
	return nil
}

func (s *Service) findDemand(ctx context.Context, project journal.Project, id string) (journal.Demand, error) {
	demand, err := journal.Demand{}, journal.ErrNotFound
	if checkDemandID(id) == nil {
		demand, err = s.journal.Demand(ctx, project.UID, id)
	}
	if errors.Is(err, journal.ErrNotFound) {
		err = refusal.New(gitshelf.ErrNotFound, "%s has no demand %.100q", project.Name, id).
			Fix("a demand starts with its first token; see them with: gitshelf demand list %s", project.Name)
	}
	return demand, err
}

// Demands lists a project's demands.
func (s *Service) Demands(ctx context.Context, call Call, name string, page Page) ([]gitshelf.Demand, string, error) {
	project, err := s.open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return nil, "", err
	}
	return listPage(page, func(limit int) ([]journal.Demand, error) {
		return s.journal.Demands(ctx, project.UID, strings.ToLower(page.After), limit)
	}, func(row journal.Demand) (gitshelf.Demand, string) { return row.Demand, row.ID })
}

// RecentDemands lists a project's demands in one state, the last to be active first.
func (s *Service) RecentDemands(ctx context.Context, call Call, name string, state gitshelf.DemandState, page Page) ([]gitshelf.Demand, string, error) {
	project, err := s.open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return nil, "", err
	}
	if state != gitshelf.DemandOpen && state != gitshelf.DemandClosed {
		return nil, "", refusal.Invalid("%.50q is no state of a demand", state).Fix("use open or closed")
	}
	query := journal.DemandQuery{State: state}
	if page.After != "" {
		at, id, _ := strings.Cut(page.After, "@")
		if query.BeforeTime, err = time.Parse(time.RFC3339Nano, at); err != nil || checkDemandID(id) != nil {
			return nil, "", errNoPlace
		}
		query.BeforeID = id
	}
	return listPage(page, func(limit int) ([]journal.Demand, error) {
		query.Limit = limit
		return s.journal.RecentDemands(ctx, project.UID, query)
	}, func(row journal.Demand) (gitshelf.Demand, string) {
		return row.Demand, journal.ActiveAt(row.Demand).Format(time.RFC3339Nano) + "@" + row.ID
	})
}

// Demand returns a demand with its latest pushes and lessons.
func (s *Service) Demand(ctx context.Context, call Call, name, id string) (view gitshelf.DemandView, err error) {
	project, snapshot, err := s.acquire(ctx, call, name, auth.ReadProject)
	if err != nil {
		return view, err
	}
	defer snapshot.Release()
	demand, err := s.findDemand(ctx, project, id)
	if err != nil {
		return view, err
	}
	latest := func(kind gitshelf.EventType) ([]gitshelf.Event, error) {
		events, _, err := s.journal.Events(ctx, project.UID, journal.EventQuery{Type: kind, Demand: demand.ID, Limit: eventsInDemandView, Latest: true})
		if err != nil {
			return nil, err
		}
		if err := s.withhold(ctx, call, project, events); err != nil {
			return nil, err
		}
		return append([]gitshelf.Event{}, events...), nil
	}
	view.Demand = demand.Demand
	for _, ref := range snapshot.Refs().Under(wire.ParkedRefsOf(demand.ID)) {
		view.Parked = append(view.Parked, gitshelf.Ref{Name: ref.Name, ID: ref.ID.String()})
	}
	if view.Pushes, err = latest(gitshelf.EventPush); err != nil {
		return view, err
	}
	view.Lessons, err = latest(gitshelf.EventLessonRecorded)
	return view, err
}

// CloseDemand revokes a demand's tokens and hands its pending conflicts to a
// person. Closing it again changes nothing.
func (s *Service) CloseDemand(ctx context.Context, call Call, name, id string) (gitshelf.Demand, error) {
	project, err := s.open(ctx, call, name, auth.ManageDemands)
	if err != nil {
		return gitshelf.Demand{}, err
	}
	_, err = s.commit(ctx, write{
		call: call, action: auth.ManageDemands, project: project, urgent: true, idempotency: idempotent(call, "close "+project.UID, id),
		decide: func(a *attempt) error { return s.closeDemand(ctx, a, id) },
	})
	if err != nil {
		return gitshelf.Demand{}, err
	}
	demand, err := s.findDemand(ctx, project, id)
	return demand.Demand, err
}

func (s *Service) closeDemand(ctx context.Context, a *attempt, id string) error {
	demand, err := s.findDemand(ctx, a.Project, id)
	if err != nil || demand.State == gitshelf.DemandClosed {
		return err
	}
	demand.State, demand.ClosedAt = gitshelf.DemandClosed, a.Now
	a.Demands = append(a.Demands, demand)
	a.Emit(gitshelf.Event{Type: gitshelf.EventDemandClosed, Demand: demand.ID})

	// Expired ones too: a long upload may still be using one.
	tokens, err := s.journal.Tokens(ctx, a.Project.UID, journal.TokenQuery{Demand: demand.ID})
	if err != nil {
		return err
	}
	for _, token := range tokens {
		if token.RevokedAt.IsZero() {
			token.RevokedAt = a.Now
			a.Tokens = append(a.Tokens, token)
		}
	}
	owner := auth.Caller{Identity: gitshelf.Identity{Actor: gitshelf.Actor{Demand: demand.ID}}, ProjectUID: a.Project.UID}.Owner()
	pending, err := s.journal.Attention(ctx, a.Project.UID, journal.AttentionQuery{Owner: owner, States: onlyPending})
	for _, item := range pending {
		a.OpenAttention(item)
	}
	return err
}
