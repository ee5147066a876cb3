// Package host runs sandboxes on this machine, through a Runtime.
//
// All that it knows is in the state folder, which any number of processes may
// share. Each sandbox has a folder there with a record, a box (the files that
// one start mounts), and a keeper: a goroutine or process that renews its token,
// fetches its caches, answers its agent's pushes and notices its loss.
//
// Invariants:
//
//   - An operation (create, suspend, resume, delete) holds the sandbox's operation
//     lock throughout, and writes each step to the record before taking it. So an
//     unfinished record whose lock is free was left by a process that died, and
//     whoever finds it completes or undoes the operation: see reconcile.go.
//   - A box's folders are deleted only once its work is parked and published, or by force.
//   - A revocation or a report is written to the outbox before the record forgets
//     it, so neither a crash nor a server's outage loses one.
//   - A record holds no secret.
//
// Locks between processes are file locks, which the kernel frees when their holder
// dies. The operation lock, which a push from outside holds shared, is taken before the record
// lock or the outbox's lock, and nothing is taken under those two. A keeper holds
// the keeper lock for life, and never waits for the operation lock. So an operation
// may wait for a keeper to exit.
package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cache"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// tendInterval is how soon a process that lives on takes over from one that died.
const tendInterval = 30 * time.Second

// The state folder's parts.
const (
	sandboxesDir = "sandboxes"
	cacheDir     = "cache"
)

// Config is what an Executor works with.
type Config struct {
	// Dir is the state folder. Every path here is absolute.
	Dir string
	// Runtimes run the sandboxes that exist, and the one named Runtime new ones.
	Runtimes map[string]Runtime
	Runtime  string
	// Server is nil when there is none.
	Server *client.Client
	CAFile string
	// Secrets is for Up. A sandbox's plan names its own folder.
	Secrets plan.Secrets
	// Helper is the path of gitshelf-sandbox, or "" to look for it.
	Helper string
	// FetchInterval and CacheTTL have defaults.
	FetchInterval, CacheTTL time.Duration
	Log                     *slog.Logger
	// Detach, when set, starts each keeper in another process.
	Detach func(ctx context.Context, handover Handover) error
}

// Executor implements the port for the local and docker executors.
type Executor struct {
	Config
	cache *cache.Cache
	// now is the clock by which tokens and outbox entries fall due.
	now func() time.Time

	// life ends with Close, and background is what then has to stop.
	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	starting   sync.Mutex
}

var _ executor.Executor = (*Executor)(nil)

// Open reconciles what other processes left, and sees that each live sandbox has a keeper.
func Open(ctx context.Context, config Config) (*Executor, error) {
	e, err := newExecutor(config)
	if err != nil {
		return nil, err
	}
	e.tend(ctx)
	e.inBackground(func(ctx context.Context) {
		for timing.Sleep(ctx, tendInterval) == nil {
			e.tend(ctx)
		}
	})
	return e, nil
}

func newExecutor(config Config) (*Executor, error) {
	if err := makeStateDir(config.Dir); err != nil {
		return nil, refusal.Invalid("the state folder cannot be used: %v", err).
			Fix("set GITSHELF_STATE to a folder of your own")
	}
	e := &Executor{Config: config, now: time.Now}
	var err error
	if e.cache, err = cache.Open(filepath.Join(config.Dir, cacheDir), cache.Options{CAFile: config.CAFile}); err != nil {
		return nil, err
	}
	e.life, e.stop = context.WithCancel(context.Background())
	return e, nil
}

// makeStateDir keeps other users from the tokens and caches, which are readable
// by whomever a sandbox runs as. A folder that holds other things keeps its own mode.
func makeStateDir(dir string) error {
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
		_ = os.Chmod(dir, 0o700) // a mounted volume may be someone else's
	}
	if err := durable.MkdirAll(filepath.Join(dir, sandboxesDir), 0o700); err != nil {
		return err
	}
	return durable.MkdirAll(filepath.Join(dir, cacheDir), 0o700)
}

// inBackground reports false, and does nothing, after Close.
func (e *Executor) inBackground(work func(context.Context)) bool {
	e.starting.Lock()
	defer e.starting.Unlock()
	if e.life.Err() != nil {
		return false
	}
	e.background.Go(func() { work(e.life) })
	return true
}

// Close stops the keepers that run in this process.
func (e *Executor) Close() error {
	e.starting.Lock()
	e.stop()
	e.starting.Unlock()
	e.background.Wait()
	return nil
}

func (e *Executor) tend(ctx context.Context) {
	folders, err := e.folders()
	if err != nil {
		e.Log.Warn("the sandboxes could not be listed", "error", err)
	}
	for _, f := range folders {
		if err := e.adopt(ctx, f); err != nil && !errors.Is(err, gitshelf.ErrNotFound) && ctx.Err() == nil {
			e.Log.Warn("a sandbox could not be looked after", "sandbox", f.name, "error", err)
		}
	}
	e.deliver(ctx)
}

func (e *Executor) runtime(r record) (Runtime, error) {
	runtime, ok := e.Runtimes[r.Executor]
	if !ok {
		return nil, fmt.Errorf("sandbox %s runs on the executor %q, which this program lacks", r.Plan.Name, r.Executor)
	}
	return runtime, nil
}
