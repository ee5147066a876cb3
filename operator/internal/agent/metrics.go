package agent

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Metrics are those of one node's cache.
type Metrics struct {
	bytes, budget      prometheus.Gauge
	evictions, refills prometheus.Counter
	fetchedAt, failing *prometheus.GaugeVec
}

// NewMetrics registers none.
func NewMetrics() *Metrics {
	gauge := func(name, help string) prometheus.GaugeOpts {
		return prometheus.GaugeOpts{Name: "gitshelf_cache_" + name, Help: help}
	}
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts(gauge(name, help)))
	}
	// Prometheus gives the label namespace to the agent's own.
	ofRepo := []string{"sandbox_namespace", "repo"}
	return &Metrics{
		bytes:     prometheus.NewGauge(gauge("bytes", "What the node's caches take.")),
		budget:    prometheus.NewGauge(gauge("budget_bytes", "The size past which caches that no pod mounts are evicted.")),
		evictions: counter("evictions_total", "Caches that were evicted to keep to the budget."),
		refills:   counter("refills_total", "Times that a running pod's caches were found empty, and filled again."),
		fetchedAt: prometheus.NewGaugeVec(gauge("fetched_timestamp_seconds", "When a mounted cache was last fetched."), ofRepo),
		failing:   prometheus.NewGaugeVec(gauge("stale", "1 while the last fetch of a mounted cache has failed."), ofRepo),
	}
}

// Collectors returns them all.
func (m *Metrics) Collectors() []prometheus.Collector {
	return []prometheus.Collector{m.bytes, m.budget, m.evictions, m.refills, m.fetchedAt, m.failing}
}

func (m *Metrics) swept(bytes, budget int64, evicted int) {
	m.bytes.Set(float64(bytes))
	m.budget.Set(float64(budget))
	m.evictions.Add(float64(evicted))
}

func (m *Metrics) kept(repo client.ObjectKey, fetchedAt time.Time, stale bool) {
	m.fetchedAt.WithLabelValues(repo.Namespace, repo.Name).Set(float64(fetchedAt.Unix()))
	failing := m.failing.WithLabelValues(repo.Namespace, repo.Name)
	if failing.Set(0); stale {
		failing.Set(1)
	}
}

func (m *Metrics) unkept(repo client.ObjectKey) {
	m.fetchedAt.DeleteLabelValues(repo.Namespace, repo.Name)
	m.failing.DeleteLabelValues(repo.Namespace, repo.Name)
}
