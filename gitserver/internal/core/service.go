// Package core is the server without its transports. Every operation
// authorizes its caller, checks its input, and refuses with a *gitshelf.Error.
package core

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/auth"
	"github.com/gitshelf/gitshelf/gitserver/internal/copies"
	"github.com/gitshelf/gitshelf/gitserver/internal/lease"
	"github.com/gitshelf/gitshelf/gitserver/internal/lfs"
	"github.com/gitshelf/gitshelf/gitserver/internal/limits"
	"github.com/gitshelf/gitshelf/gitserver/internal/manifest"
	"github.com/gitshelf/gitshelf/gitserver/internal/push"
	"github.com/gitshelf/gitshelf/internal/blob"
	"github.com/gitshelf/gitshelf/internal/egress"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/journal"
	"github.com/gitshelf/gitshelf/internal/refusal"
	"github.com/gitshelf/gitshelf/mirror"
)

// defaultCheckpointEvery keeps a rebuild to a few hundred small packs.
const defaultCheckpointEvery = 500

// Config is what a Service needs.
type Config struct {
	Journal   journal.Journal
	Blobs     blob.Store
	Authority *auth.Authority
	Git       *git.Runner
	Vault     mirror.Vault
	// Egress makes the connections of mirrors and webhooks.
	Egress   egress.Guard
	ReposDir string
	// PublicURL is the base of clone URLs, or "" if there is none.
	PublicURL string
	// SSHURL is the base of SSH URLs, such as ssh://git@host:2222, or "".
	SSHURL string
	Limits limits.Limits
	// ConflictGrace is how long a conflict stays pending.
	ConflictGrace time.Duration
	// RetryDelay is the first wait of a mirror or webhook that failed.
	RetryDelay time.Duration
	// OutageGrace is how long a mirror or webhook may be down before a person is asked.
	OutageGrace time.Duration
	// CheckpointEvery is the number of events between checkpoints; zero picks one.
	CheckpointEvery int64
	// CopyBytes is the disk budget of the bare copies.
	CopyBytes int64
	// Quota is what a project may store unless it has its own. Zero is no limit.
	Quota int64
	// SweepEvery is the time between sweeps of what nothing refers to.
	SweepEvery time.Duration
	Log        *slog.Logger
	Metrics    prometheus.Registerer
	// Now is time.Now when nil.
	Now func() time.Time
}

// Call is who asks.
type Call struct {
	auth.Caller
	IdempotencyKey string
}

// Service is safe for concurrent use.
type Service struct {
	config   Config
	journal  journal.Journal
	copies   *copies.Manager
	receiver *push.Receiver
	lanes    lanes
	leases   *lease.Keeper
	metrics  *metrics
	mirrors  *mirrorWork
	webhooks *webhookWork
	upkeep   *upkeep
	purges   *purges
	indexes  *searchIndexes

	// ctx ends when the service closes.
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// New opens the bare copies and starts the background work.
func New(ctx context.Context, config Config) (*Service, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.CheckpointEvery == 0 {
		config.CheckpointEvery = defaultCheckpointEvery
	}
	s := &Service{config: config, journal: config.Journal, leases: lease.NewKeeper(config.Journal), metrics: newMetrics(config.Metrics)}
	var err error
	s.copies, err = copies.Open(copies.Config{
		Dir: config.ReposDir, Journal: config.Journal, Blobs: config.Blobs, Git: config.Git, Log: config.Log,
		CheckpointEvery: config.CheckpointEvery, Leases: s.leases, Budget: config.CopyBytes,
		OnRebuild: s.metrics.rebuilds.Inc, OnEvict: s.metrics.evictions.Inc,
	})
	if err != nil {
		return nil, err
	}
	measureCopies(config.Metrics, s.copies)
	s.receiver = &push.Receiver{
		Journal: config.Journal, Copies: s.copies, LFS: lfs.Store{Blobs: config.Blobs}, Git: config.Git,
		Limits: config.Limits, ConflictGrace: config.ConflictGrace, OnMerge: s.metrics.countMerge,
	}
	s.receiver.Manifests.Store(manifest.NewBuilder())
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.lanes.peers = openPeers(config.Journal)
	// Each may write at once, and so wake the other.
	s.mirrors, s.webhooks = newMirrorWork(s), newWebhookWork(s)
	s.upkeep, s.purges, s.indexes = newUpkeep(s), newPurges(s), newSearchIndexes()
	s.mirrors.start()
	s.webhooks.start()
	s.joinPeers()
	s.background.Go(s.openDueAttention)
	s.background.Go(func() { s.copies.Tend(s.ctx) })
	s.background.Go(s.upkeep.run)
	s.background.Go(s.purges.run)
	return s, nil
}

// Close ends watches and open files, and waits for the operations under way.
func (s *Service) Close() error {
	s.stop()
	s.background.Wait()
	s.mirrors.close()
	s.webhooks.close()
	return errors.Join(s.copies.Close(), s.lanes.peers.close())
}

// now is in the form that survives storage unchanged.
func (s *Service) now() time.Time { return s.config.Now().UTC().Truncate(time.Millisecond) }

// whileOpen returns a context that also ends when the service closes.
func (s *Service) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(s.ctx, cancel)
	return ctx, func() { detach(); cancel() }
}

func (s *Service) permit(ctx context.Context, call Call, action auth.Action, target auth.Target) error {
	return s.config.Authority.Permit(ctx, call.Caller, action, target)
}

// stillPermitted refuses a caller who has lost the credential or the
// membership that an operation began with.
func (s *Service) stillPermitted(ctx context.Context, call Call, action auth.Action, project journal.Project) error {
	if err := s.config.Authority.Recheck(ctx, call.Caller); err != nil {
		return err
	}
	return s.permit(ctx, call, action, auth.Target{Name: project.Name, UID: project.UID})
}

// open finds a live project for a caller who may take the action on it.
func (s *Service) open(ctx context.Context, call Call, name string, action auth.Action) (journal.Project, error) {
	name = strings.ToLower(name)
	project, err := journal.Project{}, journal.ErrNotFound
	invalid := checkProjectName(name)
	if invalid == nil {
		project, err = s.journal.LiveProject(ctx, name)
	}
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return project, err
	}
	// Before saying that it is missing, which not every caller may learn.
	if denied := s.permit(ctx, call, action, auth.Target{Name: name, UID: project.UID}); denied != nil {
		return journal.Project{}, denied
	}
	switch {
	case invalid != nil:
		return project, refusal.New(gitshelf.ErrNotFound, "there is no project %.150q", name).Fix("name it as org/name; gitshelf project list shows them")
	case err != nil:
		return project, errNoProject(name)
	}
	return project, nil
}

func errNoProject(name string) error {
	return refusal.New(gitshelf.ErrNotFound, "there is no project %s", name).
		Fix("check the name with gitshelf project list, or make it: gitshelf project create %s", name)
}

// Authorize refuses a caller who may not take the action on the project, so
// that a transport need not read a request that it will refuse.
func (s *Service) Authorize(ctx context.Context, call Call, name string, action auth.Action) error {
	_, err := s.open(ctx, call, name, action)
	return err
}

// explain turns the failures that a retry can mend into refusals.
func explain(err error) error {
	switch {
	case errors.Is(err, git.ErrBusy):
		return refusal.New(gitshelf.ErrUnavailable, "the server is busy: its queue for git processes is full").
			Fix("try again in a few seconds, or start the server with a higher --max-git-processes or --git-queue")
	case errors.Is(err, copies.ErrClosed):
		return refusal.ErrStopping
	}
	return err
}

// Page selects part of a list.
type Page struct {
	After string
	// Limit is a default when zero.
	Limit int
}

const maxPageLimit = 1000

func pageLimit(limit, fallback int) (int, error) {
	switch {
	case limit < 0:
		return 0, refusal.New(gitshelf.ErrInvalid, "limit is negative").Fix("give a limit from 1 to %d, or leave it out", maxPageLimit)
	case limit == 0:
		return fallback, nil
	}
	return min(limit, maxPageLimit), nil
}

// listPage reads one row more than the page holds, to learn whether it is the last.
func listPage[Row, Item any](page Page, read func(limit int) ([]Row, error), view func(Row) (item Item, cursor string)) ([]Item, string, error) {
	limit, err := pageLimit(page.Limit, maxPageLimit)
	if err != nil {
		return nil, "", err
	}
	rows, err := read(limit + 1)
	if err != nil {
		return nil, "", err
	}
	items, next := make([]Item, min(len(rows), limit)), ""
	for i := range items {
		items[i], next = view(rows[i])
	}
	if len(rows) <= limit {
		next = ""
	}
	return items, next, nil
}
