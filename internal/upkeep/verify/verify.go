// Package verify checks that a project's journal and blobs still make a whole
// repository. It rebuilds with git alone, in a scratch folder, so it shares no
// fault with the bare copies that the server reads.
package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// attempts outlasts the checkpoints of a busy project.
	attempts = 5

	restoreFix = "restore a backup from before the damage to an empty server (gitshelf restore); or make a new project from a clone (gitshelf project import)"
)

// Verifier holds what a verification needs.
type Verifier struct {
	Journal interface {
		journal.Projects
		journal.Events
		journal.Repositories
		journal.Upkeep
		Ping(context.Context) error
	}
	Blobs blob.Store
	Git   *git.Runner
	// Scratch makes a folder, which the verifier removes.
	Scratch func() (string, error)
}

// check is one project's verification.
type check struct {
	Verifier
	step    func(doing string)
	project journal.Project
	// checkpoints are the newest first.
	checkpoints []journal.Checkpoint
	story       story
	result      gitshelf.Verification
}

// unreadable is a failure to read the project's rows.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

// Project checks one project as of now, while the caller holds lease.Blobs. An
// error says nothing of damage: the check could not be made.
func (v Verifier) Project(ctx context.Context, project gitshelf.Project, step func(doing string)) (gitshelf.Verification, error) {
	ctx = git.ForOwner(ctx, git.Owner{Project: project.UID, Caller: "verify"})
	for attempt := 1; ; attempt++ {
		c := &check{Verifier: v, step: step, project: journal.Project{Project: project}, result: gitshelf.Verification{Projects: 1}}
		err := c.runInOneEpoch(ctx)
		cause, isRows := errors.AsType[unreadable](err)
		_, isOutage := outage.Of(err)
		switch {
		case errors.Is(err, journal.ErrNotFound):
			return gitshelf.Verification{}, nil // it was swept meanwhile
		case !isRows || ctx.Err() != nil || v.Journal.Ping(ctx) != nil:
			return c.result, err
		case attempt < attempts:
		case errors.Is(err, journal.ErrCompacted):
			return c.result, refusal.New(gitshelf.ErrUnavailable, "the history of %s was replaced during each of %d tries to check it", project.Name, attempts).
				Fix("when it takes fewer pushes, run: gitshelf verify %s", project.Name)
		case isOutage:
			return c.result, err
		default:
			c.find(gitshelf.DamageJournal, restoreFix, "its rows cannot be read: %v", cause)
			return c.result, nil
		}
	}
}

func (c *check) find(kind gitshelf.Damage, fix, format string, args ...any) {
	finding := gitshelf.Finding{Project: c.project.Name, Kind: kind, Message: fmt.Sprintf(format, args...), Fix: fix}
	if !slices.ContainsFunc(c.result.Findings, func(f gitshelf.Finding) bool { return f.Message == finding.Message }) {
		c.result.Findings = append(c.result.Findings, finding)
	}
}

// runInOneEpoch voids a check that a purge overtook, to which the old history
// seems lost. A purge needs the lease only to delete blobs.
func (c *check) runInOneEpoch(ctx context.Context) error {
	before, err := c.Journal.Project(ctx, c.project.UID)
	if err != nil {
		return unreadable{err}
	}
	if err := c.run(ctx); err != nil {
		return err
	}
	after, err := c.Journal.Project(ctx, c.project.UID)
	switch {
	case err != nil:
		return unreadable{err}
	case after.Epoch != before.Epoch:
		return unreadable{journal.ErrCompacted}
	}
	return nil
}

func (c *check) run(ctx context.Context) error {
	// In this order, so that no checkpoint is ahead of the row.
	checkpoints, err := c.Journal.Checkpoints(ctx, c.project.UID)
	if err != nil {
		return unreadable{err}
	}
	project, err := c.Journal.Project(ctx, c.project.UID)
	if err != nil {
		return unreadable{err}
	}
	c.project, c.checkpoints = project, checkpoints
	scratch, err := c.Scratch()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := c.readEvents(ctx); err != nil {
		return err
	}
	present, err := c.checkPresent(ctx, scratch)
	if err != nil {
		return err
	}
	if err := c.checkFallback(ctx, scratch, present); err != nil {
		return err
	}
	return c.checkLFS(ctx, present)
}

// checkPresent rebuilds as a server would: from the newest checkpoint.
func (c *check) checkPresent(ctx context.Context, scratch string) (*rebuild, error) {
	c.step("rebuilding")
	var start journal.Checkpoint
	if len(c.checkpoints) > 0 {
		start = c.checkpoints[0]
	}
	present := c.newRebuild(scratch, "present", "the repository")
	if err := present.run(ctx, start, c.project.RepoSeq); err != nil {
		return nil, err
	}
	c.result.Refs = len(present.refs)
	present.compareRefs(c.story.refs, "its events")
	return present, nil
}

// checkFallback rebuilds the newest checkpoint from what a server would use if
// that were lost: the one before it, or else the first entry.
func (c *check) checkFallback(ctx context.Context, scratch string, present *rebuild) error {
	if len(c.checkpoints) == 0 {
		return nil
	}
	c.step("rebuilding from before the last checkpoint")
	newest, start := c.checkpoints[0], journal.Checkpoint{}
	if len(c.checkpoints) > 1 {
		start = c.checkpoints[1]
	}
	fallback := c.newRebuild(scratch, "fallback", fmt.Sprintf("the history up to checkpoint %d", newest.Seq))
	fallback.isSpare = present.isWhole && maps.Equal(present.refs, c.story.refs)
	switch err := fallback.run(ctx, start, newest.Seq); {
	case errors.Is(err, journal.ErrCompacted):
		return nil // a checkpoint came meanwhile, whose fallback is what present was made from
	case err != nil:
		return err
	}
	fallback.compareRefs(refsOf(newest), "that checkpoint")
	if !fallback.isWhole || !present.isWhole {
		return nil
	}
	return present.checkHolds(ctx, fallback)
}
