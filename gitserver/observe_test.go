package gitserver

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// observePanic serves one request with a handler that panics after before.
func observePanic(t *testing.T, before func(http.ResponseWriter)) (status int, body string, readErr error) {
	t.Helper()
	var log bytes.Buffer
	web := httptest.NewServer(&observer{
		next: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			before(w)
			panic("private cause")
		}),
		stall: time.Minute, metrics: newMetrics(nil, nil),
		log: accessLog{logger: slog.New(slog.NewTextHandler(&log, nil)), adminToken: "admin-token-for-tests"},
	})
	response, err := web.Client().Get(web.URL)
	if err != nil {
		t.Fatal(err)
	}
	text, readErr := io.ReadAll(response.Body)
	_ = response.Body.Close()
	web.Close()
	if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "level=ERROR") || !strings.Contains(got, "private cause") {
		t.Errorf("log: %s", got)
	}
	return response.StatusCode, string(text), readErr
}

func TestObserver_panicBeforeTheAnswer(t *testing.T) {
	status, body, err := observePanic(t, func(w http.ResponseWriter) { w.Header().Set("Content-Length", "1") })
	if err != nil || status != http.StatusInternalServerError || !strings.Contains(body, `"fix"`) || strings.Contains(body, "private") {
		t.Errorf("got %d %q, %v", status, body, err)
	}
}

func TestObserver_panicInMidAnswer(t *testing.T) {
	_, body, err := observePanic(t, func(w http.ResponseWriter) {
		_, _ = io.WriteString(w, "half")
		_ = http.NewResponseController(w).Flush()
	})
	if err == nil {
		t.Errorf("%q was passed off as the whole answer", body)
	}
}
