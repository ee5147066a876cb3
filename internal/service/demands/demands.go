// Package demands is a demand's life: the tokens that are minted and renewed for
// it, its sandboxes' reports, and closing or reverting it.
package demands

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/events"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/pushes"
	"github.com/gitshelf/gitshelf/internal/service/saves"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Service is safe for concurrent use.
type Service struct {
	Journal interface {
		journal.Projects
		journal.Events
		journal.Demands
		journal.AttentionItems
		journal.Overviews
	}
	Access    *access.Checker
	Writes    *write.Engine
	Authority *auth.Authority
	Events    *events.Service
	Pushes    *pushes.Service
	Saves     *saves.Service
	Now       func() time.Time
	Log       *slog.Logger
}

// eventsInDemandView is how many pushes, and how many lessons, a view shows.
const eventsInDemandView = 100

// joinable returns the demand that a new token would join. If there is none, it is a new one, opened now.
func (s *Service) joinable(ctx context.Context, project journal.Project, id string, now time.Time) (journal.Demand, error) {
	demand, err := s.Journal.Demand(ctx, project.UID, id)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		demand.Demand = gitshelf.Demand{ID: id, State: gitshelf.DemandOpen, OpenedAt: now}
	case err != nil:
		return demand, err
	case demand.State == gitshelf.DemandClosed:
		return demand, refusal.New(gitshelf.ErrConflict, "demand %s is closed", demand.ID).Fix("use a new demand id for new work")
	case demand.ID != id:
		return demand, refusal.New(gitshelf.ErrConflict, "demand %s exists, and their folders would differ only by letter case", demand.ID).
			Fix("spell it %s, or use a new demand id", demand.ID)
	}
	return demand, nil
}

// joinDemand opens the demand that a new token is for, unless it is open.
func (s *Service) joinDemand(ctx context.Context, a *write.Attempt, request gitshelf.TokenRequest) error {
	demand, err := s.joinable(ctx, a.Project, request.Demand, a.Now)
	if err != nil {
		return err
	}
	if demand.Person == (gitshelf.Person{}) {
		demand.Person = request.Person
	}
	demand.Title = cmp.Or(request.Title, demand.Title)
	demand.Description = cmp.Or(request.Description, demand.Description)
	a.Demands = append(a.Demands, demand)
	return nil
}

// checkSubject refuses a title or description that the demand's readers should not be shown.
func checkSubject(title, description string) error {
	isStray := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	switch {
	case !utf8.ValidString(title) || utf8.RuneCountInString(title) > input.MaxLabel || strings.ContainsFunc(title, unicode.IsControl):
		return refusal.Invalid("the title is not one line of up to %d characters", input.MaxLabel).
			Fix("shorten the title, and give the rest as the description")
	case len(description) > wire.MaxQueryBytes:
		return refusal.Invalid("the description has %d bytes, over the limit of %d", len(description), wire.MaxQueryBytes).
			Fix("shorten it, and put the whole text in the demand's folder on the shelf")
	case !utf8.ValidString(description) || strings.ContainsFunc(description, isStray):
		return refusal.Invalid("the description is not plain text").Fix("give it as UTF-8 without control characters")
	}
	return cmp.Or(secretscan.Check("the title", title), secretscan.Check("the description", description))
}

func (s *Service) findDemand(ctx context.Context, project journal.Project, id string) (journal.Demand, error) {
	demand, err := journal.Demand{}, journal.ErrNotFound
	if input.CheckDemandID(id) == nil {
		demand, err = s.Journal.Demand(ctx, project.UID, id)
	}
	if errors.Is(err, journal.ErrNotFound) {
		err = refusal.New(gitshelf.ErrNotFound, "%s has no demand %.100q", project.Name, id).
			Fix("a demand starts with its first token; see them with: gitshelf demand list %s", project.Name)
	}
	return demand, err
}

// List lists a project's demands.
func (s *Service) List(ctx context.Context, call access.Call, name string, page input.Page) ([]gitshelf.Demand, string, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return nil, "", err
	}
	return input.List(page, func(limit int) ([]journal.Demand, error) {
		return s.Journal.Demands(ctx, project.UID, strings.ToLower(page.After), limit)
	}, func(row journal.Demand) (gitshelf.Demand, string) { return row.Demand, row.ID })
}

// Recent lists a project's demands in one state, the last to be active first.
func (s *Service) Recent(ctx context.Context, call access.Call, name string, state gitshelf.DemandState, page input.Page) ([]gitshelf.Demand, string, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return nil, "", err
	}
	if state != gitshelf.DemandOpen && state != gitshelf.DemandClosed {
		return nil, "", refusal.Invalid("%.50q is no state of a demand", state).Fix("use open or closed")
	}
	query := journal.DemandQuery{State: state}
	if page.After != "" {
		at, id, _ := strings.Cut(page.After, "@")
		if query.BeforeTime, err = time.Parse(time.RFC3339Nano, at); err != nil || input.CheckDemandID(id) != nil {
			return nil, "", input.ErrNoPlace
		}
		query.BeforeID = id
	}
	return input.List(page, func(limit int) ([]journal.Demand, error) {
		query.Limit = limit
		return s.Journal.RecentDemands(ctx, project.UID, query)
	}, func(row journal.Demand) (gitshelf.Demand, string) {
		return row.Demand, journal.ActiveAt(row.Demand).Format(time.RFC3339Nano) + "@" + row.ID
	})
}

// Get returns a demand with its latest pushes and lessons, its branches and its pull requests.
func (s *Service) Get(ctx context.Context, call access.Call, name, id string) (view gitshelf.DemandView, err error) {
	project, snapshot, err := s.Access.OpenRepository(ctx, call, name, auth.ReadProject)
	if err != nil {
		return view, err
	}
	defer snapshot.Release()
	demand, err := s.findDemand(ctx, project, id)
	if err != nil {
		return view, err
	}
	latest := func(kind gitshelf.EventType) ([]gitshelf.Event, error) {
		events, _, err := s.Journal.Events(ctx, project.UID, journal.EventQuery{Type: kind, Demand: demand.ID, Limit: eventsInDemandView, Latest: true})
		if err != nil {
			return nil, err
		}
		if err := s.Events.Withhold(ctx, call, project, events); err != nil {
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
	if view.Lessons, err = latest(gitshelf.EventLessonRecorded); err != nil {
		return view, err
	}
	err = s.addOutcomes(ctx, call, project, &view)
	return view, err
}

// Close revokes a demand's tokens, and hands its pending conflicts and the work
// that nobody restored to a person. Closing it again changes nothing.
func (s *Service) Close(ctx context.Context, call access.Call, name, id string) (closed gitshelf.ClosedDemand, _ error) {
	project, err := s.Access.Open(ctx, call, name, auth.ManageDemands)
	if err != nil {
		return closed, err
	}
	_, err = s.Writes.Commit(ctx, write.Request{
		Call: call, Action: auth.ManageDemands, Project: project, Urgent: true, Key: write.KeyOf(call, "close "+project.UID, id),
		Decide: func(a *write.Attempt) error { return s.closeDemand(ctx, a, id) },
	})
	if err != nil {
		return closed, err
	}
	demand, err := s.findDemand(ctx, project, id)
	if err != nil {
		return closed, err
	}
	closed.Demand = demand.Demand
	if closed.Sandboxes, err = s.Saves.Running(ctx, project.UID, demand.ID, demand.ClosedAt); err != nil {
		return closed, err
	}
	// A write of its own, since ending access must not wait for the repository.
	return closed, s.Saves.RaiseUnclaimed(ctx, project, demand.Demand)
}

func (s *Service) closeDemand(ctx context.Context, a *write.Attempt, id string) error {
	demand, err := s.findDemand(ctx, a.Project, id)
	if err != nil || demand.State == gitshelf.DemandClosed {
		return err
	}
	demand.State, demand.ClosedAt = gitshelf.DemandClosed, a.Now
	a.Demands = append(a.Demands, demand)
	a.Emit(gitshelf.Event{Type: gitshelf.EventDemandClosed, Demand: demand.ID})

	// Expired ones too: a long upload may still be using one.
	tokens, err := s.Journal.Tokens(ctx, a.Project.UID, journal.TokenQuery{Demand: demand.ID})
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
	pending, err := s.Journal.Attention(ctx, a.Project.UID, journal.AttentionQuery{Owner: owner, States: journal.OnlyPending})
	for _, item := range pending {
		a.OpenAttention(item)
	}
	return err
}

// maxReasonBytes keeps git's whole output from an event.
const maxReasonBytes = 4 << 10

var sandboxStates = []gitshelf.SandboxState{
	gitshelf.SandboxReady, gitshelf.SandboxFailed, gitshelf.SandboxLost, gitshelf.SandboxSuspended, gitshelf.SandboxDeleted,
}

// ReportSandbox records a step in a sandbox's life. Its demand need not be
// open, or exist: a sandbox can fail before its first token, and outlive its last.
func (s *Service) ReportSandbox(ctx context.Context, call access.Call, name string, report gitshelf.SandboxReport) (gitshelf.Event, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ManageDemands)
	if err == nil {
		err = checkSandboxReport(report)
	}
	if err != nil {
		return gitshelf.Event{}, err
	}
	report.Reason, report.Unsaved = clip.Bytes(report.Reason, maxReasonBytes), clip.Bytes(report.Unsaved, maxReasonBytes)
	events, err := s.Writes.Commit(ctx, write.Request{
		Call: call, Action: auth.ManageDemands, Project: project, Key: write.KeyOf(call, "sandbox "+project.UID, report),
		Decide: func(a *write.Attempt) error {
			a.Emit(gitshelf.Event{Type: gitshelf.EventType("sandbox." + report.State), Demand: report.Demand, Sandbox: &report})
			return s.Saves.RaiseFor(ctx, a, report)
		},
	})
	if err != nil {
		return gitshelf.Event{}, err
	}
	return events[0], s.Saves.ForgetIdle(ctx, project, report)
}

func checkSandboxReport(report gitshelf.SandboxReport) error {
	switch {
	case report.Name == "":
		return refusal.Invalid("the sandbox has no name").Fix("give name")
	case !slices.Contains(sandboxStates, report.State):
		return refusal.Invalid("%.50q is no state of a sandbox", report.State).Fix("give state as ready, failed, lost, suspended or deleted")
	case len(report.Parked) > odb.MaxPathBytes:
		return refusal.Invalid("parked is too long to be a ref").Fix("give the ref's name, or leave it out")
	}
	return cmp.Or(input.CheckDemandID(report.Demand),
		input.CheckLabel("name", report.Name), input.CheckLabel("uid", report.UID), input.CheckLabel("workspace", report.Workspace), input.CheckLabel("executor", report.Executor))
}
