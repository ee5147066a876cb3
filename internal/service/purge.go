package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/upkeep/purge"
)

// Purge erases files or blobs from a project's whole history.
//
// The new history is made and stored beside the old, while pushes go on. One
// write then replaces the old, so a crash leaves one or the other. What remains
// is to delete blobs, which any server finishes later if this one cannot.
func (s *Service) Purge(ctx context.Context, call Call, name string, request gitshelf.PurgeRequest) (gitshelf.PurgeReport, error) {
	project, err := s.open(ctx, call, name, auth.ManageProject)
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
	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	request.IdempotencyKey = ""
	job := &purgeJob{Service: s, request: request}
	defer job.close()
	if request.DryRun {
		return job.preview(ctx, project)
	}
	if err := s.checkNoLostPushes(ctx, project); err != nil {
		return gitshelf.PurgeReport{}, err
	}
	event, err := job.commit(ctx, write{call: call, action: auth.ManageProject, project: project, idempotency: idempotent(call, "purge "+project.UID, request)})
	if job.close(); err != nil {
		return gitshelf.PurgeReport{}, err
	}
	s.purges.leaveOldHistory(ctx, project.UID, event.Purge.Mirrors)
	return reportPurge(project, *event.Purge, event.Seq, s.purges.finishSoon(ctx, project.UID, event.Seq)), nil
}

// Purges lists a project's purges, oldest first.
func (s *Service) Purges(ctx context.Context, call Call, name string) (reports []gitshelf.PurgeReport, _ error) {
	project, err := s.open(ctx, call, name, auth.ManageProject)
	if err != nil {
		return nil, err
	}
	states, err := s.journal.PurgeStates(ctx)
	if err != nil {
		return nil, err
	}
	for _, state := range slices.DeleteFunc(states, func(state journal.PurgeState) bool { return state.ProjectUID != project.UID }) {
		events, _, err := s.journal.Events(ctx, project.UID, journal.EventQuery{After: state.Seq - 1, Limit: 1})
		if err != nil || len(events) == 0 {
			return nil, err
		}
		reports = append(reports, reportPurge(project, *events[0].Purge, state.Seq, state.Finished))
	}
	return reports, nil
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
