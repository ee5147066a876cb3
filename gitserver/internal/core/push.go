package core

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/gitserver/internal/push"
	"github.com/gitshelf/gitshelf/internal/journal"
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
	defer func() { err = diagnose(snapshot, err) }()
	p, err := s.receiver.Begin(snapshot, call.Caller, project.Project)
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
	if p.Received != nil && p.Received.Size > maxInlinePack {
		if _, err := uploads.record(ctx, p.Received); err != nil {
			return nil, err
		}
	}
	_, err = s.commit(ctx, write{call: call, project: project, decide: func(a *attempt) (err error) {
		if err := s.takeSnapshot(ctx, a); err != nil {
			return err
		}
		results, err = decidePush(ctx, a, p, uploads)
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
	defer func() { s.metrics.countPush(1, []push.Result{{}}, err) }()
	uploads := &uploads{copies: s.copies, uid: project.UID}
	defer uploads.deleteUnused()
	var refused error
	request.IdempotencyKey = ""
	events, err := s.commit(ctx, write{
		call: call, project: project, idempotency: idempotent(call, "commit "+project.UID, request),
		decide: func(a *attempt) error {
			if err := s.takeSnapshot(ctx, a); err != nil {
				return err
			}
			results, err := s.decideCommit(ctx, a, call, request, uploads)
			if err != nil {
				return diagnose(a.snapshot, err)
			}
			if refused = results[0].Refusal; refused != nil {
				a.ID = "" // a kept conflict must not use up the caller's key
			}
			return nil
		},
	})
	if err != nil {
		return gitshelf.Event{}, err
	}
	if at := slices.IndexFunc(events, func(e gitshelf.Event) bool { return e.Type == gitshelf.EventPush }); at >= 0 {
		return events[at], nil
	}
	if refused == nil {
		refused = errors.New("the commit made no event")
	}
	return gitshelf.Event{}, refused
}

// decideCommit composes within the project's turn, so that a commit without a
// base is made on the very tip that it lands on and cannot conflict.
func (s *Service) decideCommit(ctx context.Context, a *attempt, call Call, request gitshelf.CommitRequest, uploads *uploads) ([]push.Result, error) {
	p, err := s.receiver.Begin(a.snapshot, call.Caller, a.Project.Project)
	if err != nil {
		return nil, err
	}
	a.onEnd(func(bool) { p.Close() })
	if err := p.Compose(ctx, a.snapshot, request, a.Now); err != nil {
		return nil, err
	}
	return decidePush(ctx, a, p, uploads)
}

func (s *Service) takeSnapshot(ctx context.Context, a *attempt) (err error) {
	if a.snapshot, err = s.copies.Acquire(ctx, a.Project); err != nil {
		return err
	}
	a.onEnd(func(bool) { a.snapshot.Release() })
	if a.snapshot.Seq() != a.Project.RepoSeq {
		return journal.ErrMoved
	}
	return nil
}

func decidePush(ctx context.Context, a *attempt, p *push.Push, uploads *uploads) (results []push.Result, err error) {
	if results, a.staged, err = p.Decide(ctx, a.snapshot, a.Draft); err != nil {
		return nil, err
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
