// Package write is the write engine. Every change that has an event goes through
// [Engine.Commit] if it is a project's, and otherwise through [Engine.Record].
// Bookkeeping without an event does not: a token's new expiry, the progress of
// mirrors and webhooks, checkpoints and the sweep.
//
// A write is optimistic. Its Decide function reads the present state and fills
// in an [Attempt], which the engine appends to the journal in one transaction.
// The append is a compare-and-swap on the project's last event. If another write
// came first, the attempt is thrown away and Decide runs again.
//
// Invariants:
//
//   - Only the compare-and-swap orders writes. The locks save retries, and no
//     write is wrong for having gone without one.
//   - The caller's access is checked after the project's row is read. So a write
//     whose token is revoked in between loses the race, and is refused on its retry.
//   - Commit returns nil only for a durable write, and [ErrUnknownOutcome] for
//     one that may be durable. After any other error nothing was stored.
//   - A write reaches the bare copy only after its append has succeeded.
//
// Locks are taken in this order: the project's lock on this server, its lock in
// the database if there are other servers, and its bare copy's lock. The mutexes
// in this package are leaves: nothing else is taken while one is held. A permit
// for large reads (odb.Store.LimitLargeReads) also comes after the project's lock.
//
// Small pushes that wait for one project are stored together; see batch.go.
package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/keylock"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/quota"
	"github.com/gitshelf/gitshelf/internal/store/witness"
)

const (
	// maxAttempts bounds the retries of one write. A lost compare-and-swap means
	// that another writer made progress, so retrying cannot livelock.
	maxAttempts = 100
	// urgentPatience is how long an urgent write waits for the project's lock.
	urgentPatience = 200 * time.Millisecond
)

// ErrHistoryReplaced refuses work that began before a purge or a rewind.
var ErrHistoryReplaced = refusal.New(gitshelf.ErrUnavailable, "the project's history was rewritten during the push").
	Fix("push again; if this clone has the old history, that names the commands that recover it")

// Config is what an Engine needs.
type Config struct {
	Journal interface {
		journal.Writes
		journal.Projects
		journal.Events
		journal.AttentionItems
		journal.Directory
		journal.Replicas
	}
	Access  *access.Checker
	Copies  *repo.Manager
	Witness *witness.Witness
	Quota   quota.Meter
	Metrics prometheus.Registerer
	Log     *slog.Logger
	Now     func() time.Time
}

// Subscriber is work that follows from writes. Its methods must not block.
type Subscriber interface {
	// Written is told of each write of this server's that is or may be stored.
	Written(journal.Write)
	// Recheck is told that another server has written to the projects that match.
	Recheck(matches func(projectUID string) bool)
}

// Engine is safe for concurrent use.
type Engine struct {
	Config
	subscribers []Subscriber

	locks    keylock.Set
	peers    *peers
	watchers watchers
	waiting  waitingPushes

	events        *prometheus.CounterVec
	appendSeconds prometheus.Histogram
}

// New returns an engine, which the caller runs and closes.
func New(config Config) *Engine {
	auto := promauto.With(config.Metrics)
	return &Engine{
		Config: config,
		peers:  openPeers(config.Journal),
		events: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "gitshelf_events_total", Help: "Events written to the journal.",
		}, []string{"type"}),
		appendSeconds: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "gitshelf_journal_append_seconds", Help: "Time to make one write durable.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 14),
		}),
	}
}

// Subscribe must be called before the first write, and before Run.
func (e *Engine) Subscribe(subscribers ...Subscriber) {
	e.subscribers = append(e.subscribers, subscribers...)
}

// Run exchanges news with other servers, and watches for rewinds, until ctx ends.
func (e *Engine) Run(ctx context.Context) {
	var running sync.WaitGroup
	if e.peers != nil {
		running.Go(func() { e.peers.send(ctx) })
		running.Go(func() { e.peers.listen(ctx, e.writtenElsewhere) })
	}
	e.watchForRewinds(ctx)
	running.Wait()
}

// Close follows the last write.
func (e *Engine) Close() error { return e.peers.close() }

// Request is a change to one project.
type Request struct {
	// Call is the zero value for the server's own writes.
	Call access.Call
	// Action is what the caller must still be allowed when the write is stored.
	// It is auth.WriteProject when zero.
	Action auth.Action
	// Project is the row as the caller found it. With Seq 0 the write creates it.
	Project journal.Project
	// Urgent marks a write that ends access, and so must not wait for a slow push.
	Urgent bool
	// Batchable marks a small push to a shelf's main, which may share a transaction with others.
	Batchable bool
	// OnDeleted lets the write find its project deleted.
	OnDeleted bool
	Key       Key
	// Decide reads the present state and fills in the attempt. With no event,
	// nothing is stored. It runs again if another write comes first.
	Decide func(*Attempt) error
}

// Commit makes the write durable and returns its events, or those of the
// earlier write that it repeats.
func (e *Engine) Commit(ctx context.Context, request Request) ([]gitshelf.Event, error) {
	if request.Batchable {
		if events, finished, err := e.commitInBatch(ctx, request); finished {
			return events, err
		}
	}
	waiting := ctx
	if request.Urgent {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, urgentPatience)
		defer cancel()
	}
	switch unlock, err := e.lock(waiting, request.Project.UID); {
	case err == nil:
		defer unlock()
	case ctx.Err() != nil:
		return nil, err
	default:
		// An urgent write goes on without the lock, and races its holder.
		defer e.announce(request.Project.UID)
	}
	return e.retry(ctx, request)
}

// retry makes attempts until no other write comes first.
func (e *Engine) retry(ctx context.Context, request Request) ([]gitshelf.Event, error) {
	inDoubt := false
	for range maxAttempts {
		events, err := e.EarlierResult(ctx, request.Key)
		if _, refused := errors.AsType[*gitshelf.Error](err); err != nil && !refused && inDoubt {
			err = fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
		}
		if err != nil || events != nil {
			return events, err
		}
		events, err = e.try(ctx, request)
		inDoubt = errors.Is(err, ErrUnknownOutcome)
		if !errors.Is(err, journal.ErrMoved) && !errors.Is(err, journal.ErrDuplicateWrite) {
			return events, repo.Explain(err)
		}
	}
	return nil, refusal.New(gitshelf.ErrUnavailable, "too many others are writing to %s", request.Project.Name).
		Fix("try again in a few seconds")
}

// try reads the project's row, decides, and stores what was decided.
func (e *Engine) try(ctx context.Context, request Request) (_ []gitshelf.Event, err error) {
	project := request.Project
	if project.Seq > 0 {
		if project, err = e.Journal.Project(ctx, project.UID); err != nil {
			return nil, err
		}
		if err := e.reportRewind(ctx, project); err != nil {
			return nil, err
		}
	}
	first := e.newAttempt(request, project)
	var followers []*follower
	outcome := errNotStored
	defer func() {
		first.end(mayBeStored(outcome))
		for _, f := range followers {
			f.end(outcome)
		}
	}()
	if err := e.decide(ctx, request, first); err != nil || len(first.Events) == 0 {
		return nil, err
	}
	all := batch{first}
	if request.Batchable {
		all = e.addFollowers(all, &followers)
	}
	outcome = e.store(ctx, all)
	return first.Events, outcome
}

// decide runs the request's Decide between the checks that every write must pass.
func (e *Engine) decide(ctx context.Context, request Request, a *Attempt) error {
	if byServer := request.Call.Actor.Token == ""; !byServer {
		if err := e.Access.StillPermitted(ctx, request.Call, cmp.Or(request.Action, auth.WriteProject), a.Project); err != nil {
			return err
		}
	}
	if !a.Project.DeletedAt.IsZero() && !request.OnDeleted {
		return access.ErrNoProject(a.Project.Name)
	}
	if err := request.Decide(a); err != nil || len(a.Events) == 0 {
		return err
	}
	if a.ID == "" {
		a.ID = uuid.NewString()
	}
	return e.checkQuota(ctx, a)
}

// Attempt is one try at a write.
type Attempt struct {
	*journal.Draft
	// Snapshot is set by TakeSnapshot.
	Snapshot *repo.Snapshot
	// Staged are the draft's packs as files, to be moved into the bare copy.
	Staged []*odb.Pack

	engine *Engine
	// ahead are the attempts that are to be stored with this one, before it.
	ahead    batch
	cleanups []func(mayBeStored bool)
}

func (e *Engine) newAttempt(request Request, project journal.Project) *Attempt {
	return &Attempt{engine: e, Draft: &journal.Draft{
		Actor: request.Call.Actor,
		Now:   e.Now(),
		Write: journal.Write{ID: request.Key.writeID, Fingerprint: request.Key.fingerprint, Project: project},
	}}
}

// OnEnd defers a function until the attempt is over, and tells it whether the
// attempt may be in the journal. As with defer, the last one runs first.
func (a *Attempt) OnEnd(cleanup func(mayBeStored bool)) { a.cleanups = append(a.cleanups, cleanup) }

func (a *Attempt) end(mayBeStored bool) {
	for _, cleanup := range slices.Backward(a.cleanups) {
		cleanup(mayBeStored && len(a.Events) > 0)
	}
}

// TakeSnapshot sets Snapshot to the repository that the attempt builds on. In a
// batch that includes the attempts ahead, which are not stored yet.
func (a *Attempt) TakeSnapshot(ctx context.Context) (err error) {
	if len(a.ahead) == 0 {
		a.Snapshot, err = a.engine.Copies.Acquire(ctx, a.Project)
	} else {
		last := a.ahead.last()
		a.Snapshot, err = last.Snapshot.After(last.Write, last.Staged)
	}
	if err != nil {
		return err
	}
	a.OnEnd(func(bool) { a.Snapshot.Release() })
	if a.Snapshot.Seq() != a.Project.RepoSeq {
		return journal.ErrMoved
	}
	return nil
}

// RequireFollows refuses work that began on a snapshot whose history the database has since lost.
func (a *Attempt) RequireFollows(ctx context.Context, began *repo.Snapshot) error {
	follows, err := a.Snapshot.Follows(ctx, began)
	if err == nil && !follows {
		return ErrHistoryReplaced
	}
	return err
}
