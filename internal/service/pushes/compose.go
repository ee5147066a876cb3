package pushes

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Commit writes files without a clone, and returns the push event.
func (s *Service) Commit(ctx context.Context, call access.Call, name string, request gitshelf.CommitRequest) (_ gitshelf.Event, err error) {
	project, err := s.Access.Open(ctx, call, name, auth.WriteProject)
	if err != nil {
		return gitshelf.Event{}, err
	}
	if err := input.CheckCommit(request); err != nil {
		return gitshelf.Event{}, err
	}
	request.IdempotencyKey = ""
	ctx = forCaller(ctx, call, project)
	events, err := s.Compose(ctx, write.Request{Call: call, Project: project, Key: write.KeyOf(call, "commit "+project.UID, request)},
		func(a *write.Attempt, p *push.Push) (push.Purpose, error) {
			return push.Purpose{}, p.Compose(ctx, a.Snapshot, request, a.Now)
		})
	if err != nil {
		return gitshelf.Event{}, err
	}
	if at := slices.IndexFunc(events, func(e gitshelf.Event) bool { return e.Type == gitshelf.EventPush }); at >= 0 {
		// The notes follow from the request, so a repeat gets them too, and the journal needs none.
		event := events[at]
		event.Notes = s.Receiver.CommitNotes(project.Kind, request.Files)
		if len(event.Held) > 0 {
			event.Notes = append(event.Notes, push.ProposalNote(project.Name, event.Proposal, event.Held, event.Actor))
		}
		event.Notes = append(event.Notes, s.LessonNotes(ctx, project, events)...)
		return event, nil
	}
	return gitshelf.Event{}, errors.New("the commit made no event")
}

// Composer prepares a push of a commit that the server makes, or leaves it empty.
type Composer func(*write.Attempt, *push.Push) (push.Purpose, error)

// Compose runs prepare under the project's lock, so that its commit is made on
// the very tip that it lands on. It returns the push's refusal as its error.
func (s *Service) Compose(ctx context.Context, request write.Request, prepare Composer) (_ []gitshelf.Event, err error) {
	defer func() { s.count(1, []push.Result{{}}, err) }()
	s.Writes.WarmCopy(ctx, request.Project)
	ctx = forCaller(ctx, request.Call, request.Project)
	var refused error
	request.Decide = func(a *write.Attempt) error {
		refused = nil
		if err := a.TakeSnapshot(ctx); err != nil {
			return err
		}
		results, err := s.decideComposed(ctx, a, request.Call, prepare)
		if len(results) > 0 && results[0].Refusal != nil {
			refused = results[0].Refusal
			a.ID = "" // A kept conflict must not use up the caller's key.
		}
		return a.Snapshot.Diagnose(err)
	}
	events, err := s.Writes.Commit(ctx, request)
	return events, cmp.Or(err, refused)
}

func (s *Service) decideComposed(ctx context.Context, a *write.Attempt, call access.Call, prepare Composer) ([]push.Result, error) {
	p, err := s.Receiver.Begin(ctx, a.Snapshot, call.Caller, a.Project)
	if err != nil {
		return nil, err
	}
	a.OnEnd(func(bool) { p.Close() })
	purpose, err := prepare(a, p)
	if err != nil {
		return nil, err
	}
	return decide(ctx, a, p, purpose)
}

// Inspect lends a push that is never decided, for what needs a merge to read.
func (s *Service) Inspect(ctx context.Context, call access.Call, project journal.Project, look func(*repo.Snapshot, *push.Push) error) error {
	snapshot, err := s.Copies.Acquire(ctx, project)
	if err != nil {
		return repo.Explain(err)
	}
	defer snapshot.Release()
	p, err := s.Receiver.Begin(ctx, snapshot, call.Caller, project)
	if err != nil {
		return err
	}
	defer p.Close()
	return snapshot.Diagnose(look(snapshot, p))
}
