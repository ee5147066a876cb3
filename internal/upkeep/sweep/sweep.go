// Package sweep removes what nothing refers to, while writes go on. When in
// doubt it keeps.
//
// A pack or a part of a save goes once sweeps have found it unused for a whole grace period. That
// covers an upload whose append is yet to come, and a rebuild that still reads a
// checkpoint that was replaced. An LFS object goes when no pointer in a shelf's
// packs names it and no writer has relied on it for that long; see lfs.Ledger.
// Only blobs of projects that the journal knows are touched.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/store/reserve"
	"github.com/gitshelf/gitshelf/mirror"
)

// Grace is far longer than any push or rebuild.
const Grace = 24 * time.Hour

// Sweeper holds what a sweep needs. The caller lets one run at a time.
type Sweeper struct {
	Journal interface {
		journal.Projects
		journal.AttentionItems
		journal.Upkeep
		journal.Saves
		Ping(context.Context) error
	}
	Blobs   blob.Store
	LFS     lfs.Store
	Vault   mirror.Vault
	Copies  *repo.Manager
	Leases  *lease.Keeper
	Reserve *reserve.Reserve
	Log     *slog.Logger
	Now     func() time.Time
}

// run is one sweep.
type run struct {
	Sweeper
	gitshelf.SweepRequest
	step   func(gitshelf.UpkeepStep)
	report gitshelf.SweepReport
	// done holds the uids that need no more looking at.
	done map[string]bool
}

// Run sweeps once. Trouble with one project is reported, and stops no other's.
func (s Sweeper) Run(ctx context.Context, request gitshelf.SweepRequest, step func(gitshelf.UpkeepStep)) (gitshelf.SweepReport, error) {
	r := &run{Sweeper: s, SweepRequest: request, step: step, report: gitshelf.SweepReport{Projects: []string{}}, done: map[string]bool{}}
	for _, stage := range []func(context.Context) error{r.claimStore, r.removeExpired, r.sweepListed, r.sweepUnsettled, r.abortUploads} {
		if err := stage(ctx); err != nil {
			return r.report, err
		}
	}
	return r.report, nil
}

// carryOn notes a failure, and returns an error only if the sweep cannot go on.
func (r *run) carryOn(ctx context.Context, what string, err error) error {
	if err == nil {
		return nil
	}
	if down := errors.Join(ctx.Err(), r.Journal.Ping(ctx)); down != nil {
		return errors.Join(err, down)
	}
	r.Log.Warn("could not sweep", "what", what, "cause", err)
	r.report.Failures = append(r.report.Failures, what)
	return nil
}

// holdingBlobs keeps out backups, verifications and purges for as long as work runs.
func (r *run) holdingBlobs(ctx context.Context, work func(context.Context) error) error {
	held, release, err := r.Leases.Wait(ctx, lease.Blobs)
	if err != nil {
		return err
	}
	defer release()
	return work(held)
}

// sweepListed reads one listing, so a project without blobs costs nothing. Both
// stores list a folder's blobs together; one that did not would only cost time.
func (r *run) sweepListed(ctx context.Context) error {
	r.step(gitshelf.UpkeepStep{Doing: "listing the blobs"})
	var group []blob.Info
	flush := func() error {
		if len(group) == 0 {
			return nil
		}
		defer func() { group = nil }()
		return r.sweepProject(ctx, blob.ProjectOf(group[0].Key), group)
	}
	for info, err := range r.Blobs.List(ctx, blob.Projects) {
		if err == nil && len(group) > 0 && blob.ProjectOf(info.Key) != blob.ProjectOf(group[0].Key) {
			err = flush()
		}
		if err != nil {
			return err
		}
		group = append(group, info)
	}
	return flush()
}

// sweepUnsettled tidies the rows of projects that have no blob.
func (r *run) sweepUnsettled(ctx context.Context) error {
	uids, err := r.Journal.UnsettledProjects(ctx)
	for i := 0; err == nil && i < len(uids); i++ {
		err = r.sweepProject(ctx, uids[i], nil)
	}
	return err
}

func (r *run) listProject(ctx context.Context, uid string) (blobs []blob.Info, _ error) {
	for info, err := range r.Blobs.List(ctx, blob.ProjectPrefix(uid)) {
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, info)
	}
	return blobs, nil
}

func (r *run) abortUploads(ctx context.Context) error {
	store, ok := r.Blobs.(blob.Multipart)
	if !ok {
		return nil
	}
	uploads, err := store.Unfinished(ctx)
	for _, upload := range uploads {
		if strings.HasPrefix(upload.Key, blob.Projects) && r.isPast(upload.Began, Grace) {
			err = errors.Join(err, r.abort(ctx, store, upload))
		}
	}
	return r.carryOn(ctx, "unfinished uploads", err)
}

func (r *run) abort(ctx context.Context, store blob.Multipart, upload blob.Upload) error {
	_, err := r.Journal.Project(ctx, blob.ProjectOf(upload.Key))
	if errors.Is(err, journal.ErrNotFound) {
		return nil
	}
	if err == nil && !r.DryRun {
		err = store.Abort(ctx, upload)
	}
	if err != nil {
		return fmt.Errorf("abort an upload: %w", err)
	}
	r.report.Uploads++
	return nil
}

func (r *run) isPast(since time.Time, wait time.Duration) bool { return r.Now().Sub(since) > wait }

func (r *run) delete(ctx context.Context, info blob.Info, count *gitshelf.BlobCount) error {
	if !r.DryRun {
		if err := r.Blobs.Delete(ctx, info.Key); err != nil {
			return err
		}
	}
	add(count, info.Size)
	return nil
}

func add(count *gitshelf.BlobCount, size int64) {
	count.Count, count.Bytes = count.Count+1, count.Bytes+size
}
