package service

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/push"
	"github.com/gitshelf/gitshelf/internal/repo"
)

type metrics struct {
	events, refUpdates, merges *prometheus.CounterVec
	rebuilds, evictions        prometheus.Counter
	appendSeconds              prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) *metrics {
	auto := promauto.With(registry)
	counter := func(name, help, label string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	return &metrics{
		events:     counter("gitshelf_events_total", "Events written to the journal.", "type"),
		refUpdates: counter("gitshelf_ref_updates_total", "Pushed refs, by ok or the code of the refusal.", "result"),
		merges:     counter("gitshelf_merges_total", "Merges, by whether they ran in process or in git.", "by"),
		rebuilds: auto.NewCounter(prometheus.CounterOpts{
			Name: "gitshelf_copy_rebuilds_total", Help: "Bare copies built from the journal.",
		}),
		evictions: auto.NewCounter(prometheus.CounterOpts{
			Name: "gitshelf_copy_evictions_total", Help: "Bare copies removed to keep within the disk budget.",
		}),
		appendSeconds: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "gitshelf_journal_append_seconds", Help: "Time to make one write durable.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 14),
		}),
	}
}

func measureCopies(registry prometheus.Registerer, manager *repo.Manager) {
	promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{Name: "gitshelf_copy_bytes", Help: "Disk that the bare copies take."},
		func() float64 { return float64(manager.DiskBytes()) })
}

func (m *metrics) countMerge(byGit bool) {
	by := "process"
	if byGit {
		by = "git"
	}
	m.merges.WithLabelValues(by).Inc()
}

func (m *metrics) countPush(refs int, results []push.Result, err error) {
	if err != nil {
		m.refUpdates.WithLabelValues(outcome(err)).Add(float64(refs))
		return
	}
	for _, result := range results {
		m.refUpdates.WithLabelValues(outcome(result.Refusal)).Inc()
	}
}

func outcome(err error) string {
	if err == nil {
		return "ok"
	}
	public, _ := refusal.Public(err)
	return string(public.Code)
}
