package gitserver

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/store/reserve"
)

// metrics has its own registry, so that it cannot clash with an embedding
// program's. No label takes its value from a client.
type metrics struct {
	registry  *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newMetrics(runner *git.Runner, room *reserve.Reserve) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	register := promauto.With(registry)
	register.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "gitshelf_git_processes_running", Help: "Git processes that are running.",
	}, func() float64 { return float64(runner.Running()) })
	register.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "gitshelf_git_processes_waiting", Help: "Git processes that wait in the queue.",
	}, func() float64 { return float64(runner.Waiting()) })
	register.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "gitshelf_disk_full", Help: "1 while new content is refused for lack of room in the data folder.",
	}, func() float64 {
		if room.Admit() != nil {
			return 1
		}
		return 0
	})

	labels := []string{"method", "route", "status"}
	return &metrics{
		registry: registry,
		requests: register.NewCounterVec(prometheus.CounterOpts{
			Name: "gitshelf_http_requests_total", Help: "HTTP requests that have ended.",
		}, labels),
		durations: register.NewHistogramVec(prometheus.HistogramOpts{
			Name: "gitshelf_http_request_duration_seconds", Help: "Time from a request's headers to the end of its answer.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 60, 300},
		}, labels),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) count(method string, done outcome) {
	labels := []string{knownMethod(method), done.Route, strconv.Itoa(done.status)}
	m.requests.WithLabelValues(labels...).Inc()
	m.durations.WithLabelValues(labels...).Observe(done.duration.Seconds())
}

func knownMethod(method string) string {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
		return method
	}
	return "other"
}
