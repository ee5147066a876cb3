// Package engine keeps remotes up with their projects.
//
// A try compares the project's heads and tags with the remote's, so bursts
// coalesce and nothing needs replaying. The journal holds the rest: which
// mirrors are due, and for each ref the values that the mirror may move it from.
// A value is noted there before it is pushed, so that a crash cannot make the
// mirror's own work look like someone else's.
//
// It is not an API, and may change in any release.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/store/workqueue"
	"github.com/gitshelf/gitshelf/mirror"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

const (
	sweepEvery = 30 * time.Second
	// longestRetry is in units of the first.
	longestRetry = 120
)

// Config is what an Engine needs.
type Config struct {
	Journal interface {
		journal.Projects
		journal.Mirrors
		journal.Purges
	}
	Copies *repo.Manager
	Leases *lease.Keeper
	LFS    lfs.Store
	Git    *git.Runner
	Vault  mirror.Vault
	Dialer remote.Dialer
	// StepBytes is the size of pack above which a push goes in steps.
	StepBytes int64
	// RetryDelay is the first wait after a failure.
	RetryDelay time.Duration
	// Pace is by host the least time between pushes to one repository, in place of the built-in one.
	Pace map[string]time.Duration
	// OutageGrace is how long a remote may be down before a person is asked.
	OutageGrace time.Duration
	// Alert makes these the mirror's open attention items.
	Alert func(ctx context.Context, project journal.Project, mirror journal.MirrorSettings, alerts []Alert) error
	Log   *slog.Logger
	Now   func() time.Time
}

// Engine is safe for concurrent use.
type Engine struct {
	Config
	// projects finds the mirrors of a project that was written to, by its uid.
	projects *workqueue.Pool[string]
	mirrors  *workqueue.Pool[key]
	started  chan struct{}
}

type key struct{ projectUID, name string }

func keyOf(m journal.Mirror) key { return key{m.ProjectUID, m.Name} }

// New returns an engine that does nothing until Start.
func New(config Config) *Engine { return &Engine{Config: config, started: make(chan struct{})} }

// Start takes up what is due, and works until Close.
func (e *Engine) Start(ctx context.Context) {
	e.mirrors = workqueue.Start(ctx, workqueue.Config[key]{
		Work: e.work, Due: e.due, Share: e.share(), Sweep: sweepEvery, Backoff: timing.Backoff{First: e.RetryDelay, Longest: longestRetry * e.RetryDelay}, Log: e.Log,
	})
	e.projects = workqueue.Start(ctx, workqueue.Config[string]{Work: e.dispatch, Backoff: timing.Backoff{First: e.RetryDelay, Longest: sweepEvery}})
	close(e.started)
}

// Close cancels all work and waits for it.
func (e *Engine) Close() {
	e.projects.Close()
	e.mirrors.Close()
}

func (e *Engine) due(ctx context.Context) (keys []key, _ error) {
	<-e.started
	due, err := e.Journal.DueMirrors(ctx)
	for _, m := range due {
		keys = append(keys, keyOf(m))
	}
	return keys, err
}

// Written hears of each write, and never blocks.
func (e *Engine) Written(write journal.Write) {
	if len(write.Refs) > 0 || slices.ContainsFunc(write.Events, func(event gitshelf.Event) bool {
		return event.Type == gitshelf.EventProjectDeleted || event.Type == gitshelf.EventProjectUndeleted || event.Restore != nil
	}) {
		e.projects.Wake(write.Project.UID)
	}
}

func (e *Engine) dispatch(ctx context.Context, uid string) error {
	mirrors, err := e.Journal.Mirrors(ctx, uid)
	if len(mirrors) == 0 {
		return err
	}
	project, err := e.Journal.Project(ctx, uid)
	if err != nil {
		return err
	}
	for _, m := range mirrors {
		switch {
		case !isDue(m):
		case !project.DeletedAt.IsZero():
			e.mirrors.Restart(ctx, keyOf(m))
		case m.Progress.Failure != nil:
			e.mirrors.Wake(keyOf(m))
		default:
			// The wait that a stopped ref causes must not hold up the others.
			e.mirrors.Hurry(keyOf(m))
		}
	}
	return nil
}

func isDue(m journal.Mirror) bool { return m.Progress.Cursor < m.Wanted }

// Hurry ends a mirror's backoff.
func (e *Engine) Hurry(projectUID, name string) { e.mirrors.Hurry(key{projectUID, name}) }

// Restart also ends the try under way, and returns when it has ended.
func (e *Engine) Restart(ctx context.Context, projectUID, name string) {
	e.mirrors.Restart(ctx, key{projectUID, name})
}

func (e *Engine) work(ctx context.Context, k key) error {
	m, err := e.mirrorInTurn(ctx, k)
	if errors.Is(err, journal.ErrNotFound) || err == nil && !isDue(m) {
		return nil
	}
	t := &try{Engine: e, mirror: m, progress: m.Progress, began: e.Now()}
	if err == nil {
		t.project, err = e.Journal.Project(ctx, k.projectUID)
	}
	if err == nil && t.project.DeletedAt.IsZero() {
		err = t.run(ctx)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, errUnfinished) && !errors.Is(err, journal.ErrMoved) {
		e.Log.Warn("could not run a mirror", "project", t.project.Name, "mirror", k.name, "cause", err)
	}
	return err
}

// mirrorInTurn reads a mirror once it may push, so that the try covers the writes that came meanwhile.
func (e *Engine) mirrorInTurn(ctx context.Context, k key) (journal.Mirror, error) {
	m, err := e.Journal.Mirror(ctx, k.projectUID, k.name)
	if err != nil || !isDue(m) || e.paceOf(m) == 0 {
		return m, err
	}
	if err := e.awaitTurn(ctx, m, m.Progress.PushedAt); err != nil {
		return m, err
	}
	return e.Journal.Mirror(ctx, k.projectUID, k.name)
}

// Probe returns the heads and tags of a remote that lets the secret push.
func (e *Engine) Probe(ctx context.Context, target remote.Target) ([]journal.Ref, error) {
	far := e.Dialer.Open(target)
	defer far.Close()
	values, err := far.Refs(ctx)
	if err != nil {
		return nil, err
	}
	refs := make([]journal.Ref, 0, len(values))
	for name, id := range values {
		refs = append(refs, journal.Ref{Name: name, ID: id})
	}
	return refs, nil
}

const scrapeTimeout = 5 * time.Second

// Projects go by uid, since /metrics takes no token and their names are not public.
var (
	statusMetric = prometheus.NewDesc("gitshelf_mirror_status",
		"Always 1: a mirror's state, its last mirrored commit, and the cause of its last error.",
		[]string{"project_uid", "mirror", "state", "commit", "cause"}, nil)
	lagMetric = prometheus.NewDesc("gitshelf_mirror_lag_seconds",
		"How long the oldest write that a mirror lacks has waited.", []string{"project_uid", "mirror"}, nil)
)

// Describe implements prometheus.Collector.
func (e *Engine) Describe(to chan<- *prometheus.Desc) {
	to <- statusMetric
	to <- lagMetric
}

// Collect implements prometheus.Collector. It reads the journal, so every
// process tells the same.
func (e *Engine) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	mirrors, err := e.Journal.LiveMirrors(ctx)
	if err != nil {
		e.Log.Warn("could not read the mirrors' metrics", "cause", err)
	}
	for _, m := range mirrors {
		status := Status(journal.Project{}, m, e.Now())
		to <- prometheus.MustNewConstMetric(statusMetric, prometheus.GaugeValue, 1, m.ProjectUID, m.Name, string(status.State), status.Commit, status.Cause)
		to <- prometheus.MustNewConstMetric(lagMetric, prometheus.GaugeValue, status.LagSeconds, m.ProjectUID, m.Name)
	}
}
