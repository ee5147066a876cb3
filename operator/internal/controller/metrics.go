package controller

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runnable "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
)

// namespaceLabel is not "namespace", which Prometheus gives to the operator's own.
const namespaceLabel = "sandbox_namespace"

var (
	phasesMetric  = prometheus.NewDesc("gitshelf_sandboxes", "Sandboxes, by phase.", []string{namespaceLabel, "phase"}, nil)
	staleMetric   = prometheus.NewDesc("gitshelf_sandboxes_stale", "Sandboxes of which a slot's last fetch failed.", []string{namespaceLabel}, nil)
	unsavedMetric = prometheus.NewDesc("gitshelf_sandboxes_save_failing", "Sandboxes whose last save failed.", []string{namespaceLabel}, nil)
	waitingMetric = prometheus.NewDesc("gitshelf_sandbox_longest_start_seconds", "How long the oldest start that is under way has taken.", []string{namespaceLabel}, nil)

	phases = []v1alpha1.SandboxPhase{
		v1alpha1.SandboxStarting, v1alpha1.SandboxReady, v1alpha1.SandboxFailed, v1alpha1.SandboxLost, v1alpha1.SandboxSuspended, v1alpha1.SandboxFinished,
	}
)

// Metrics are the operator's. Only the leader has any, so that replicas do not count twice.
type Metrics struct {
	starts        prometheus.Histogram
	losses        *prometheus.CounterVec
	serviceTokens *prometheus.GaugeVec

	cached client.Reader
}

// NewMetrics registers none.
func NewMetrics() *Metrics {
	return &Metrics{
		starts: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "gitshelf_sandbox_start_seconds", Help: "The time from a start's beginning to Ready.",
			Buckets: []float64{0.5, 1, 1.5, 2, 3, 5, 10, 20, 30, 60, 120, 300, 600},
		}),
		losses: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "gitshelf_sandbox_work_lost_total", Help: "Stops and starts at which work was or may have been lost.",
		}, []string{namespaceLabel}),
		serviceTokens: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "gitshelf_service_token_expiry_timestamp_seconds", Help: "When a namespace's service token expires, or 0 if the server refuses it.",
		}, []string{namespaceLabel}),
	}
}

// SetUp registers them once the manager leads.
func (m *Metrics) SetUp(manager ctrl.Manager, registry prometheus.Registerer) error {
	m.cached = manager.GetClient()
	return manager.Add(runnable.RunnableFunc(func(context.Context) error {
		registry.MustRegister(m, m.starts, m.losses, m.serviceTokens)
		return nil
	}))
}

// Describe implements prometheus.Collector.
func (*Metrics) Describe(to chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{phasesMetric, staleMetric, unsavedMetric, waitingMetric} {
		to <- metric
	}
}

// tally counts one namespace's sandboxes.
type tally struct {
	phases         map[v1alpha1.SandboxPhase]int
	stale, unsaved int
	longestStart   time.Duration
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var all v1alpha1.SandboxList
	if err := m.cached.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		to <- prometheus.NewInvalidMetric(phasesMetric, err)
	}
	tallies := map[string]*tally{}
	for _, s := range all.Items {
		if tallies[s.Namespace] == nil {
			tallies[s.Namespace] = &tally{phases: map[v1alpha1.SandboxPhase]int{}}
		}
		tallies[s.Namespace].add(s.Status)
	}
	for namespace, t := range tallies {
		// A counter that first shows as 1 has no increase to alert on.
		m.losses.WithLabelValues(namespace)
		for _, phase := range phases {
			to <- prometheus.MustNewConstMetric(phasesMetric, prometheus.GaugeValue, float64(t.phases[phase]), namespace, string(phase))
		}
		to <- prometheus.MustNewConstMetric(staleMetric, prometheus.GaugeValue, float64(t.stale), namespace)
		to <- prometheus.MustNewConstMetric(unsavedMetric, prometheus.GaugeValue, float64(t.unsaved), namespace)
		to <- prometheus.MustNewConstMetric(waitingMetric, prometheus.GaugeValue, t.longestStart.Seconds(), namespace)
	}
}

func (t *tally) add(status v1alpha1.SandboxStatus) {
	t.phases[status.Phase]++
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStale) {
		t.stale++
	}
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionSaveFailing) {
		t.unsaved++
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil && status.Phase == v1alpha1.SandboxStarting {
		t.longestStart = max(t.longestStart, time.Since(ready.LastTransitionTime.Time))
	}
}
