package gitserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/gitserver/internal/rest"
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
