// Package webhooks manages webhooks, and delivers events to them in order. Each
// webhook has a cursor in the journal for each project, and a worker while that
// cursor is behind.
package webhooks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gitshelf/gitshelf/internal/base/egress"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/store/workqueue"
	"github.com/gitshelf/gitshelf/mirror"
)

// Config is what a Service needs.
type Config struct {
	Journal interface {
		journal.Projects
		journal.Events
		journal.AttentionItems
		journal.Webhooks
	}
	Access *access.Checker
	Writes *write.Engine
	Leases *lease.Keeper
	Vault  mirror.Vault
	Egress egress.Guard
	// RetryDelay is the first wait after a failure.
	RetryDelay time.Duration
	// OutageGrace is how long a receiver may be down before a person is asked.
	OutageGrace time.Duration
	Metrics     prometheus.Registerer
	Log         *slog.Logger
	Now         func() time.Time
	// Lifetime ends when the server closes.
	Lifetime context.Context
}

// Service is safe for concurrent use.
type Service struct {
	Config
	sender *Sender
	pool   *workqueue.Pool[journal.WebhookKey]
	// projects finds the queues of a project that was written to, by its uid.
	projects *workqueue.Pool[string]
	started  chan struct{}
	sending  deliveriesUnderWay

	deliveries       *prometheus.CounterVec
	seconds          prometheus.Histogram
	backlog, failing prometheus.Gauge
}

// New returns a service that takes up its backlog at Start.
func New(config Config) *Service {
	auto := promauto.With(config.Metrics)
	s := &Service{
		Config: config, sender: NewSender(config.Egress, config.Now), started: make(chan struct{}),
		deliveries: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "gitshelf_webhook_deliveries_total", Help: "Attempts to deliver an event, by ok or failed.",
		}, []string{"result"}),
		seconds: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "gitshelf_webhook_delivery_seconds", Help: "Time of one attempt to deliver an event.",
			Buckets: prometheus.ExponentialBuckets(0.005, 2, 13),
		}),
		backlog: auto.NewGauge(prometheus.GaugeOpts{
			Name: "gitshelf_webhook_backlog_events", Help: "Events that webhooks have yet to deliver or filter out.",
		}),
		failing: auto.NewGauge(prometheus.GaugeOpts{
			Name: "gitshelf_webhooks_failing", Help: "Webhooks whose last attempt failed in some project.",
		}),
	}
	// This is for the journal's failures. A receiver's are waited out by webhookQueue.backoff.
	backoff := timing.Backoff{First: time.Second, Longest: time.Minute}
	s.pool = workqueue.Start(s.Lifetime, workqueue.Config[journal.WebhookKey]{
		Work: s.work, Due: s.due, Share: s.share(), Sweep: webhookSweep, Backoff: backoff, Log: s.Log,
	})
	s.projects = workqueue.Start(s.Lifetime, workqueue.Config[string]{Work: s.wakeQueues, Backoff: backoff})
	return s
}

// Start lets the workers begin, which may write at once.
func (s *Service) Start() { close(s.started) }

// Close cancels all deliveries and waits for them.
func (s *Service) Close() {
	s.projects.Close()
	s.pool.Close()
	s.sender.Close()
}

// Written implements write.Subscriber.
func (s *Service) Written(stored journal.Write) { s.projects.Wake(stored.Project.UID) }

// Recheck implements write.Subscriber.
func (s *Service) Recheck(matches func(projectUID string) bool) {
	s.pool.Recheck(func(key journal.WebhookKey) bool { return matches(key.ProjectUID) })
}

const (
	webhookSweep = 15 * time.Second
	// webhookBackoffCeiling times the retry delay is the longest wait: five minutes by default.
	webhookBackoffCeiling = 300
)

func (s *Service) due(ctx context.Context) (keys []journal.WebhookKey, _ error) {
	select {
	case <-s.started:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	backlog, err := s.Journal.WebhookBacklog(ctx, "")
	if err != nil {
		return nil, err
	}
	events, failing := int64(0), map[string]bool{}
	for _, queue := range backlog {
		keys, events = append(keys, queue.WebhookKey), events+queue.Events
		if !queue.Outage.Since.IsZero() {
			failing[queue.WebhookID] = true
		}
	}
	s.backlog.Set(float64(events))
	s.failing.Set(float64(len(failing)))
	return keys, nil
}

func (s *Service) work(ctx context.Context, key journal.WebhookKey) error {
	err := s.drain(ctx, key)
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("could not follow a project for its webhooks", "project_uid", key.ProjectUID, "webhook_id", key.WebhookID, "cause", err)
	}
	return err
}

func (s *Service) wakeQueues(ctx context.Context, uid string) error {
	project, err := s.Journal.Project(ctx, uid)
	if errors.Is(err, journal.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	own, ownErr := s.Journal.Webhooks(ctx, journal.Scope{ProjectUID: uid})
	shared, sharedErr := s.Journal.Webhooks(ctx, journal.Scope{Org: access.OrgOf(project.Name)})
	for _, row := range append(own, shared...) {
		s.pool.Wake(journal.WebhookKey{WebhookID: row.ID, ProjectUID: uid})
	}
	return errors.Join(ownErr, sharedErr)
}

// restart makes queues drop what they are sending or waiting for, and read their rows again.
func (s *Service) restart(ctx context.Context, backlog []journal.WebhookBacklog) {
	for _, queue := range backlog {
		s.pool.Restart(ctx, queue.WebhookKey)
	}
}

func (s *Service) count(outcome Outcome) {
	result := "ok"
	if outcome.Failure != "" {
		result = "failed"
	}
	s.deliveries.WithLabelValues(result).Inc()
	s.seconds.Observe(outcome.Took.Seconds())
}

func (s *Service) share() *workqueue.Share[journal.WebhookKey] {
	return &workqueue.Share[journal.WebhookKey]{
		Leases: s.Leases, Look: s.look,
		Name: func(key journal.WebhookKey) string { return "webhook/" + key.WebhookID + "/" + key.ProjectUID },
	}
}

// look says whether a step would do anything.
func (s *Service) look(ctx context.Context, key journal.WebhookKey) (workqueue.Standing, error) {
	q := &webhookQueue{Service: s}
	if err := q.load(ctx, key); errors.Is(err, journal.ErrNotFound) {
		return workqueue.Standing{Due: !q.isUnstored()}, nil
	} else if err != nil {
		return workqueue.Standing{}, err
	}
	standing := workqueue.Standing{
		Due:      (q.cursor.Seq < q.project.Seq || !q.cursor.Outage.Since.IsZero()) && !q.hasEnded(),
		Settings: fmt.Sprintln(q.webhook.VaultID, s.sending.outdatedBy(q.cursor)),
	}
	if !q.abandoned() {
		standing.Wait = q.cursor.RetryAt.Sub(q.Now())
	}
	return standing, nil
}

// deliveriesUnderWay knows each one's cursor, to tell another server's change to it from this one's own.
type deliveriesUnderWay struct {
	mu       sync.Mutex
	versions map[journal.WebhookKey]int64
}

func (d *deliveriesUnderWay) begin(cursor journal.WebhookCursor) (end func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.versions == nil {
		d.versions = map[journal.WebhookKey]int64{}
	}
	d.versions[cursor.WebhookKey] = cursor.Version
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.versions, cursor.WebhookKey)
	}
}

func (d *deliveriesUnderWay) outdatedBy(stored journal.WebhookCursor) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	version, sending := d.versions[stored.WebhookKey]
	return sending && stored.Version > version
}
