// Package pushes takes a push from its caller to the journal. [Service.Push] is
// the whole path, in the order in which docs/architecture.md draws it. Package
// push does the checking and merging, and package write the storing.
package pushes

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Service is safe for concurrent use.
type Service struct {
	Journal  journal.Projects
	Access   *access.Checker
	Writes   *write.Engine
	Copies   *repo.Manager
	Receiver *push.Receiver
	Catalogs *catalog.Cache
	// RefUpdates counts pushed refs by their result.
	RefUpdates *prometheus.CounterVec
}

// Offer returns what a client is told before it pushes.
func (s *Service) Offer(ctx context.Context, call access.Call, name string) (push.Offer, error) {
	project, snapshot, err := s.Access.OpenRepository(ctx, call, name, auth.WriteProject)
	if err != nil {
		return push.Offer{}, err
	}
	defer snapshot.Release()
	offer, err := s.Receiver.Offer(ctx, snapshot, project, call.Actor.Demand)
	return offer, snapshot.Diagnose(err)
}

// Push applies a git client's commands. The pack may be nil. Accepted results
// are durable. An error refuses every command.
func (s *Service) Push(
	ctx context.Context, call access.Call, name string, request push.Request, pack io.Reader,
) (results []push.Result, err error) {
	defer func() { s.count(len(request.Commands), results, err) }()

	// Authorize.
	action := auth.WriteProject
	if request.IsImport() {
		action = auth.ManageProject
	}
	project, began, err := s.Access.OpenRepository(ctx, call, name, action)
	if err != nil {
		return nil, err
	}
	defer began.Release()
	ctx = forCaller(ctx, call, project)
	defer func() { err = s.overtaken(ctx, project, began.Diagnose(err)) }()

	// Take the pack into quarantine, and check all that needs no lock.
	p, err := s.Receiver.Receive(ctx, began, call.Caller, project, request, pack)
	if err != nil {
		return nil, err
	}
	defer p.Close()

	// Under the project's lock: apply the policy, merge, and make the manifest.
	// The engine then appends to the journal, and updates the bare copy.
	events, err := s.Writes.Commit(ctx, write.Request{
		Call: call, Action: action, Project: project, Batchable: p.IsSmallLanding(),
		Decide: func(a *write.Attempt) (err error) {
			// The pack was checked against objects that a purge may have erased, and may refer to them.
			if a.Project.Epoch != project.Epoch {
				return write.ErrHistoryReplaced
			}
			if err := a.TakeSnapshot(ctx); err != nil {
				return err
			}
			if err := a.RequireFollows(ctx, began); err != nil {
				return err
			}
			results, err = decide(ctx, a, p, push.Purpose{})
			return err
		},
	})

	// Outside the lock: remark on the lessons that landed.
	if at := slices.IndexFunc(results, func(result push.Result) bool { return result.Ref == policy.MainRef }); at >= 0 && err == nil {
		results[at].Notes = append(results[at].Notes, s.LessonNotes(ctx, project, events)...)
	}
	return results, err
}

// decide has the push fill in the attempt.
func decide(ctx context.Context, a *write.Attempt, p *push.Push, purpose push.Purpose) (results []push.Result, err error) {
	a.OnEnd(func(mayBeStored bool) {
		if mayBeStored {
			p.KeepUploads(a.Packs)
		}
	})
	results, a.Staged, err = p.Decide(ctx, a.Snapshot, a.Draft, purpose)
	return results, err
}

// overtaken replaces the failure of a push if a purge has come since it began.
func (s *Service) overtaken(ctx context.Context, began journal.Project, err error) error {
	if err == nil || errors.Is(err, write.ErrUnknownOutcome) {
		return err
	}
	if now, readErr := s.Journal.Project(ctx, began.UID); readErr == nil && now.Epoch != began.Epoch {
		return write.ErrHistoryReplaced
	}
	return err
}

func (s *Service) count(refs int, results []push.Result, err error) {
	if err != nil {
		s.RefUpdates.WithLabelValues(outcome(err)).Add(float64(refs))
		return
	}
	for _, result := range results {
		s.RefUpdates.WithLabelValues(outcome(result.Refusal)).Inc()
	}
}

func outcome(err error) string {
	if err == nil {
		return "ok"
	}
	public, _ := refusal.Public(err)
	return string(public.Code)
}

// forCaller has the git of a write count against its caller's share.
func forCaller(ctx context.Context, call access.Call, project journal.Project) context.Context {
	return git.ForOwner(ctx, git.Owner{Project: project.UID, Caller: call.Owner()})
}
