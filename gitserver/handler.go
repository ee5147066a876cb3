package gitserver

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/gitserver/internal/rest"
	"github.com/gitshelf/gitshelf/gitserver/internal/smarthttp"
	"github.com/gitshelf/gitshelf/internal/base/timing"
)

// heartbeat is well under the minute after which proxies close idle streams.
const heartbeat = 15 * time.Second

// router picks a handler by path. It is no http.ServeMux, which would answer a
// path that it finds untidy with a redirect.
type router struct {
	server   *Server
	api, git http.Handler
	probes   map[string]http.Handler
}

func (s *Server) newHandler(parts transportParts) http.Handler {
	routes := &router{
		server: s,
		git:    s.withCockpit(parts, s.withLFS(parts, smarthttp.New(s.service, parts.admission, parts.config.Limits))),
		api: rest.New(rest.Config{
			Service: s.service, Admission: parts.admission,
			CommitBodyBytes: parts.config.Limits.CommitBodyBytes, SpoolDir: parts.config.DataDir,
			Heartbeat: heartbeat, Draining: s.draining,
		}),
		probes: map[string]http.Handler{
			"/healthz": http.HandlerFunc(healthy),
			"/readyz":  parts.ready,
			"/metrics": parts.metrics.handler(),
		},
	}
	parts.log.quiet = routes.isProbe
	return &observer{next: routes, stall: parts.config.Limits.Stall, metrics: parts.metrics, log: parts.log}
}

func (rt *router) isProbe(route string) bool { return rt.probes[route] != nil }

func (rt *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := rt.server.enter(); err != nil {
		rest.WriteProblem(w, r, err)
		return
	}
	defer rt.server.calls.Done()
	ctx, cancel := timing.CancelWith(r.Context(), rt.server.closing)
	defer cancel()
	r = r.WithContext(ctx)

	switch path := r.URL.Path; {
	case rt.isProbe(path):
		admission.RecordOf(ctx).Route = path
		rt.probes[path].ServeHTTP(w, r)
	case strings.HasPrefix(path, "/api/"):
		rt.api.ServeHTTP(w, r)
	default:
		rt.git.ServeHTTP(w, r)
	}
}

func healthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }
