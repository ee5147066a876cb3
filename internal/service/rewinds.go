package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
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
	// witnessFolder is beside the bare copies.
	witnessFolder = "seen"

	rewindInterval = time.Second
	// rewindBatch bounds what an idle server asks of the journal in one interval.
	rewindBatch = 250
)

// reportRewind takes the place of a write that finds its project rewound. It
// returns journal.ErrMoved when it has stored the report, and the write starts over.
func (s *Service) reportRewind(ctx context.Context, project journal.Project) error {
	loss, err := s.witness.Observe(ctx, project.UID, project.Position())
	if loss == nil || err != nil {
		return err
	}
	if err := s.copies.SetAsideIfLost(ctx, project.UID); err != nil {
		return err
	}
	a := s.newAttempt(write{}, project)
	a.ID = newID()
	if err := s.decideRewind(ctx, a, loss); err != nil {
		return err
	}
	if len(a.Events) > 0 {
		if err := s.store(ctx, group{a}); err != nil {
			return err
		}
	}
	s.witness.Accept(project.UID, *loss)
	return journal.ErrMoved
}

// withRewindReported returns the project's row after the report of any rewind that this server knows of.
func (s *Service) withRewindReported(ctx context.Context, project journal.Project) (journal.Project, error) {
	if loss, err := s.witness.Observe(ctx, project.UID, project.Position()); loss == nil || err != nil {
		return project, err
	}
	if err := s.reportLosses(ctx, project); err != nil {
		return project, err
	}
	return s.journal.Project(ctx, project.UID)
}

// reportLosses also covers a copy that was set aside without the witness, or just before a crash.
func (s *Service) reportLosses(ctx context.Context, project journal.Project) error {
	_, err := s.commit(ctx, write{project: project, onDeleted: true, decide: func(a *attempt) error { return s.decideRewind(ctx, a, nil) }})
	return err
}

// decideRewind records what is not on record yet of a loss, which may be nil, and
// of the project's copies that were set aside.
func (s *Service) decideRewind(ctx context.Context, a *attempt, loss *witness.Loss) error {
	asides, err := s.unreportedAsides(ctx, a.Project.UID)
	if err != nil {
		return err
	}
	if loss == nil && len(asides) > 0 {
		if loss, err = s.witness.Measure(ctx, a.Project.UID, asides[0].At); err != nil {
			return err
		}
	}
	past, err := s.restoresOf(ctx, a.Project)
	if loss == nil || err != nil {
		return err
	}
	restore := past.over(loss.First.Seq)
	if restore == nil {
		if restore, err = s.newRewind(ctx, a, *loss); err != nil {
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

func (s *Service) newRewind(ctx context.Context, a *attempt, loss witness.Loss) (*gitshelf.Restore, error) {
	restore := gitshelf.Restore{
		Rewound: true, After: loss.After, BackupTime: a.Project.CreatedAt,
		Epoch: max(a.Now.UnixMilli(), a.Project.Epoch+1, a.Project.Seq+1, loss.Last.Seq+1, wire.LeastRestoredEpoch),
	}
	survivors, _, err := s.journal.Events(ctx, a.Project.UID, journal.EventQuery{After: max(loss.After-1, 0), Limit: 1})
	if len(survivors) > 0 {
		restore.BackupTime = survivors[0].Time
	}
	s.config.Log.Error("the database went back in time, and lost writes", "project", a.Project.Name, "after", loss.After)
	return &restore, err
}

func (s *Service) unreportedAsides(ctx context.Context, uid string) ([]repo.Aside, error) {
	reported, err := s.journal.Attention(ctx, uid, journal.AttentionQuery{Owner: journal.RewindOwner})
	return slices.DeleteFunc(s.copies.Asides(), func(aside repo.Aside) bool {
		isReported := func(item journal.AttentionItem) bool { return item.Key == filepath.Base(aside.Dir) }
		return aside.ProjectUID != uid || slices.ContainsFunc(reported, isReported)
	}), err
}

func lostWritesItem(a *attempt, restore gitshelf.Restore, aside *repo.Aside) journal.AttentionItem {
	item := journal.AttentionItem{Owner: journal.RewindOwner, AttentionItem: gitshelf.AttentionItem{
		ID: newID(), Kind: gitshelf.AttentionWritesLost, Paths: []string{}, CreatedAt: a.Now,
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
func (s *Service) watchForRewinds() {
	var waiting []string
	reported := map[string]bool{}
	for failing := false; ; {
		if len(waiting) == 0 {
			waiting = s.witness.Projects()
		}
		size := min(len(waiting), rewindBatch)
		err := errors.Join(s.observeAll(s.ctx, waiting[:size]), s.tendAsides(s.ctx, reported))
		if err != nil && !failing && s.ctx.Err() == nil {
			s.config.Log.Warn("could not check whether the database went back in time", "cause", err)
		}
		waiting, failing = waiting[size:], err != nil
		if timing.Sleep(s.ctx, rewindInterval) != nil {
			return
		}
	}
}

func (s *Service) observeAll(ctx context.Context, uids []string) error {
	histories, err := s.journal.Histories(ctx, uids)
	if err != nil {
		return err
	}
	for _, uid := range uids {
		at := slices.IndexFunc(histories, func(history journal.History) bool { return history.ProjectUID == uid })
		if at < 0 {
			s.witness.Forget(uid)
			continue
		}
		if s.witness.EndsAt(uid, histories[at].Position) {
			continue
		}
		// The row again, since only that is sure to be replicated.
		project, failure := s.journal.Project(ctx, uid)
		if failure == nil {
			_, failure = s.withRewindReported(ctx, project)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// reportLossesOf passes over a project that the journal has lost altogether.
func (s *Service) reportLossesOf(ctx context.Context, uid string) error {
	project, err := s.journal.Project(ctx, uid)
	if errors.Is(err, journal.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.reportLosses(ctx, project)
}

// tendAsides reports each copy that was set aside, and deletes those that a purge has outdated.
func (s *Service) tendAsides(ctx context.Context, reported map[string]bool) error {
	for _, aside := range s.copies.Asides() {
		if !reported[aside.Dir] {
			if err := s.reportLossesOf(ctx, aside.ProjectUID); err != nil {
				return err
			}
			reported[aside.Dir] = true
		}
		if err := s.deleteIfPurged(ctx, aside); err != nil {
			return err
		}
	}
	return nil
}

// deleteIfPurged waits until a person has closed the copy's item, so that no lost push goes unseen.
func (s *Service) deleteIfPurged(ctx context.Context, aside repo.Aside) error {
	purges, _, err := s.journal.Events(ctx, aside.ProjectUID, journal.EventQuery{Type: gitshelf.EventProjectPurged, Latest: true, Limit: 1})
	if len(purges) == 0 || purges[0].Time.Before(aside.Written) {
		return err
	}
	closed, err := s.journal.Attention(ctx, aside.ProjectUID, journal.AttentionQuery{
		Owner: journal.RewindOwner, States: []gitshelf.AttentionState{gitshelf.AttentionResolved},
	})
	if !slices.ContainsFunc(closed, func(item journal.AttentionItem) bool { return item.Key == filepath.Base(aside.Dir) }) {
		return err
	}
	s.config.Log.Warn("deleting a copy that was set aside, since it may hold what a purge erased", "folder", aside.Dir)
	return os.RemoveAll(aside.Dir)
}

// checkNoLostPushes refuses a purge, after which pushes on the old history cannot be brought back.
func (s *Service) checkNoLostPushes(ctx context.Context, project journal.Project) error {
	open, err := s.journal.Attention(ctx, project.UID, journal.AttentionQuery{Owner: journal.RewindOwner, States: unresolved})
	for _, item := range open {
		if item.Key != "" {
			return refusal.New(gitshelf.ErrConflict, "%s has lost pushes in a copy that was set aside, and a purge deletes that copy", project.Name).
				Fix("bring back what you need as the item says, and close it:\n"+
					"  gitshelf attention show %s %s\n  gitshelf attention resolve %[1]s %[2]s --dismiss", project.Name, item.ID)
		}
	}
	return err
}
