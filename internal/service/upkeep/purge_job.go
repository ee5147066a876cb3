package upkeep

import (
	"context"
	"errors"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/upkeep/purge"
)

// purgeJob is one call's work.
type purgeJob struct {
	*Service
	request gitshelf.PurgeRequest

	// These are set once it has begun. The snapshot keeps the copy on disk.
	rewrite  *purge.Rewrite
	snapshot *repo.Snapshot
	// packs are in the blob store, and in the journal too once stored is set.
	packs  []journal.Pack
	stored bool
}

func (j *purgeJob) close() {
	if j.rewrite == nil {
		return
	}
	j.rewrite.Close()
	j.snapshot.Release()
	for _, pack := range j.packs {
		if !j.stored {
			j.Copies.DeleteBlobs(pack.BlobKey)
		}
	}
	j.rewrite, j.packs = nil, nil
}

func (j *purgeJob) begin(ctx context.Context, project journal.Project) (err error) {
	j.close()
	if j.snapshot, err = j.Copies.Acquire(ctx, project); err != nil {
		return repo.Explain(err)
	}
	config := purge.Config{Project: project, Request: j.request, Git: j.Git, LFS: j.LFS, Scratch: j.Copies.Scratch}
	j.rewrite = purge.New(config, j.snapshot)
	return j.snapshot.Diagnose(j.rewrite.CatchUp(ctx, j.snapshot))
}

func (j *purgeJob) preview(ctx context.Context, call access.Call, project journal.Project) (gitshelf.PurgeReport, error) {
	if err := j.begin(ctx, project); err != nil {
		return gitshelf.PurgeReport{}, err
	}
	summary, _, err := j.summary(ctx)
	if err != nil {
		return gitshelf.PurgeReport{}, err
	}
	blobs := j.rewrite.Record().Blobs
	j.close() // other shelves' copies are opened next
	return j.withHolders(ctx, call, project, reportPurge(project, summary, 0, false), blobs), nil
}

func (j *purgeJob) summary(ctx context.Context) (gitshelf.Purge, []journal.Mirror, error) {
	summary := j.rewrite.Summary()
	mirrors, err := j.Journal.Mirrors(ctx, j.rewrite.Project.UID)
	for _, mirror := range mirrors {
		summary.Mirrors, summary.RewriteMirrors = append(summary.Mirrors, mirror.Name), j.request.RewriteMirrors
	}
	return summary, mirrors, err
}

// upload stores what the new history has gained.
func (j *purgeJob) upload(ctx context.Context) error {
	if copies := j.rewrite.Summary().Copies; len(copies) > 0 && j.request.Copies == "" {
		return refusal.New(gitshelf.ErrConflict, "other files have the same content: %s", policy.ListPaths(copies)).Paths(copies...).
			Fix("add --copies erase if they are copies of the leak, or --copies keep if they are innocent")
	}
	pack, err := j.rewrite.Pack(ctx)
	if err != nil || pack == nil {
		return repo.Explain(err)
	}
	uploaded, err := j.Copies.Upload(ctx, j.rewrite.Project.UID, pack)
	if err == nil {
		j.packs = append(j.packs, uploaded)
	}
	return err
}

// commit does the long part before it takes the project's lock.
func (j *purgeJob) commit(ctx context.Context, w write.Request) (gitshelf.Event, error) {
	events, err := j.Writes.EarlierResult(ctx, w.Key)
	if err == nil && events == nil {
		if err = j.begin(ctx, w.Project); err == nil {
			err = j.upload(ctx)
		}
	}
	if err == nil && events == nil {
		w.Decide = func(a *write.Attempt) error { return j.decide(ctx, a) }
		events, err = j.Writes.Commit(ctx, w)
	}
	if err != nil {
		return gitshelf.Event{}, err
	}
	return events[0], nil
}

func (j *purgeJob) decide(ctx context.Context, a *write.Attempt) error {
	if err := j.catchUp(ctx, a); err != nil {
		return err
	}
	summary, mirrors, err := j.summary(ctx)
	if err != nil {
		return err
	}
	record := j.rewrite.Record()
	if record.OldPacks, err = j.otherPacks(ctx, a.Project.UID); err != nil {
		return err
	}
	for _, mirror := range mirrors {
		if j.request.RewriteMirrors {
			mirror.RewriteThrough = a.NextSeq()
			a.Mirrors = append(a.Mirrors, mirror.MirrorSettings)
		}
	}
	a.Project.Epoch++
	a.Project.Inherited.Version = "" // The purge may have taken files out of the organisation's folder.
	a.Purge, a.Packs, a.Refs, a.RenamedCommits = &record, j.packs, j.rewrite.Refs(), j.rewrite.RenamedCommits()
	a.Emit(gitshelf.Event{Type: gitshelf.EventProjectPurged, Purge: &summary})
	a.OnEnd(func(stored bool) { j.stored = j.stored || stored })
	return nil
}

// catchUp brings the new history level with the attempt's row.
func (j *purgeJob) catchUp(ctx context.Context, a *write.Attempt) error {
	if j.rewrite != nil && j.rewrite.Project.Epoch != a.Project.Epoch {
		j.close() // another purge came first, and the copy that this one holds must go
	}
	if err := a.TakeSnapshot(ctx); err != nil {
		return err
	}
	snapshot := a.Snapshot
	err := purge.ErrOutdated
	if j.rewrite != nil {
		if err := a.RequireFollows(ctx, j.snapshot); err != nil {
			return err
		}
		err = j.rewrite.CatchUp(ctx, snapshot)
	}
	if errors.Is(err, purge.ErrOutdated) {
		if err = j.begin(ctx, a.Project); err == nil && j.snapshot.Seq() != snapshot.Seq() {
			return journal.ErrMoved
		}
	}
	if err != nil {
		return err
	}
	return j.upload(ctx)
}

// otherPacks lists the blob store's, which also has some that no row names:
// those that a checkpoint replaced, and those of pushes that were cut short.
// A push that is under way now is refused, and so needs its pack no more.
func (j *purgeJob) otherPacks(ctx context.Context, uid string) (keys []string, _ error) {
	for found, err := range j.Blobs.List(ctx, blob.PacksPrefix(uid)) {
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(j.packs, func(pack journal.Pack) bool { return pack.BlobKey == found.Key }) {
			keys = append(keys, found.Key)
		}
	}
	return keys, nil
}
