// Package service is the server without its transports. It only wires up its
// subpackages, each of which has the operations of one topic. Every operation
// authorizes its caller (package access), checks its input, stores its change
// through the write engine (package write), and refuses with a *gitshelf.Error.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/egress"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/attention"
	"github.com/gitshelf/gitshelf/internal/service/demands"
	"github.com/gitshelf/gitshelf/internal/service/events"
	"github.com/gitshelf/gitshelf/internal/service/largefiles"
	"github.com/gitshelf/gitshelf/internal/service/lessons"
	"github.com/gitshelf/gitshelf/internal/service/mirrors"
	"github.com/gitshelf/gitshelf/internal/service/orgrules"
	"github.com/gitshelf/gitshelf/internal/service/people"
	"github.com/gitshelf/gitshelf/internal/service/projects"
	"github.com/gitshelf/gitshelf/internal/service/pushes"
	"github.com/gitshelf/gitshelf/internal/service/reads"
	"github.com/gitshelf/gitshelf/internal/service/receipts"
	"github.com/gitshelf/gitshelf/internal/service/saves"
	"github.com/gitshelf/gitshelf/internal/service/searches"
	"github.com/gitshelf/gitshelf/internal/service/upkeep"
	"github.com/gitshelf/gitshelf/internal/service/webhooks"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/store/quota"
	"github.com/gitshelf/gitshelf/internal/store/reserve"
	"github.com/gitshelf/gitshelf/internal/store/tally"
	"github.com/gitshelf/gitshelf/internal/store/witness"
	"github.com/gitshelf/gitshelf/internal/upkeep/sweep"
	"github.com/gitshelf/gitshelf/internal/upkeep/verify"
	"github.com/gitshelf/gitshelf/mirror"
	"github.com/gitshelf/gitshelf/mirror/engine"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

const (
	// defaultCheckpointEvery keeps a rebuild to a few hundred small packs.
	defaultCheckpointEvery = 500
	// mirrorStepBytes is well below the 2 GB at which GitHub refuses a push.
	mirrorStepBytes = 500 << 20
	// witnessFolder is beside the bare copies.
	witnessFolder = "seen"
)

// Config is what a Service needs.
type Config struct {
	Journal   journal.Journal
	Blobs     blob.Store
	Authority *auth.Authority
	Git       *git.Runner
	Vault     mirror.Vault
	// Egress makes the connections of mirrors and webhooks.
	Egress egress.Guard
	// MirrorPace is by host the least time between pushes to one repository.
	MirrorPace map[string]time.Duration
	ReposDir   string
	// Reserve is the room that is kept for a full disk. It may be nil.
	Reserve *reserve.Reserve
	// PublicURL is the base of clone URLs, or "" if there is none.
	PublicURL string
	// SignInURL is the page of the cockpit that takes a one-time link.
	SignInURL string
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
	// KeepSaves is how long the work that a sandbox saved is kept.
	KeepSaves time.Duration
	// SweepEvery is the time between sweeps of what nothing refers to.
	SweepEvery time.Duration
	Log        *slog.Logger
	Metrics    prometheus.Registerer
	// Now is time.Now when nil.
	Now func() time.Time
}

// Service holds the operations. It is safe for concurrent use.
type Service struct {
	Access     *access.Checker
	Attention  *attention.Service
	Demands    *demands.Service
	Events     *events.Service
	LargeFiles *largefiles.Service
	Lessons    *lessons.Service
	Mirrors    *mirrors.Service
	OrgRules   *orgrules.Service
	People     *people.Service
	Projects   *projects.Service
	Pushes     *pushes.Service
	Reads      *reads.Service
	Receipts   *receipts.Service
	Saves      *saves.Service
	Searches   *searches.Service
	Upkeep     *upkeep.Service
	Webhooks   *webhooks.Service

	copies     *repo.Manager
	writes     *write.Engine
	leases     *lease.Keeper
	uses       *tally.Counter
	stop       context.CancelFunc
	background sync.WaitGroup
}

// New opens the bare copies and starts the background work.
func New(ctx context.Context, c Config) (*Service, error) {
	clock := c.Now
	if clock == nil {
		clock = time.Now
	}
	// Times are in the form that survives storage unchanged.
	c.Now = func() time.Time { return clock().UTC().Truncate(time.Millisecond) }

	leases := lease.NewKeeper(c.Journal)
	copies, err := openCopies(c, leases)
	if err != nil {
		return nil, err
	}
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Service{copies: copies, leases: leases, stop: stop}
	s.wire(lifetime, c, leases)

	s.Mirrors.Engine.Start(lifetime)
	s.Webhooks.Start()
	s.OrgRules.Start()
	for _, run := range []func(context.Context){
		s.writes.Run, s.copies.Tend, s.Attention.OpenWhenDue, s.Demands.WatchBacking, s.Upkeep.SweepWhenDue, s.Upkeep.FinishPurges,
		s.Saves.ExpireWhenDue, s.uses.Run,
	} {
		s.background.Go(func() { run(lifetime) })
	}
	return s, nil
}

// Engines is for package sandboxes, which is wired apart since it needs an executor.
func (s *Service) Engines() (*write.Engine, *lease.Keeper) { return s.writes, s.leases }

// Close ends watches and open files, and waits for the operations under way.
func (s *Service) Close() error {
	s.stop()
	s.background.Wait()
	s.OrgRules.Close()
	s.Mirrors.Engine.Close()
	s.Webhooks.Close()
	return errors.Join(s.copies.Close(), s.writes.Close())
}

// wire makes the parts, each after those that it uses.
func (s *Service) wire(lifetime context.Context, c Config, leases *lease.Keeper) {
	db := c.Journal
	meter := quota.Meter{Journal: db, Default: c.Quota, Reserve: c.Reserve, Shrink: s.copies.Shrink}
	objects := lfs.Store{Blobs: c.Blobs, Ledger: &lfs.Ledger{Journal: db, Meter: meter, Now: c.Now}}
	receiver := &push.Receiver{
		Journal: db, Copies: s.copies, LFS: objects, Quota: meter, Git: c.Git, Limits: c.Limits, ConflictGrace: c.ConflictGrace,
		Merges: c.counter("gitshelf_merges_total", "Merges, by whether they ran in process or in git.", "by"),
	}
	receiver.ForgetManifests()

	s.Access = &access.Checker{Journal: db, Authority: c.Authority, Copies: s.copies}
	s.writes = write.New(write.Config{
		Journal: db, Access: s.Access, Copies: s.copies, Witness: s.copies.Witness, Quota: meter,
		Metrics: c.Metrics, Log: c.Log, Now: c.Now,
	})
	catalogs := catalog.NewCache()
	s.uses = &tally.Counter{Journal: db, Now: c.Now, Log: c.Log}
	s.Pushes = &pushes.Service{
		Journal: db, Access: s.Access, Writes: s.writes, Copies: s.copies, Receiver: receiver, Catalogs: catalogs,
		RefUpdates: c.counter("gitshelf_ref_updates_total", "Pushed refs, by ok or the code of the refusal.", "result"),
	}
	s.Reads = &reads.Service{
		Journal: db, Access: s.Access, Copies: s.copies, LFS: objects, Git: c.Git, Reserve: c.Reserve, Lifetime: lifetime,
		Catalogs: catalogs, Uses: s.uses,
	}
	s.LargeFiles = &largefiles.Service{
		Journal: db, Access: s.Access, LFS: objects, Pasts: &receiver.Pasts, MaxBytes: c.Limits.LFSObjectBytes,
	}
	s.Events = &events.Service{Journal: db, Access: s.Access, Writes: s.writes, Now: c.Now, Lifetime: lifetime}
	s.Lessons = &lessons.Service{Journal: db, Access: s.Access, Pushes: s.Pushes, Events: s.Events, Catalogs: catalogs, Uses: s.uses, Now: c.Now}
	s.OrgRules = orgrules.New(lifetime, orgrules.Config{
		Journal: db, Access: s.Access, Writes: s.writes, Pushes: s.Pushes, Copies: s.copies, LFS: objects, Pasts: &receiver.Pasts,
		Leases: leases, Log: c.Log, Now: c.Now,
	})
	s.Projects = &projects.Service{
		Journal: db, Access: s.Access, Writes: s.writes, Copies: s.copies, Receiver: receiver, Quota: meter,
		Created: s.OrgRules.Welcome, PublicURL: c.PublicURL, SSHURL: c.SSHURL, Now: c.Now, Log: c.Log,
	}
	s.Searches = searches.New(searches.Config{Journal: db, Projects: s.Projects, Reads: s.Reads, Log: c.Log})
	s.Attention = &attention.Service{
		Journal: db, Access: s.Access, Writes: s.writes, Pushes: s.Pushes, Receiver: receiver, Now: c.Now, Log: c.Log,
	}
	s.Saves = &saves.Service{
		Journal: db, Access: s.Access, Writes: s.writes, Authority: c.Authority, Blobs: c.Blobs, Quota: meter,
		Keep: cmp.Or(c.KeepSaves, saves.DefaultKeep), Now: c.Now, Log: c.Log,
	}
	s.Demands = &demands.Service{
		Journal: db, Access: s.Access, Writes: s.writes, Authority: c.Authority, Events: s.Events, Pushes: s.Pushes,
		Saves: s.Saves, Now: c.Now, Log: c.Log,
	}
	s.People = &people.Service{
		Journal: db, Access: s.Access, Writes: s.writes, Authority: c.Authority, Demands: s.Demands,
		SignInURL: c.SignInURL, Now: c.Now,
	}
	s.Receipts = &receipts.Service{Journal: db, Leases: leases, Now: c.Now}
	s.Mirrors = &mirrors.Service{Journal: db, Access: s.Access, Writes: s.writes, Copies: s.copies, Now: c.Now}
	s.Mirrors.Engine = engine.New(engine.Config{
		Journal: db, Copies: s.copies, Leases: leases, LFS: objects, Git: c.Git, Vault: c.Vault,
		Dialer:     remote.Dialer{Guard: c.Egress, Stall: c.Limits.Stall, Scratch: s.copies.Scratch, Tokens: githubapp.NewTokens(), Pauses: remote.NewPauses()},
		Pace:       c.MirrorPace,
		StepBytes:  min(c.Limits.PushBytes, mirrorStepBytes),
		RetryDelay: c.RetryDelay, OutageGrace: c.OutageGrace, Alert: s.Mirrors.Alert, Log: c.Log, Now: c.Now,
	})
	if c.Metrics != nil {
		c.Metrics.MustRegister(s.Mirrors.Engine)
	}
	s.Webhooks = webhooks.New(webhooks.Config{
		Journal: db, Access: s.Access, Writes: s.writes, Leases: leases, Vault: c.Vault, Egress: c.Egress,
		RetryDelay: c.RetryDelay, OutageGrace: c.OutageGrace, Metrics: c.Metrics, Log: c.Log, Now: c.Now, Lifetime: lifetime,
	})
	s.writes.Subscribe(s.Mirrors.Engine, s.Webhooks, s.OrgRules)
	s.Upkeep = &upkeep.Service{
		Journal: db, Access: s.Access, Writes: s.writes, Copies: s.copies, Blobs: c.Blobs, LFS: objects, Git: c.Git,
		Leases: leases, Mirrors: s.Mirrors.Engine, OrgRules: s.OrgRules, SweepEvery: c.SweepEvery, Now: c.Now, Log: c.Log, Lifetime: lifetime,
		Verifier: verify.Verifier{Journal: db, Blobs: c.Blobs, Git: c.Git, Scratch: s.copies.Scratch},
		Sweeper: sweep.Sweeper{
			Journal: db, Blobs: c.Blobs, LFS: objects, Vault: c.Vault, Copies: s.copies, Leases: leases,
			Reserve: c.Reserve, Log: c.Log, Now: c.Now,
		},
	}
	s.Upkeep.OnPurge(receiver.ForgetManifests, catalogs.Forget)
}

func openCopies(c Config, leases *lease.Keeper) (*repo.Manager, error) {
	auto := promauto.With(c.Metrics)
	rebuilds := auto.NewCounter(prometheus.CounterOpts{
		Name: "gitshelf_copy_rebuilds_total", Help: "Bare copies built from the journal.",
	})
	evictions := auto.NewCounter(prometheus.CounterOpts{
		Name: "gitshelf_copy_evictions_total", Help: "Bare copies removed to keep within the disk budget.",
	})
	copies, err := repo.Open(repo.Config{
		Dir: c.ReposDir, Journal: c.Journal, Blobs: c.Blobs, Git: c.Git, Log: c.Log, Leases: leases,
		Witness:         witness.New(filepath.Join(c.ReposDir, witnessFolder), c.Journal),
		CheckpointEvery: cmp.Or(c.CheckpointEvery, defaultCheckpointEvery),
		Budget:          c.CopyBytes, Reserve: c.Reserve, OnRebuild: rebuilds.Inc, OnEvict: evictions.Inc,
	})
	if err != nil {
		return nil, err
	}
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "gitshelf_copy_bytes", Help: "Disk that the bare copies take."},
		func() float64 { return float64(copies.DiskBytes()) })
	return copies, nil
}

func (c Config) counter(name, help, label string) *prometheus.CounterVec {
	return promauto.With(c.Metrics).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
}
