package write

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/witness"
)

// A rewind is a database going back in time by other means than gitshelf restore.
// The server that notices one records it as a restore, which tells the readers of
// events, voids every server's caches, and has the mirrors compared. It also opens
// an attention item for each bare copy in which lost pushes survive.

const (
	rewindInterval = time.Second
	// rewindBatch bounds what an idle server asks of the journal in one interval.
	rewindBatch = 250
)

// reportRewind takes the place of a write that finds its project rewound. It
// returns journal.ErrMoved when it has stored the report, and the write starts over.
func (e *Engine) reportRewind(ctx context.Context, project journal.Project) error {
	loss, err := e.Witness.Observe(ctx, project.UID, project.Position())
	if loss == nil || err != nil {
		return err
	}
	if err := e.Copies.SetAsideIfLost(ctx, project.UID); err != nil {
		return err
	}
	a := e.newAttempt(Request{}, project)
	a.ID = NewID()
	if err := e.decideRewind(ctx, a, loss); err != nil {
		return err
	}
	if len(a.Events) > 0 {
		if err := e.store(ctx, batch{a}); err != nil {
			return err
		}
	}
	e.Witness.Accept(project.UID, *loss)
	return journal.ErrMoved
}

// WithRewindReported returns the project's row after the report of any rewind that this server knows of.
func (e *Engine) WithRewindReported(ctx context.Context, project journal.Project) (journal.Project, error) {
	if loss, err := e.Witness.Observe(ctx, project.UID, project.Position()); loss == nil || err != nil {
		return project, err
	}
	if err := e.reportLosses(ctx, project); err != nil {
		return project, err
	}
	return e.Journal.Project(ctx, project.UID)
}

// reportLosses also covers a copy that was set aside without the witness, or just before a crash.
func (e *Engine) reportLosses(ctx context.Context, project journal.Project) error {
	_, err := e.Commit(ctx, Request{Project: project, OnDeleted: true, Decide: func(a *Attempt) error { return e.decideRewind(ctx, a, nil) }})
	return err
}

// decideRewind records what is not on record yet of a loss, which may be nil, and
// of the project's copies that were set aside.
func (e *Engine) decideRewind(ctx context.Context, a *Attempt, loss *witness.Loss) error {
	asides, err := e.unreportedAsides(ctx, a.Project.UID)
	if err != nil {
		return err
	}
	if loss == nil && len(asides) > 0 {
		if loss, err = e.Witness.Measure(ctx, a.Project.UID, asides[0].At); err != nil {
			return err
		}
	}
	past, err := journal.RestoresOf(ctx, e.Journal, a.Project)
	if loss == nil || err != nil {
		return err
	}
	restore := past.Over(loss.First.Seq)
	if restore == nil {
		if restore, err = e.newRewind(ctx, a, *loss); err != nil {
			return err
		}
		a.EmitRestore(*restore)
		if len(asides) == 0 {
			a.OpenAttention(lostWritesItem(a, *restore, nil))
		}
	}
	for _, aside := range asides {
		a.OpenAttention(lostWritesItem(a, *restore, &aside))
	}
	return nil
}

func (e *Engine) newRewind(ctx context.Context, a *Attempt, loss witness.Loss) (*gitshelf.Restore, error) {
	restore := gitshelf.Restore{
		Rewound: true, After: loss.After, BackupTime: a.Project.CreatedAt,
		Epoch: max(a.Now.UnixMilli(), a.Project.Epoch+1, a.Project.Seq+1, loss.Last.Seq+1, wire.LeastRestoredEpoch),
	}
	survivors, _, err := e.Journal.Events(ctx, a.Project.UID, journal.EventQuery{After: max(loss.After-1, 0), Limit: 1})
	if len(survivors) > 0 {
		restore.BackupTime = survivors[0].Time
	}
	e.Log.Error("the database went back in time, and lost writes", "project", a.Project.Name, "after", loss.After)
	return &restore, err
}

func (e *Engine) unreportedAsides(ctx context.Context, uid string) ([]repo.Aside, error) {
	reported, err := e.Journal.Attention(ctx, uid, journal.AttentionQuery{Owner: journal.RewindOwner})
	return slices.DeleteFunc(e.Copies.Asides(), func(aside repo.Aside) bool {
		isReported := func(item journal.AttentionItem) bool { return item.Key == filepath.Base(aside.Dir) }
		return aside.ProjectUID != uid || slices.ContainsFunc(reported, isReported)
	}), err
}

func lostWritesItem(a *Attempt, restore gitshelf.Restore, aside *repo.Aside) journal.AttentionItem {
	item := journal.AttentionItem{Owner: journal.RewindOwner, AttentionItem: gitshelf.AttentionItem{
		ID: NewID(), Kind: gitshelf.AttentionWritesLost, Paths: []string{}, CreatedAt: a.Now,
		Message: fmt.Sprintf("The server's database went back in time, and lost writes that came after %s.", restore.BackupTime.Format(time.RFC3339)),
		Fix: "repeat whatever took something away since then: a token's revocation, a member's removal, a purge.\n" +
			"A clone that has lost commits can push them again.",
	}}
	if aside != nil {
		host, _ := os.Hostname()
		item.Key = filepath.Base(aside.Dir)
		item.Message += fmt.Sprintf(" The lost pushes are in %s on %s.", aside.Dir, host)
		item.Fix = recoveryFix(a.Project.Project, aside.Dir) + "\nAlso " + item.Fix
	}
	return item
}

// recoveryFix leaves git-lfs out, since the server has the large files and the folder does not.
func recoveryFix(project gitshelf.Project, dir string) string {
	fix := "bring them back in an admin's clone, from that folder or a copy of it:\n" +
		"  git fetch --no-tags " + shell.Quote(dir) + " '+refs/heads/*:refs/remotes/lost/*' '+refs/tags/*:refs/remotes/lost-tags/*'\n"
	if project.Kind == gitshelf.KindShelf {
		fix += "  git push --no-verify --push-option=" + wire.ImportOption + " origin refs/remotes/lost/main:refs/heads/main\n"
	}
	return fix + "Merge and push whatever else you need from lost/ and lost-tags/. Then delete the folder, and dismiss this item.\n" +
		fmt.Sprintf("If the project cannot be cloned, because a purge or the sweep has deleted blobs since, delete it and run "+
			"gitshelf project import %s %s --kind %s", project.Name, shell.Quote(dir), project.Kind)
}

// watchForRewinds notices a rewind in projects that nobody is using, a batch at a time.
func (e *Engine) watchForRewinds(ctx context.Context) {
	var waiting []string
	reported := map[string]bool{}
	for failing := false; ; {
		if len(waiting) == 0 {
			waiting = e.Witness.Projects()
		}
		size := min(len(waiting), rewindBatch)
		err := errors.Join(e.observeAll(ctx, waiting[:size]), e.tendAsides(ctx, reported))
		if err != nil && !failing && ctx.Err() == nil {
			e.Log.Warn("could not check whether the database went back in time", "cause", err)
		}
		waiting, failing = waiting[size:], err != nil
		if timing.Sleep(ctx, rewindInterval) != nil {
			return
		}
	}
}

func (e *Engine) observeAll(ctx context.Context, uids []string) error {
	histories, err := e.Journal.Histories(ctx, uids)
	if err != nil {
		return err
	}
	for _, uid := range uids {
		at := slices.IndexFunc(histories, func(history journal.History) bool { return history.ProjectUID == uid })
		if at < 0 {
			e.Witness.Forget(uid)
			continue
		}
		if e.Witness.EndsAt(uid, histories[at].Position) {
			continue
		}
		// The row again, since only that is sure to be replicated.
		project, failure := e.Journal.Project(ctx, uid)
		if failure == nil {
			_, failure = e.WithRewindReported(ctx, project)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// reportLossesOf passes over a project that the journal has lost altogether.
func (e *Engine) reportLossesOf(ctx context.Context, uid string) error {
	project, err := e.Journal.Project(ctx, uid)
	if errors.Is(err, journal.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return e.reportLosses(ctx, project)
}

// tendAsides reports each copy that was set aside, and deletes those that a purge has outdated.
func (e *Engine) tendAsides(ctx context.Context, reported map[string]bool) error {
	for _, aside := range e.Copies.Asides() {
		if !reported[aside.Dir] {
			if err := e.reportLossesOf(ctx, aside.ProjectUID); err != nil {
				return err
			}
			reported[aside.Dir] = true
		}
		if err := e.deleteIfPurged(ctx, aside); err != nil {
			return err
		}
	}
	return nil
}

// deleteIfPurged waits until a person has closed the copy's item, so that no lost push goes unseen.
func (e *Engine) deleteIfPurged(ctx context.Context, aside repo.Aside) error {
	purges, _, err := e.Journal.Events(ctx, aside.ProjectUID, journal.EventQuery{Type: gitshelf.EventProjectPurged, Latest: true, Limit: 1})
	if len(purges) == 0 || purges[0].Time.Before(aside.Written) {
		return err
	}
	closed, err := e.Journal.Attention(ctx, aside.ProjectUID, journal.AttentionQuery{
		Owner: journal.RewindOwner, States: []gitshelf.AttentionState{gitshelf.AttentionResolved},
	})
	if !slices.ContainsFunc(closed, func(item journal.AttentionItem) bool { return item.Key == filepath.Base(aside.Dir) }) {
		return err
	}
	e.Log.Warn("deleting a copy that was set aside, since it may hold what a purge erased", "folder", aside.Dir)
	return os.RemoveAll(aside.Dir)
}
