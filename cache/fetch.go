package cache

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/time/rate"

	"github.com/gitshelf/gitshelf/cache/internal/bare"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/git/forge"
)

const (
	// atOnce is how many repositories are fetched at once. Clones have as many
	// permits of their own, so that they hold up no fetch.
	atOnce = 4
	jitter = 0.2
)

// ask is a wish for a fetch that begins after it.
type ask struct {
	progress io.Writer
	// pace, when set, delays a fetch. The asks that pile up meanwhile share it.
	pace *rate.Limiter
}

// fetch clones or fetches, or shares a fetch that began after this call did.
// git's failure is in the record's Last, and the error is any other.
func (h *held) fetch(ctx context.Context, a ask) (record, error) {
	asked, err := h.read()
	if err != nil {
		return asked, err
	}
	repo, err := h.begin(ctx, fetching, a.progress)
	if err != nil {
		return asked, err
	}
	defer filelock.Release(repo.Lock)
	now, err := h.read()
	if err != nil || now.Finished > asked.Started && h.mayShare(now.Last) {
		return now, err
	}
	if a.pace != nil {
		if err := a.pace.Wait(ctx); err != nil {
			return now, err
		}
	}
	// Before the permit, since a wait for one credential must not hold up other repositories.
	remote, failure := h.remote(ctx)
	permit, err := h.takePermit(ctx)
	if err != nil {
		return now, err
	}
	defer filelock.Release(permit)
	return h.fetchNow(ctx, repo, remote, failure)
}

// mayShare holds that another credential's fetch proves nothing of this one.
func (h *held) mayShare(o outcome) bool {
	return o.Entry == h.repo.Entry && (o.Error == "" || o.URL == h.url.String())
}

func (h *held) takePermit(ctx context.Context) (*os.File, error) {
	kind := "clone"
	if h.mount().Present() {
		kind = "fetch"
	}
	var permits []string
	for i := range atOnce {
		permits = append(permits, filepath.Join(h.cache.dir, permitsDir, fmt.Sprintf("%s-%d.lock", kind, i)))
	}
	return filelock.Take(ctx, filelock.Exclusive, permits...)
}

// fetchNow only records a failure that it is given.
func (h *held) fetchNow(ctx context.Context, repo bare.Repo, remote forge.Remote, failure error) (record, error) {
	started, err := h.update(ctx, func(r *record) {
		r.Started++
		if !repo.Present() {
			r.Entry, r.URL = h.repo.Entry, h.url.String()
		}
	})
	if err != nil {
		return started, err
	}
	if failure == nil && repo.Present() {
		failure = repo.Fetch(ctx, remote)
	} else if failure == nil {
		failure = repo.Clone(ctx, remote)
	}
	if ctx.Err() != nil {
		return started, ctx.Err() // whoever waits for it fetches anew
	}
	defer h.changed()
	finished, err := h.update(ctx, func(r *record) { h.finish(r, text(failure)) })
	if err != nil {
		return finished, err
	}
	return finished, repo.SetFreshness(mount.Freshness{FetchedAt: finished.FetchedAt, Error: finished.FetchError})
}

func (h *held) finish(r *record, failure string) {
	r.Finished = r.Started
	r.Last = outcome{Entry: h.repo.Entry, URL: h.url.String(), Error: failure, At: time.Now(), Jitter: 1 + jitter*(2*rand.Float64()-1)}
	switch {
	case failure == "":
		r.Entry, r.URL = r.Last.Entry, r.Last.URL
		r.FetchedAt, r.FetchError, r.ProbeError = r.Last.At, "", ""
		r.Generation++
	case r.Entry == h.repo.Entry: // a stranger's failure does not make it stale
		r.FetchError = failure
	}
}
