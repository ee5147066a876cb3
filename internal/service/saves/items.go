package saves

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// This file tells a person of work that is lost, or that nobody will come for.

const (
	expiryInterval = time.Minute
	expiryBatch    = 500
)

func unclaimedOwner(saveID string) string { return "save:" + saveID }

func recoverCommand(project journal.Project, row journal.Save) string {
	return fmt.Sprintf("gitshelf workspace recover %s --project %s", row.ID, project.Name)
}

// raiseOnce leaves alone an item that a person has dismissed.
func (s *Service) raiseOnce(ctx context.Context, a *write.Attempt, owner string, item gitshelf.AttentionItem) error {
	earlier, err := s.Journal.Attention(ctx, a.Project.UID, journal.AttentionQuery{Owner: owner, Limit: 1})
	if err != nil || len(earlier) > 0 {
		return err
	}
	return a.SetAlerts(ctx, owner, []write.Alert{{Item: item}})
}

// Running names a closed demand's sandboxes that have not stopped, and had their token until closedAt.
func (s *Service) Running(ctx context.Context, uid, demand string, closedAt time.Time) (names []string, _ error) {
	rows, err := s.Journal.Saves(ctx, uid, gitshelf.SaveFilter{Demand: demand})
	for _, row := range rows {
		running, err := s.wasRunning(ctx, row, closedAt)
		if err != nil {
			return nil, err
		}
		if running && !slices.Contains(names, row.Sandbox) {
			names = append(names, row.Sandbox)
		}
	}
	return names, err
}

func (s *Service) wasRunning(ctx context.Context, row journal.Save, closedAt time.Time) (bool, error) {
	token, err := s.Journal.Token(ctx, row.Token)
	if errors.Is(err, journal.ErrNotFound) {
		return false, nil
	}
	return !row.Final && (token.RevokedAt.IsZero() || token.RevokedAt.Equal(closedAt)), err
}

// RaiseUnclaimed opens an item for each save and parked ref that a closed demand's
// stopped sandboxes left. Those that still run get theirs when they stop.
func (s *Service) RaiseUnclaimed(ctx context.Context, project journal.Project, demand gitshelf.Demand) error {
	_, err := s.Writes.Commit(ctx, write.Request{Project: project, Decide: func(a *write.Attempt) error {
		rows, err := s.Journal.Saves(ctx, project.UID, gitshelf.SaveFilter{Demand: demand.ID})
		if err != nil {
			return err
		}
		for _, row := range rows {
			running, err := s.wasRunning(ctx, row, demand.ClosedAt)
			if err == nil && !running {
				err = s.raiseUnclaimed(ctx, a, row)
			}
			if err != nil {
				return err
			}
		}
		return s.raiseParked(ctx, a, demand.ID)
	}})
	return err
}

func (s *Service) raiseUnclaimed(ctx context.Context, a *write.Attempt, row journal.Save) error {
	if !row.HoldsWork {
		return nil
	}
	return s.raiseOnce(ctx, a, unclaimedOwner(row.ID), gitshelf.AttentionItem{
		Kind: gitshelf.AttentionWorkUnclaimed, Demand: row.Demand,
		Message: fmt.Sprintf("Demand %s is closed, and nobody has restored the work that sandbox %s saved at %s. It is kept until %s.",
			row.Demand, row.Sandbox, row.SavedAt.Format(time.RFC3339), row.ExpiresAt.Format(time.DateOnly)),
		Fix: fmt.Sprintf("in a clone of the repository that it worked on, take it as a branch:\n  %s\nand then, or instead, give it up:\n  gitshelf workspace forget %s --project %s",
			recoverCommand(a.Project, row), row.ID, a.Project.Name),
	})
}

func (s *Service) raiseParked(ctx context.Context, a *write.Attempt, demand string) error {
	if err := a.TakeSnapshot(ctx); err != nil {
		return err
	}
	for _, ref := range a.Snapshot.Refs().Under(wire.ParkedRefsOf(demand)) {
		err := s.raiseOnce(ctx, a, "parked:"+ref.Name, gitshelf.AttentionItem{
			Kind: gitshelf.AttentionWorkUnclaimed, Demand: demand,
			Message: fmt.Sprintf("Demand %s is closed, and nobody has restored the work that is parked at %s.", demand, ref.Name),
			Fix: fmt.Sprintf("in a clone of %s, take it as a branch:\n  git fetch origin %s\nand then dismiss this item",
				a.Project.Name, shell.Quote(ref.Name+":refs/heads/parked")),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RaiseFor adds to a sandbox's report the items that it calls for.
func (s *Service) RaiseFor(ctx context.Context, a *write.Attempt, report gitshelf.SandboxReport) error {
	var rows []journal.Save
	if idPattern.MatchString(report.UID) {
		var err error
		if rows, err = s.Journal.Saves(ctx, a.Project.UID, gitshelf.SaveFilter{Demand: report.Demand, SandboxUID: report.UID}); err != nil {
			return err
		}
	}
	if report.Unsaved != "" {
		if err := a.SetAlerts(ctx, "sandbox:"+write.NewID(), []write.Alert{{Item: lossItem(a.Project, report, rows)}}); err != nil {
			return err
		}
	}
	demand, err := s.Journal.Demand(ctx, a.Project.UID, report.Demand)
	if errors.Is(err, journal.ErrNotFound) || err == nil && (demand.State != gitshelf.DemandClosed || report.State == gitshelf.SandboxReady) {
		return nil
	}
	for _, row := range rows {
		err = errors.Join(err, s.raiseUnclaimed(ctx, a, row))
	}
	return err
}

func lossItem(project journal.Project, report gitshelf.SandboxReport, rows []journal.Save) gitshelf.AttentionItem {
	item := gitshelf.AttentionItem{
		Kind: gitshelf.AttentionWorkLost, Demand: report.Demand,
		Message: fmt.Sprintf("Sandbox %s is %s, and %s", report.Name, report.State, report.Unsaved),
		Fix:     "see what has to be done again, and then dismiss this item",
	}
	for _, row := range slices.Backward(rows) {
		if row.HoldsWork {
			item.Fix = fmt.Sprintf("what it did save comes back when it is resumed, or as a branch in your own clone:\n  %s\n%s", recoverCommand(project, row), item.Fix)
			break
		}
	}
	return item
}

// ForgetIdle deletes those saves of a deleted sandbox that hold no work.
func (s *Service) ForgetIdle(ctx context.Context, project journal.Project, report gitshelf.SandboxReport) error {
	if report.State != gitshelf.SandboxDeleted || !idPattern.MatchString(report.UID) {
		return nil
	}
	rows, err := s.Journal.Saves(ctx, project.UID, gitshelf.SaveFilter{Demand: report.Demand, SandboxUID: report.UID})
	if err != nil {
		return err
	}
	return s.drop(ctx, slices.DeleteFunc(rows, func(row journal.Save) bool { return row.HoldsWork }))
}

// ExpireWhenDue deletes saves as their time is up, until ctx ends.
func (s *Service) ExpireWhenDue(ctx context.Context) {
	for timing.Sleep(ctx, min(expiryInterval, s.Keep)) == nil {
		rows, err := s.Journal.ExpiredSaves(ctx, s.Now(), expiryBatch)
		for _, row := range rows {
			err = errors.Join(err, s.expire(ctx, row))
		}
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("could not delete expired saves; will retry", "cause", err)
		}
	}
}

// expire records the loss before it happens, so that a crash cannot hide it.
func (s *Service) expire(ctx context.Context, row journal.Save) error {
	project, err := s.Journal.Project(ctx, row.ProjectUID)
	if err == nil && row.HoldsWork {
		_, err = s.Writes.Commit(ctx, write.Request{Project: project, Decide: func(a *write.Attempt) error {
			return errors.Join(a.SetAlerts(ctx, unclaimedOwner(row.ID), nil), s.raiseOnce(ctx, a, "expired:"+row.ID, gitshelf.AttentionItem{
				Kind: gitshelf.AttentionWorkLost, Demand: row.Demand,
				Message: fmt.Sprintf("The work that sandbox %s saved at %s has expired, and nobody had restored it.", row.Sandbox, row.SavedAt.Format(time.RFC3339)),
				Fix:     "see what has to be done again. To keep saves for longer, start the server with a higher --keep-saves",
			}))
		}})
	}
	if err != nil {
		return err
	}
	return s.drop(ctx, []journal.Save{row})
}
