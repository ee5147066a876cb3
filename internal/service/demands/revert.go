package demands

import (
	"context"
	"math"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Revert undoes what a demand landed, except in files that others changed since.
func (s *Service) Revert(ctx context.Context, call access.Call, name, id string, dryRun bool) (gitshelf.Revert, error) {
	project, err := s.Access.OpenForPerson(ctx, call, name, "revert a demand")
	if err != nil {
		return gitshelf.Revert{}, err
	}
	demand, err := s.findDemand(ctx, project, id)
	if err != nil {
		return gitshelf.Revert{}, err
	}
	if project.Kind != gitshelf.KindShelf {
		return gitshelf.Revert{}, refusal.New(gitshelf.ErrRefused, "%s is a plain project, where the server makes no landings to undo", project.Name).
			Fix("undo the commits with git revert in a clone; this lists them:\n  gitshelf events %s --type push --demand %s --json", project.Name, demand.ID)
	}
	if dryRun {
		return s.describeRevert(ctx, call, project, demand.ID, nil)
	}
	var undo push.Undo
	events, err := s.Pushes.Compose(ctx, write.Request{Call: call, Project: project, Key: write.KeyOf(call, "revert "+project.UID, demand.ID)},
		func(a *write.Attempt, p *push.Push) (_ push.Purpose, err error) {
			if undo, err = s.planRevert(ctx, p, project, demand.ID, a.Snapshot.Seq(), a.Snapshot.Refs().Get(policy.MainRef)); err == nil {
				err = p.Revert(ctx, a.Snapshot, undo, a.Now)
			}
			return push.Purpose{Demand: demand.ID, Revert: true}, err
		})
	if err != nil || len(events) == 0 {
		return undo.Revert, err
	}
	// The write may be an earlier one with the same key, and so the project is read again.
	if project, err = s.Journal.Project(ctx, project.UID); err != nil {
		return gitshelf.Revert{}, err
	}
	return s.describeRevert(ctx, call, project, demand.ID, &events[0])
}

// describeRevert says what the revert did that made the event, or without one,
// what a revert would do now.
func (s *Service) describeRevert(ctx context.Context, call access.Call, project journal.Project, demand string, made *gitshelf.Event) (revert gitshelf.Revert, err error) {
	err = s.Pushes.Inspect(ctx, call, project, func(snapshot *repo.Snapshot, p *push.Push) error {
		seq, tip, landing := snapshot.Seq(), snapshot.Refs().Get(policy.MainRef), ""
		if made != nil {
			seq, tip, landing = made.Seq-1, plumbing.NewHash(made.Before), made.After
		}
		undo, err := s.planRevert(ctx, p, project, demand, seq, tip)
		revert = undo.Revert
		revert.Landing = landing
		return err
	})
	return revert, err
}

// planRevert takes the demand's landings up to a sequence number from the journal.
func (s *Service) planRevert(ctx context.Context, p *push.Push, project journal.Project, demand string, through int64, tip plumbing.Hash) (push.Undo, error) {
	landings, err := s.landings(ctx, project, demand, through)
	if err != nil {
		return push.Undo{}, err
	}
	return p.PlanRevert(ctx, demand, landings, tip)
}

// Landings returns all of a demand's pushes to the default branch and its
// reverts, oldest first, without their commits and paths.
func (s *Service) Landings(ctx context.Context, call access.Call, name, id string) ([]gitshelf.Event, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return nil, err
	}
	demand, err := s.findDemand(ctx, project, id)
	if err != nil {
		return nil, err
	}
	landings, err := s.landings(ctx, project, demand.ID, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	return landings, s.Events.Withhold(ctx, call, project, landings)
}

func (s *Service) landings(ctx context.Context, project journal.Project, demand string, through int64) (landings []gitshelf.Event, _ error) {
	const pageSize = 100
	for query := (journal.EventQuery{Type: gitshelf.EventPush, Demand: demand, Limit: pageSize}); ; {
		events, more, err := s.Journal.Events(ctx, project.UID, query)
		if err != nil {
			return nil, err
		}
		for _, event := range events {
			query.After = event.Seq
			if event.Ref == "refs/heads/"+project.DefaultBranch && event.Seq <= through {
				event.Commits, event.Paths, event.Held = nil, nil, nil
				landings = append(landings, event)
			}
		}
		if !more {
			return landings, nil
		}
	}
}
