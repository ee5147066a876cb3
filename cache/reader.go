package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/gitshelf/gitshelf/cache/internal/bare"
	"github.com/gitshelf/gitshelf/cache/internal/socket"
	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

const (
	// A package manager asks for each of many repositories a few times, and several at once.
	readsAtOnce = 32
	readBurst   = 100
	readPeriod  = 200 * time.Millisecond
)

// Reader says what one sandbox may read without mounting it: the repositories
// under Reads, and the submodules of its slots that an entry covers.
type Reader struct {
	Namespace string
	Slots     []ReaderSlot
	// Branch is the run's. The agent writes it, so its submodules do not count.
	Branch string
	// Reads are prefixes of URLs.
	Reads   []string
	Entries []Entry
	// SkipLFS is that of the sandbox's checkouts.
	SkipLFS bool
}

// ReaderSlot is a slot's repository, and what its branch is cut from.
type ReaderSlot struct {
	URL string `json:"url"`
	Ref string `json:"ref,omitempty"`
}

// Entry is one of git.credentials.
type Entry struct {
	Match string
	// Open returns a repository with the entry's credential for the URL's scheme.
	Open func(repourl.URL) Repo
}

// ListenForReads replaces the socket at path. The function that it returns answers
// a [mount.Reader] until ctx ends. Whoever reaches the socket speaks for the sandbox.
func (c *Cache) ListenForReads(path string, reader Reader) (serve func(context.Context), _ error) {
	listener, err := socket.ListenAt(path)
	r := &reading{
		Reader: reader, cache: c, known: map[revision]submodulesAt{}, places: semaphore.NewWeighted(readsAtOnce),
		fetches: rate.NewLimiter(rate.Every(readPeriod), readBurst), objects: rate.NewLimiter(rate.Every(objectPeriod), objectBurst),
	}
	return func(ctx context.Context) { listener.Serve(ctx, r.answer) }, err
}

type reading struct {
	Reader
	cache            *Cache
	places           *semaphore.Weighted
	fetches, objects *rate.Limiter

	mu    sync.Mutex
	known map[revision]submodulesAt
}

func (r *reading) answer(ctx context.Context, request mount.Request) (answer socket.Answer, _ error) {
	switch request.Verb {
	case mount.ListSubmodules:
		return r.list(ctx, answer)
	case mount.Read:
		return r.readInTurn(ctx, request)
	}
	return answer, errors.New(`the only requests are {"verb":"submodules"} and {"verb":"read","url":URL}`)
}

// list adds the submodules to an answer.
func (r *reading) list(ctx context.Context, answer socket.Answer) (socket.Answer, error) {
	all, err := r.submodules(ctx)
	for _, s := range all {
		answer.Submodules = append(answer.Submodules, s.url.String())
	}
	return answer, err
}

// readInTurn holds a place until all of the answer is sent.
func (r *reading) readInTurn(ctx context.Context, request mount.Request) (socket.Answer, error) {
	if err := r.places.Acquire(ctx, 1); err != nil {
		return socket.Answer{}, err
	}
	answer, err := r.read(ctx, request)
	then := answer.Then
	answer.Then = func(requests io.Reader, answers io.Writer) {
		defer r.places.Release(1)
		if then != nil {
			then(requests, answers)
		}
	}
	return answer, err
}

func (r *reading) read(ctx context.Context, request mount.Request) (answer socket.Answer, _ error) {
	source, pins, err := r.admit(ctx, request.URL)
	if err != nil || source == nil {
		answer.Unlisted = err == nil
		return answer, err
	}
	repo, err := r.open(ctx, *source)
	if err != nil {
		return answer, err
	}
	h, err := r.cache.hold(ctx, repo)
	if err != nil {
		return answer, err
	}
	if request.Object != nil {
		defer h.release()
		return r.readObject(ctx, h, *request.Object)
	}
	if answer.Stale, err = r.refresh(ctx, h, pins); err != nil {
		h.release()
		return answer, err
	}
	// git may go on to this repository's own submodules. If they cannot be listed, it says that it cannot read them.
	answer, _ = r.list(ctx, answer)
	answer.Then = func(requests io.Reader, answers io.Writer) {
		defer h.release()
		fetchChange := func(ref string) {
			if r.fetches.Wait(ctx) == nil {
				_ = h.fetchChange(ctx, ref) // git says that the ref is missing.
			}
		}
		// A failure is the client's to report, and most often its own hanging up.
		_ = h.mount().UploadPack(ctx, mount.Fetcher{Requests: requests, Answers: answers, WantsChange: fetchChange})
	}
	return answer, nil
}

// admit returns nil for a repository that may not be read. For a submodule it also returns the commits that are pinned.
func (r *reading) admit(ctx context.Context, address string) (found *source, pins []string, _ error) {
	asked, unfit := repourl.Parse(address)
	if unfit != nil || asked.Scheme == repourl.Local {
		return nil, nil, nil
	}
	all, err := r.submodules(ctx)
	for _, s := range all {
		if s.url.Identity() == asked.Identity() {
			found, pins = cmp.Or(found, &s.source), append(pins, s.commit)
		}
	}
	if slices.ContainsFunc(r.Reads, func(match string) bool { return matches(match, asked) }) {
		return cmp.Or(found, &source{url: asked, entry: r.entryFor(asked)}), pins, nil
	}
	return found, pins, err
}

// refresh returns git's error if the copy will do as it is.
func (r *reading) refresh(ctx context.Context, h *held, pins []string) (stale string, _ error) {
	fetched, err := h.fetch(ctx, ask{pace: r.fetches})
	if err == nil {
		err = h.admit(fetched)
	}
	if err == nil {
		_, err = h.update(ctx, func(r *record) { r.AttachedAt, r.ReadAt = time.Now(), time.Now() })
	}
	if err != nil || fetched.Last.Error != "" {
		return fetched.Last.Error, err
	}
	// No keeper maintains this copy. What it still lacks, the sandbox's git will name.
	for _, pin := range pins {
		err = errors.Join(err, h.fetchCommit(ctx, pin), h.fetchLarge(ctx, mount.Wanted{Ref: pin, Checkout: mount.Checkout{SkipLFS: r.SkipLFS}}, nil))
	}
	r.forget(h.key)
	if err = errors.Join(err, h.consolidate(ctx)); err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "maintain a cached repository", "key", h.key, "error", err)
	}
	return "", nil
}

func (r *reading) readObject(ctx context.Context, h *held, object lfspointer.Pointer) (answer socket.Answer, _ error) {
	// As with history, only the entry that fills a copy is given what it holds.
	if record, err := h.read(); err != nil || !h.mount().Present() || record.Entry != h.repo.Entry {
		if _, err := r.refresh(ctx, h, nil); err != nil {
			return answer, err
		}
	}
	if !(bare.Repo{Mount: h.mount()}).Has(object) {
		if err := r.objects.Wait(ctx); err != nil {
			return answer, err
		}
		if err := h.checkPointer(ctx, object); err != nil {
			return answer, err
		}
		if err := h.download(ctx, nil, func() []lfspointer.Pointer { return []lfspointer.Pointer{object} }, nil); err != nil {
			return answer, err
		}
	}
	file, err := os.Open(h.mount().ObjectPath(object))
	if err != nil {
		return answer, fmt.Errorf("the LFS server of %s sent no object %s", h.url, object.OID)
	}
	answer.Then = func(_ io.Reader, answers io.Writer) {
		_, _ = io.Copy(answers, file) // git-lfs checks what it got.
		_ = file.Close()
	}
	return answer, nil
}
