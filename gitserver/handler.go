package gitserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/gitserver/internal/rest"
	"github.com/gitshelf/gitshelf/gitserver/internal/smarthttp"
	"github.com/gitshelf/gitshelf/gitserver/internal/sshd"
	"github.com/gitshelf/gitshelf/gitserver/internal/tunnel"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/sandboxes"
	"github.com/gitshelf/gitshelf/web"
	"github.com/gitshelf/gitshelf/web/frame"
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
	writes, leases := s.service.Engines()
	s.sandboxes = &sandboxes.Desk{
		Access: s.service.Access, Demands: s.service.Demands, Writes: writes, Leases: leases, Log: parts.config.Logger, Go: s.untilDrain,
	}
	routes := &router{
		server: s,
		git:    s.withCockpit(parts, s.withLFS(parts, smarthttp.New(s.service, parts.admission, parts.config.Limits))),
		api: rest.New(rest.Config{
			Service: s.service, Sandboxes: s.sandboxes, Admission: parts.admission,
			CommitBodyBytes: parts.config.Limits.CommitBodyBytes, SpoolDir: parts.config.DataDir,
			Heartbeat: heartbeat, Draining: s.draining,
		}),
		probes: map[string]http.Handler{
			"/healthz": http.HandlerFunc(healthy),
			"/readyz":  parts.ready,
			"/metrics": parts.metrics.handler(),
		},
	}
	routes.api = tunnel.Before(routes.api)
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

func (s *Server) withCockpit(parts transportParts, next http.Handler) http.Handler {
	s.cockpit = web.NewSite(frame.Config{
		Service: s.service, Authority: parts.authority, Admission: parts.admission, Sealer: parts.sealer,
		PublicURL: parts.config.PublicURL, Draining: s.draining, Closing: s.closing,
	})
	return web.Before(s.cockpit, next)
}

// CreateCockpitLink returns a link that signs a browser in as the admin.
func (s *Server) CreateCockpitLink(ctx context.Context) (gitshelf.CockpitLink, error) {
	return asAdmin(s, func(call access.Call) (gitshelf.CockpitLink, error) {
		return s.service.People.CockpitLink(ctx, call)
	})
}

func (s *Server) newSSH(parts transportParts) *sshd.Server {
	return sshd.New(sshd.Config{
		Service: s.service, Authority: parts.authority, Admission: parts.admission, Limits: parts.config.Limits, PublicURL: parts.config.PublicURL,
		Log: parts.config.Logger, Redact: parts.log.redact, Metrics: parts.metrics.registry,
	})
}

// ServeSSH serves git to people's registered keys. At [Server.Drain] it closes
// the listener and the idle connections, and returns nil once the commands in
// flight have finished. [Server.Close] cancels them.
func (s *Server) ServeSSH(listener net.Listener) error {
	if err := s.enter(); err != nil {
		return errors.Join(err, listener.Close())
	}
	defer s.calls.Done()
	return s.ssh.Serve(s.closing, s.draining, listener)
}

// SSHHostKey returns the public key by which SSH clients know the server, as
// its type and base64. It is made when first needed, and then never changes.
func (s *Server) SSHHostKey(ctx context.Context) (string, error) {
	if err := s.enter(); err != nil {
		return "", err
	}
	defer s.calls.Done()
	key, err := s.ssh.Authority.HostKey(ctx)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey()))), nil
}

func cleanSSHURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if u, err := url.Parse(text); err == nil && u.Scheme == "ssh" && u.Hostname() != "" && !strings.ContainsAny(text, "?#") {
		if _, hasPassword := u.User.Password(); !hasPassword && strings.Trim(u.Path, "/") == "" {
			return strings.TrimRight(u.String(), "/"), nil
		}
	}
	// It is not quoted, since it may hold a password.
	return "", refusal.Failure("the SSH URL is not a plain ssh URL").
		Fix("give one such as ssh://git@git.example.com:2222, with no password, path or query")
}
