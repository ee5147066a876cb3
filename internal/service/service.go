// Package service is the server without its transports. Every operation
// authorizes its caller, checks its input, and refuses with a *gitshelf.Error.
package service

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/egress"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/store/reserve"
	"github.com/gitshelf/gitshelf/internal/store/witness"
	"github.com/gitshelf/gitshelf/manifest"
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
	// Reserve is the room that is kept for a full disk. It may be nil.
	Reserve *reserve.Reserve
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

// Service is safe for concurrent use.
type Service struct {
	config   Config
	journal  journal.Journal
	copies   *repo.Manager
	witness  *witness.Witness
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
	s.witness = witness.New(filepath.Join(config.ReposDir, witnessFolder), config.Journal)
	var err error
	s.copies, err = repo.Open(repo.Config{
		Dir: config.ReposDir, Journal: config.Journal, Blobs: config.Blobs, Git: config.Git, Log: config.Log,
		CheckpointEvery: config.CheckpointEvery, Leases: s.leases, Witness: s.witness, Budget: config.CopyBytes,
		Reserve: config.Reserve, OnRebuild: s.metrics.rebuilds.Inc, OnEvict: s.metrics.evictions.Inc,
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
	s.background.Go(s.watchForRewinds)
	s.background.Go(s.watchBacking)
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

// explain turns the failures that a retry can mend into refusals.
func explain(err error) error {
	switch {
	case errors.Is(err, git.ErrBusy):
		return refusal.New(gitshelf.ErrUnavailable, "the server is busy: its queue for git processes is full").
			Fix("try again in a few seconds, or start the server with a higher --max-git-processes or --git-queue")
	case errors.Is(err, repo.ErrClosed):
		return refusal.ErrStopping
	}
	return err
}
