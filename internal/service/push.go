package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Offer returns what a client is told before it pushes.
func (s *Service) Offer(ctx context.Context, call Call, name string) (push.Offer, error) {
	project, snapshot, err := s.acquire(ctx, call, name, auth.WriteProject)
	if err != nil {
		return push.Offer{}, err
	}
	defer snapshot.Release()
	offer, err := s.receiver.Offer(ctx, snapshot, project, call.Actor.Demand)
	return offer, diagnose(snapshot, err)
}

// Push applies a git client's commands. The pack may be nil. Accepted results
// are durable. An error refuses every command.
func (s *Service) Push(ctx context.Context, call Call, name string, request push.Request, pack io.Reader) (results []push.Result, err error) {
	defer func() { s.metrics.countPush(len(request.Commands), results, err) }()
	action := auth.WriteProject
	if request.IsImport() {
		action = auth.ManageProject
	}
	project, snapshot, err := s.acquire(ctx, call, name, action)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	defer func() { err = s.overtaken(ctx, project, diagnose(snapshot, err)) }()
	p, err := s.receiver.Begin(ctx, snapshot, call.Caller, project)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if err := p.Prepare(ctx, snapshot, request, pack); err != nil {
		return nil, err
	}
	uploads := &uploads{copies: s.copies, uid: project.UID}
	defer uploads.deleteUnused()
	// Now rather than in the project's turn, which a large upload would hold up.
	if p.Received != nil && p.Received.Size > journal.MaxInlinePack {
		if err := s.admitBytes(ctx, project, p.Received.Size); err != nil {
			return nil, err
		}
		if _, err := uploads.record(ctx, p.Received); err != nil {
			return nil, err
		}
	}
	_, err = s.commit(ctx, write{call: call, action: action, project: project, mayRide: p.IsSmallLanding(), decide: func(a *attempt) (err error) {
		// Its pack was checked against objects that may be gone, and may lean on them.
		if a.Project.Epoch != project.Epoch {
			return errHistoryReplaced
		}
		if err := s.takeSnapshot(ctx, a); err != nil {
			return err
		}
		if err := requireFollows(ctx, a.snapshot, snapshot); err != nil {
			return err
		}
		results, err = decidePush(ctx, a, p, push.Purpose{}, uploads)
		return err
	}})
	return results, err
}

// Commit writes files without a clone, and returns the push event.
func (s *Service) Commit(ctx context.Context, call Call, name string, request gitshelf.CommitRequest) (_ gitshelf.Event, err error) {
	project, err := s.open(ctx, call, name, auth.WriteProject)
	if err != nil {
		return gitshelf.Event{}, err
	}
	if err := checkCommit(request); err != nil {
		return gitshelf.Event{}, err
	}
	request.IdempotencyKey = ""
	events, err := s.compose(ctx, write{call: call, project: project, idempotency: idempotent(call, "commit "+project.UID, request)},
		func(a *attempt, p *push.Push) (push.Purpose, error) {
			return push.Purpose{}, p.Compose(ctx, a.snapshot, request, a.Now)
		})
	if err != nil {
		return gitshelf.Event{}, err
	}
	if at := slices.IndexFunc(events, func(e gitshelf.Event) bool { return e.Type == gitshelf.EventPush }); at >= 0 {
		// The notes follow from the request, so a repeat gets them too, and the journal needs none.
		event := events[at]
		event.Notes = s.receiver.CommitNotes(project.Kind, request.Files)
		return event, nil
	}
	return gitshelf.Event{}, errors.New("the commit made no event")
}

// composer prepares a push of a commit that the server makes, or leaves it empty.
type composer func(*attempt, *push.Push) (push.Purpose, error)

// compose runs prepare within the project's turn, so that its commit is made on
// the very tip that it lands on. It returns the push's refusal as its error.
func (s *Service) compose(ctx context.Context, w write, prepare composer) (_ []gitshelf.Event, err error) {
	defer func() { s.metrics.countPush(1, []push.Result{{}}, err) }()
	s.warmCopy(ctx, w.project)
	uploads := &uploads{copies: s.copies, uid: w.project.UID}
	defer uploads.deleteUnused()
	var refused error
	epoch := w.project.Epoch
	w.decide = func(a *attempt) error {
		if a.Project.Epoch != epoch {
			uploads.deleteUnused() // the purge deletes them too, so none may be used again
			uploads.unused, epoch = nil, a.Project.Epoch
		}
		if err := s.takeSnapshot(ctx, a); err != nil {
			return err
		}
		snapshot := a.snapshot
		results, err := s.decideComposed(ctx, a, w.call, prepare, uploads)
		if refused = nil; len(results) > 0 && results[0].Refusal != nil {
			refused = results[0].Refusal
			a.ID = "" // a kept conflict must not use up the caller's key
		}
		return diagnose(snapshot, err)
	}
	events, err := s.commit(ctx, w)
	return events, cmp.Or(err, refused)
}

func (s *Service) decideComposed(ctx context.Context, a *attempt, call Call, prepare composer, uploads *uploads) ([]push.Result, error) {
	p, err := s.receiver.Begin(ctx, a.snapshot, call.Caller, a.Project)
	if err != nil {
		return nil, err
	}
	a.onEnd(func(bool) { p.Close() })
	purpose, err := prepare(a, p)
	if err != nil {
		return nil, err
	}
	return decidePush(ctx, a, p, purpose, uploads)
}

// inspect lends a push that is never decided, for what needs a merge to read.
func (s *Service) inspect(ctx context.Context, call Call, project journal.Project, look func(*repo.Snapshot, *push.Push) error) error {
	snapshot, err := s.copies.Acquire(ctx, project)
	if err != nil {
		return explain(err)
	}
	defer snapshot.Release()
	p, err := s.receiver.Begin(ctx, snapshot, call.Caller, project)
	if err != nil {
		return err
	}
	defer p.Close()
	return diagnose(snapshot, look(snapshot, p))
}

func (s *Service) takeSnapshot(ctx context.Context, a *attempt) (err error) {
	if len(a.ahead) == 0 {
		a.snapshot, err = s.copies.Acquire(ctx, a.Project)
	} else {
		last := a.ahead[len(a.ahead)-1]
		a.snapshot, err = last.snapshot.After(last.Write, last.staged)
	}
	if err != nil {
		return err
	}
	snapshot := a.snapshot
	a.onEnd(func(bool) { snapshot.Release() })
	if a.snapshot.Seq() != a.Project.RepoSeq {
		return journal.ErrMoved
	}
	return nil
}

// requireFollows refuses work that was begun on a history which the database has since lost.
func requireFollows(ctx context.Context, now, began *repo.Snapshot) error {
	follows, err := now.Follows(ctx, began)
	if err == nil && !follows {
		return errHistoryReplaced
	}
	return err
}

func decidePush(ctx context.Context, a *attempt, p *push.Push, purpose push.Purpose, uploads *uploads) (results []push.Result, err error) {
	if results, a.staged, err = p.Decide(ctx, a.snapshot, a.Draft, purpose); err != nil {
		return nil, err
	}
	if len(a.Refs) == 0 {
		a.snapshot = nil // events alone, such as a note's, make no entry for the copy to follow
	}
	for _, pack := range a.staged {
		recorded, err := uploads.record(ctx, pack)
		if err != nil {
			return nil, err
		}
		a.Packs = append(a.Packs, recorded)
	}
	a.onEnd(func(stored bool) {
		if stored {
			uploads.keep(a.Packs)
		}
	})
	return results, nil
}
