package engine

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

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
