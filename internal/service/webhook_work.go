package service

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gitshelf/gitshelf/internal/service/webhook"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/workqueue"
)

const (
	webhookSweep = 15 * time.Second
	// webhookBackoffCeiling times the retry delay is the longest wait: five minutes by default.
	webhookBackoffCeiling = 300
)

// webhookWork runs each queue that has events.
type webhookWork struct {
	service *Service
	sender  *webhook.Sender
	pool    *workqueue.Pool[journal.WebhookKey]
	// projects finds the queues of a project that was written to, by its uid.
	projects *workqueue.Pool[string]
	started  chan struct{}
	sending  deliveriesUnderWay

	deliveries       *prometheus.CounterVec
	seconds          prometheus.Histogram
	backlog, failing prometheus.Gauge
}

func newWebhookWork(s *Service) *webhookWork {
	auto := promauto.With(s.config.Metrics)
	w := &webhookWork{
		service: s, sender: webhook.NewSender(s.config.Egress, s.now), started: make(chan struct{}),
		deliveries: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "gitshelf_webhook_deliveries_total", Help: "Attempts to deliver an event, by ok or failed.",
		}, []string{"result"}),
		seconds: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "gitshelf_webhook_delivery_seconds", Help: "Time of one attempt to deliver an event.",
			Buckets: prometheus.ExponentialBuckets(0.005, 2, 13),
		}),
		backlog: auto.NewGauge(prometheus.GaugeOpts{Name: "gitshelf_webhook_backlog_events", Help: "Events that webhooks have yet to deliver or filter out."}),
		failing: auto.NewGauge(prometheus.GaugeOpts{Name: "gitshelf_webhooks_failing", Help: "Webhooks whose last attempt failed in some project."}),
	}
	w.pool = workqueue.Start(s.ctx, workqueue.Config[journal.WebhookKey]{
		Work: w.work, Due: w.due, Share: w.share(), Sweep: webhookSweep, Log: s.config.Log,
		FirstRetry: time.Second, LongestRetry: time.Minute, // for the journal's failures, not a receiver's
	})
	w.projects = workqueue.Start(s.ctx, workqueue.Config[string]{Work: w.wakeQueues, FirstRetry: time.Second, LongestRetry: time.Minute})
	return w
}

func (w *webhookWork) start() { close(w.started) }

// written runs in the project's turn, so it must not block.
func (w *webhookWork) written(write journal.Write) {
	w.projects.Wake(write.Project.UID)
}

func (w *webhookWork) close() {
	w.projects.Close()
	w.pool.Close()
	w.sender.Close()
}

func (w *webhookWork) due(ctx context.Context) (keys []journal.WebhookKey, _ error) {
	select {
	case <-w.started:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	backlog, err := w.service.journal.WebhookBacklog(ctx, "")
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
	w.backlog.Set(float64(events))
	w.failing.Set(float64(len(failing)))
	return keys, nil
}

func (w *webhookWork) work(ctx context.Context, key journal.WebhookKey) error {
	err := w.drain(ctx, key)
	if err != nil && ctx.Err() == nil {
		w.service.config.Log.Warn("could not follow a project for its webhooks", "project_uid", key.ProjectUID, "webhook_id", key.WebhookID, "cause", err)
	}
	return err
}

func (w *webhookWork) wakeQueues(ctx context.Context, uid string) error {
	project, err := w.service.journal.Project(ctx, uid)
	if errors.Is(err, journal.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	own, ownErr := w.service.journal.Webhooks(ctx, journal.Scope{ProjectUID: uid})
	shared, sharedErr := w.service.journal.Webhooks(ctx, journal.Scope{Org: orgOfProject(project.Name)})
	for _, row := range append(own, shared...) {
		w.pool.Wake(journal.WebhookKey{WebhookID: row.ID, ProjectUID: uid})
	}
	return errors.Join(ownErr, sharedErr)
}

// restart makes queues drop what they are sending or waiting for, and read their rows again.
func (w *webhookWork) restart(ctx context.Context, backlog []journal.WebhookBacklog) {
	for _, queue := range backlog {
		w.pool.Restart(ctx, queue.WebhookKey)
	}
}

func (w *webhookWork) count(outcome webhook.Outcome) {
	result := "ok"
	if outcome.Failure != "" {
		result = "failed"
	}
	w.deliveries.WithLabelValues(result).Inc()
	w.seconds.Observe(outcome.Took.Seconds())
}
