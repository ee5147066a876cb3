package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/lease"
	"github.com/gitshelf/gitshelf/internal/journal"
	"github.com/gitshelf/gitshelf/internal/lfspointer"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

const (
	purgePollInterval = 5 * time.Second
	// purgePatience is how long a caller waits for a backup or a sweep to end.
	purgePatience = 30 * time.Second
)

// purges deletes what purges have left without a name in the journal.
type purges struct {
	service *Service
	// known is how many this server has heard of.
	known int
}

func newPurges(s *Service) *purges { return &purges{service: s} }

// run finishes the purges that a crash, an outage or a backup held up.
func (p *purges) run() {
	s := p.service
	ticker := time.NewTicker(purgePollInterval)
	defer ticker.Stop()
	for {
		if err := p.catchUp(s.ctx); err != nil && !errors.Is(err, lease.ErrHeld) && s.ctx.Err() == nil {
			s.config.Log.Warn("could not finish a purge", "cause", err)
		}
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (p *purges) catchUp(ctx context.Context) error {
	states, err := p.service.journal.PurgeStates(ctx)
	if err != nil {
		return err
	}
	if len(states) != p.known {
		p.known = len(states)
		p.forget()
	}
	if !slices.ContainsFunc(states, func(state journal.PurgeState) bool { return !state.Finished }) {
		return nil
	}
	held, release, err := p.service.leases.Try(ctx, lease.Blobs)
	if err != nil {
		return err
	}
	defer release()
	for _, state := range states {
		if !state.Finished {
			err = errors.Join(err, p.finish(held, state.ProjectUID, state.Seq))
		}
	}
	return err
}

// forget empties the caches that are shared by all projects.
func (p *purges) forget() {
	p.service.receiver.Manifests.Forget()
	p.service.copies.ForgetObjects()
}

// leaveOldHistory has this server stop using it at once. The others notice the
// new epoch by themselves, as this one would.
func (p *purges) leaveOldHistory(ctx context.Context, uid string, mirrors []string) {
	s := p.service
	for _, name := range mirrors {
		s.mirrors.Restart(ctx, uid, name)
	}
	if project, err := s.journal.Project(ctx, uid); err == nil {
		if snapshot, err := s.copies.Acquire(ctx, project); err == nil {
			snapshot.Release()
		}
	}
	p.forget()
}

// finishSoon reports whether it could. If not, run does it later.
func (p *purges) finishSoon(ctx context.Context, uid string, seq int64) bool {
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	patience := time.AfterFunc(purgePatience, giveUp)
	held, release, err := p.service.leases.Wait(waiting, lease.Blobs)
	if patience.Stop(); err != nil {
		return false
	}
	defer release()
	if err = p.finish(held, uid, seq); err != nil && ctx.Err() == nil {
		p.service.config.Log.Warn("could not finish a purge", "uid", uid, "cause", err)
	}
	return err == nil
}

// finish can be repeated. Its caller holds the lease on blobs.
func (p *purges) finish(ctx context.Context, uid string, seq int64) error {
	s := p.service
	all, err := s.journal.Purges(ctx, uid)
	at := slices.IndexFunc(all, func(purge journal.Purge) bool { return purge.Seq == seq })
	if err != nil || at < 0 || all[at].Finished {
		return err
	}
	for _, oid := range all[at].LFS {
		if err := s.receiver.LFS.Erase(ctx, uid, oid); err != nil {
			return err
		}
	}
	for _, key := range all[at].OldPacks {
		if err := s.config.Blobs.Delete(ctx, key); err != nil {
			return err
		}
	}
	if err := s.journal.Scrub(ctx); err != nil {
		return err
	}
	return s.journal.FinishPurge(ctx, uid, seq)
}

// refusePurgedLFS refuses an object that a purge erased, or has yet to delete.
func (s *Service) refusePurgedLFS(ctx context.Context, project journal.Project, p lfspointer.Pointer) error {
	past, err := s.receiver.Pasts.Of(ctx, s.journal, project)
	if err != nil || !past.TookLFS(p.OID) {
		return err
	}
	// Only the commits show how the clone is to be recovered.
	return refusal.New(gitshelf.ErrRefused, "an admin purged LFS object %.12s from %s, and it cannot come back", p.OID, project.Name).
		Fix("push once without LFS, which is refused with the commands that recover this clone:\n  git push --no-verify origin HEAD")
}

// eraseIfPurged follows an upload, which a purge may have overtaken.
func (s *Service) eraseIfPurged(ctx context.Context, uid string, p lfspointer.Pointer) error {
	ctx = context.WithoutCancel(ctx)
	project, err := s.journal.Project(ctx, uid)
	if err == nil {
		err = s.refusePurgedLFS(ctx, project, p)
	}
	if errors.Is(err, gitshelf.ErrRefused) {
		return errors.Join(err, s.receiver.LFS.Erase(ctx, uid, p.OID))
	}
	return err
}

func (s *Service) reportPurge(project journal.Project, purge gitshelf.Purge, seq int64, erased bool) gitshelf.PurgeReport {
	remains := []string{
		"Rotate any credential that leaked: whoever could read the project may have it.",
		"Older clones and sandboxes still hold it. A push from one is refused, with the commands that recover it.",
		"Older backups still hold it, and restoring one brings it back. Take a new backup and delete those.",
	}
	for _, name := range purge.Mirrors {
		note := fmt.Sprintf("The mirror %s still holds it, and its rewritten refs wait. To force them: gitshelf mirror sync %s %[1]s --force", name, project.Name)
		if purge.RewriteMirrors {
			note = fmt.Sprintf("The mirror %s is being rewritten; to wait for that: gitshelf mirror sync %s %[1]s", name, project.Name)
		}
		remains = append(remains, note)
	}
	if len(purge.Mirrors) > 0 {
		remains = append(remains, "A forge keeps old commits, pull requests and LFS objects even after a forced push. Have it delete them.")
	}
	remains = append(remains, "PostgreSQL's write-ahead log and its archives, a bucket's old versions and disk snapshots hold it until they expire.")
	return gitshelf.PurgeReport{Purge: purge, Seq: seq, Erased: erased, Remains: remains}
}

var errPurgedMeanwhile = refusal.New(gitshelf.ErrUnavailable, "the project's history was rewritten during the push").
	Fix("push again; if this clone has the old history, that names the commands that recover it")

// overtaken replaces the failure of a push if a purge has come since it began.
func (s *Service) overtaken(ctx context.Context, began journal.Project, err error) error {
	if err == nil || errors.Is(err, errUnknownOutcome) {
		return err
	}
	if now, readErr := s.journal.Project(ctx, began.UID); readErr == nil && now.Epoch != began.Epoch {
		return errPurgedMeanwhile
	}
	return err
}
