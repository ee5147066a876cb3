package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// repo reads its secret at each fetch, so a mended one is used at once.
func repo(slot plan.Slot, secrets plan.Secrets) cache.Repo {
	r := cache.Repo{URL: slot.URL, Fence: secrets.DownloadFence(slot), Credential: func(context.Context) (cache.Credential, error) {
		return secrets.ForClone(slot.Clone, slot.URL)
	}}
	// Configs that share a state folder may have one match with different secrets.
	if source := cmp.Or(slot.Clone.Token, slot.Clone.BasicAuth, slot.Clone.GitHubApp, slot.Clone.SSHKey); source != "" {
		r.Entry = fmt.Sprintf("%s (%s)", slot.Entry, source)
	}
	return r
}

// attachCaches fetches each slot's cache, and holds it until the sandbox's folders are discarded.
func (e *Executor) attachCaches(ctx context.Context, f folder, progress io.Writer) error {
	r, err := f.read()
	if err != nil {
		return err
	}
	p := r.Plan
	slots := make([]attachment, len(p.Slots))
	// A clone is not cut short by another's failure: the next try can use it.
	var fetches errgroup.Group
	for i, slot := range p.Slots {
		fetches.Go(func() error {
			use := cache.Use{
				User: r.UID, Ref: slot.Ref, Branch: p.Branch, Review: p.ReviewSHA, Checkout: mount.NewCheckout(slot.Sparse, p.Env), Progress: progress,
			}
			cached, err := e.cache.Attach(ctx, repo(slot, e.secrets(p)), use)
			slots[i] = attachment{Cache: cached.Dir, StoreEntries: cached.StoreEntries, HasSubmodules: cached.HasSubmodules}
			return inSlot(slot.Name, err)
		})
	}
	if err := fetches.Wait(); err != nil {
		return err
	}
	_, err = f.update(func(r *record) { r.Slots = slots })
	return err
}

func inSlot(name string, err error) error {
	if err == nil {
		return nil
	}
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok && refused.Error() == err.Error() {
		return refusal.New(refused.Code, "slot %s: %s", name, refused.Message).Fix("%s", refused.Fix)
	}
	return fmt.Errorf("slot %s: %w", name, err)
}

// canFetch is false if this process lacks a token that the sandbox was started
// with. An anonymous fetch would mark a good cache as stale.
func (e *Executor) canFetch(r record, slot plan.Slot) bool {
	return !slices.Contains(r.Upkeep.Variables, slot.Clone.Token) || e.Secrets.Getenv(slot.Clone.Token) != ""
}

// refresh lets the cache see what was just pushed. A failure shows as a stale slot.
func (e *Executor) refresh(ctx context.Context, r record, slot plan.Slot) {
	if e.canFetch(r, slot) {
		_ = e.cache.Refresh(ctx, repo(slot, e.secrets(r.Plan)))
	}
}

// keepCaches serves each cache's socket, and fetches it at intervals.
func (e *Executor) keepCaches(ctx context.Context, r record, duties *sync.WaitGroup) {
	for _, slot := range r.Plan.Slots[:len(r.Slots)] {
		if !e.canFetch(r, slot) {
			continue
		}
		kept := repo(slot, e.secrets(r.Plan))
		kept.Interval = r.Upkeep.FetchInterval
		duties.Go(func() {
			for ctx.Err() == nil {
				if err := e.cache.Keep(ctx, kept); err != nil && ctx.Err() == nil {
					e.Log.Warn("a cache could not be served", "sandbox", r.Plan.Name, "slot", slot.Name, "error", err)
				}
				_ = timing.Sleep(ctx, maxRetry)
			}
		})
	}
}

func (r record) reads() bool { return len(r.Plan.Slots)+len(r.Plan.Reads) > 0 }

// serveReads lets the sandbox read its submodules, and the repositories that its workspace lists.
func (e *Executor) serveReads(ctx context.Context, s site, duties *sync.WaitGroup) {
	if !s.record.reads() {
		return
	}
	p := s.record.Plan
	reader := cache.Reader{Branch: p.Branch, Reads: p.Reads, SkipLFS: mount.NewCheckout(nil, p.Env).SkipLFS}
	for _, slot := range p.Slots {
		reader.Slots = append(reader.Slots, cache.ReaderSlot{URL: slot.URL, Ref: slot.Ref})
	}
	for _, entry := range p.Entries() {
		reader.Entries = append(reader.Entries, cache.Entry{Match: entry.Match, Open: func(u repourl.URL) cache.Repo {
			return repo(plan.Slot{URL: u.String(), Entry: entry.Match, Clone: entry.Clone.For(u.Scheme), Fence: p.Entries()}, e.secrets(p))
		}})
	}
	serve, err := e.cache.ListenForReads(filepath.Join(s.box.Mounts.Run, readerSocket), reader)
	if err != nil {
		// The disk may be full, and the sandbox needs its keeper all the more.
		e.Log.Warn("a sandbox can read only its slots", "sandbox", p.Name, "error", err)
		return
	}
	duties.Go(func() { serve(ctx) })
}
