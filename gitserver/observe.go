package gitserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/gitserver/internal/rest"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/store/reserve"
)

// statusClientGone is nginx's code for a request that its client gave up on.
const statusClientGone = 499

// observer guards each request, survives its panic, and logs and counts it.
type observer struct {
	next    http.Handler
	stall   time.Duration
	metrics *metrics
	log     accessLog
}

// outcome is a finished request.
type outcome struct {
	admission.Record
	status   int
	bytes    int64
	duration time.Duration
}

func (o *observer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	ctx, record := admission.WithRecord(r.Context())
	answer := &meter{ResponseWriter: w}
	w, r = admission.Guard(answer, r.WithContext(ctx), o.stall)

	err := serveRecovering(o.next, w, r)
	abort := err != nil && (answer.status != 0 || errors.Is(err, http.ErrAbortHandler))
	switch {
	case abort:
		record.Err = errors.Join(record.Err, err)
	case err != nil:
		clear(w.Header())
		rest.WriteProblem(w, r, err)
	}

	done := outcome{Record: *record, status: cmp.Or(answer.status, http.StatusOK), bytes: answer.bytes, duration: time.Since(start)}
	done.Route = cmp.Or(done.Route, "other")
	if ctx.Err() != nil && errors.Is(done.Err, context.Canceled) {
		done.status = statusClientGone
	}
	o.metrics.count(r.Method, done)
	o.log.write(r, done)
	if abort {
		// Cut the connection, so that half an answer is not taken for a whole one.
		panic(http.ErrAbortHandler)
	}
}

var errPanic = errors.New("panic")

func serveRecovering(handler http.Handler, w http.ResponseWriter, r *http.Request) (err error) {
	defer func() {
		cause := recover()
		if abort, ok := cause.(error); ok && errors.Is(abort, http.ErrAbortHandler) {
			err = abort
		} else if cause != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
		}
	}()
	handler.ServeHTTP(w, r)
	return nil
}

// meter notes an answer's status and size.
type meter struct {
	http.ResponseWriter
	status int
	bytes  int64
}

func (m *meter) WriteHeader(status int) {
	if m.status == 0 && status >= http.StatusOK {
		m.status = status
	}
	m.ResponseWriter.WriteHeader(status)
}

func (m *meter) Write(p []byte) (int, error) {
	m.status = cmp.Or(m.status, http.StatusOK)
	n, err := m.ResponseWriter.Write(p)
	m.bytes += int64(n)
	return n, err
}

// FlushError is what http.ResponseController calls.
func (m *meter) FlushError() error {
	m.status = cmp.Or(m.status, http.StatusOK)
	return http.NewResponseController(m.ResponseWriter).Flush()
}

func (m *meter) Unwrap() http.ResponseWriter { return m.ResponseWriter }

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
