package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/upkeep/purge"
)

// Purge erases files or blobs from a project's whole history.
//
// The new history is made and stored beside the old, while pushes go on. One
// write then replaces the old, so a crash leaves one or the other. What remains
// is to delete blobs, which any server finishes later if this one cannot.
func (s *Service) Purge(ctx context.Context, call access.Call, name string, request gitshelf.PurgeRequest) (gitshelf.PurgeReport, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ManageProject)
	if err != nil {
		return gitshelf.PurgeReport{}, err
	}
	if request, err = purge.Check(project.Project, request); err != nil {
		return gitshelf.PurgeReport{}, err
	}
	if !request.DryRun && !strings.EqualFold(request.Confirm, project.Name) {
		return gitshelf.PurgeReport{}, refusal.Invalid("a purge cannot be undone, so it must be confirmed").
			Fix(`see what would go with "dryRun": true, and then send "confirm": %q`, project.Name)
	}
	ctx, cancel := timing.CancelWith(ctx, s.Lifetime)
	defer cancel()
	request.IdempotencyKey = ""
	job := &purgeJob{Service: s, request: request}
	defer job.close()
	if request.DryRun {
		return job.preview(ctx, call, project)
	}
	if err := s.checkNoLostPushes(ctx, project); err != nil {
		return gitshelf.PurgeReport{}, err
	}
	event, err := job.commit(ctx, write.Request{Call: call, Action: auth.ManageProject, Project: project, Key: write.KeyOf(call, "purge "+project.UID, request)})
	job.close()
	if err != nil {
		return gitshelf.PurgeReport{}, err
	}
	s.leaveOldHistory(ctx, project.UID, event.Purge.Mirrors)
	report := reportPurge(project, *event.Purge, event.Seq, s.finishSoon(ctx, project.UID, event.Seq))
	if record, err := s.findPurge(ctx, project.UID, event.Seq); err == nil {
		return s.withHolders(ctx, call, project, report, record.Blobs), nil
	}
	report.Remains = append(report.Remains, notAllShelves(project))
	return report, nil
}

// Purges lists a project's purges, oldest first.
func (s *Service) Purges(ctx context.Context, call access.Call, name string) (reports []gitshelf.PurgeReport, _ error) {
	project, err := s.Access.Open(ctx, call, name, auth.ManageProject)
	if err != nil {
		return nil, err
	}
	records, err := s.Journal.Purges(ctx, project.UID)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		events, _, err := s.Journal.Events(ctx, project.UID, journal.EventQuery{After: record.Seq - 1, Limit: 1})
		if err != nil || len(events) == 0 {
			return nil, err
		}
		report := reportPurge(project, *events[0].Purge, record.Seq, record.Finished)
		reports = append(reports, s.withHolders(ctx, call, project, report, record.Blobs))
	}
	return reports, nil
}

func (s *Service) findPurge(ctx context.Context, uid string, seq int64) (journal.Purge, error) {
	all, err := s.Journal.Purges(ctx, uid)
	at := slices.IndexFunc(all, func(purge journal.Purge) bool { return purge.Seq == seq })
	if at < 0 {
		return journal.Purge{}, cmp.Or(err, journal.ErrNotFound)
	}
	return all[at], err
}

// withHolders adds the other shelves that got the erased blobs as rules. It does not fail, since that
// would hide a purge that is done.
func (s *Service) withHolders(ctx context.Context, call access.Call, project journal.Project, report gitshelf.PurgeReport, blobs []odb.ID) gitshelf.PurgeReport {
	holders, whole, err := s.OrgRules.Holders(ctx, call, project, report.Purge, blobs)
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("could not look for purged rules in other shelves", "uid", project.UID, "cause", err)
	}
	if len(holders) > 0 {
		report.HeldBy = holders
		report.Remains = append(report.Remains, fmt.Sprintf("Other shelves got it as a rule of %s, and their history still holds it. "+
			"Each needs a purge of its own; to see what is left to do: gitshelf project purges %s", access.OrgOf(project.Name), project.Name))
	}
	if !whole {
		report.Remains = append(report.Remains, notAllShelves(project))
	}
	return report
}

func notAllShelves(project journal.Project) string {
	return fmt.Sprintf("Not every shelf of %s could be looked into, and those may have got it as a rule. "+
		"An admin of %[1]s gets the command for each with: gitshelf project purges %s", access.OrgOf(project.Name), project.Name)
}

func reportPurge(project journal.Project, purge gitshelf.Purge, seq int64, erased bool) gitshelf.PurgeReport {
	remains := []string{
		"Rotate any credential that leaked: whoever could read the project may have it.",
		"Older clones and sandboxes still hold it. A push from one is refused, with the commands that recover it.",
		"If a workspace has the project in a slot, each node's cache holds it, for new sandboxes too, until gitshelf gc evicts the repository.",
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

// checkNoLostPushes refuses a purge, after which pushes on the old history cannot be brought back.
func (s *Service) checkNoLostPushes(ctx context.Context, project journal.Project) error {
	open, err := s.Journal.Attention(ctx, project.UID, journal.AttentionQuery{Owner: journal.RewindOwner, States: journal.Unresolved})
	for _, item := range open {
		if item.Key != "" {
			return refusal.New(gitshelf.ErrConflict, "%s has lost pushes in a copy that was set aside, and a purge deletes that copy", project.Name).
				Fix("bring back what you need as the item says, and close it:\n"+
					"  gitshelf attention show %s %s\n  gitshelf attention resolve %[1]s %[2]s --dismiss", project.Name, item.ID)
		}
	}
	return err
}

const (
	purgePollInterval = 5 * time.Second
	// purgeRest is how many times as long as a failed try took the next must
	// wait, since writes wait while the database is scrubbed.
	purgeRest = 10
	// purgePatience is how long a caller waits for a backup or a sweep to end.
	purgePatience = 30 * time.Second
)

// FinishPurges finishes the purges that a crash, an outage or a backup held up, until ctx ends.
func (s *Service) FinishPurges(ctx context.Context) {
	for {
		began, rest := time.Now(), purgePollInterval
		if err := s.finishPending(ctx); err != nil && !errors.Is(err, lease.ErrHeld) && ctx.Err() == nil {
			s.Log.Warn("could not finish a purge", "cause", err)
			rest += purgeRest * time.Since(began)
		}
		if timing.Sleep(ctx, rest) != nil {
			return
		}
	}
}

func (s *Service) finishPending(ctx context.Context) error {
	states, err := s.Journal.PurgeStates(ctx)
	if err != nil {
		return err
	}
	if len(states) != s.knownPurges {
		s.knownPurges = len(states)
		s.emptyCaches()
	}
	if !slices.ContainsFunc(states, func(state journal.PurgeState) bool { return !state.Finished }) {
		return nil
	}
	held, release, err := s.Leases.Try(ctx, lease.Blobs)
	if err != nil {
		return err
	}
	defer release()
	for _, state := range states {
		if !state.Finished {
			err = errors.Join(err, s.finish(held, state.ProjectUID, state.Seq))
		}
	}
	return err
}

// emptyCaches empties the caches that are shared by all projects.
func (s *Service) emptyCaches() {
	s.Copies.ForgetObjects()
	s.cachesMu.Lock()
	defer s.cachesMu.Unlock()
	for _, forget := range s.caches {
		forget()
	}
}

// OnPurge has each function called after a purge on any server, to empty a cache of content.
func (s *Service) OnPurge(forget ...func()) {
	s.cachesMu.Lock()
	defer s.cachesMu.Unlock()
	s.caches = append(s.caches, forget...)
}

// leaveOldHistory has this server stop using it at once. The others notice the
// new epoch by themselves, as this one would.
func (s *Service) leaveOldHistory(ctx context.Context, uid string, mirrors []string) {
	for _, name := range mirrors {
		s.Mirrors.Restart(ctx, uid, name)
	}
	if project, err := s.Journal.Project(ctx, uid); err == nil {
		if snapshot, err := s.Copies.Acquire(ctx, project); err == nil {
			snapshot.Release()
		}
	}
	s.emptyCaches()
}

// finishSoon reports whether it could. If not, FinishPurges does it later.
func (s *Service) finishSoon(ctx context.Context, uid string, seq int64) bool {
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	patience := time.AfterFunc(purgePatience, giveUp)
	held, release, err := s.Leases.Wait(waiting, lease.Blobs)
	patience.Stop()
	if err != nil {
		return false
	}
	defer release()
	if err = s.finish(held, uid, seq); err != nil && ctx.Err() == nil {
		s.Log.Warn("could not finish a purge", "uid", uid, "cause", err)
	}
	return err == nil
}

// finish can be repeated. Its caller holds the lease on blobs.
func (s *Service) finish(ctx context.Context, uid string, seq int64) error {
	record, err := s.findPurge(ctx, uid, seq)
	if errors.Is(err, journal.ErrNotFound) {
		return nil // the project was removed for good meanwhile
	}
	if err != nil || record.Finished {
		return err
	}
	for _, oid := range record.LFS {
		if err := s.LFS.Erase(ctx, uid, oid); err != nil {
			return err
		}
	}
	for _, key := range record.OldPacks {
		if err := s.Blobs.Delete(ctx, key); err != nil {
			return err
		}
	}
	if err := s.Journal.Scrub(ctx); err != nil {
		return err
	}
	return s.Journal.FinishPurge(ctx, uid, seq)
}
