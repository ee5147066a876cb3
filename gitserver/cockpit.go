package gitserver

import (
	"context"
	"net/http"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/core"
	"github.com/gitshelf/gitshelf/gitserver/internal/web"
	"github.com/gitshelf/gitshelf/gitserver/internal/web/frame"
)

func (s *Server) withCockpit(parts transportParts, next http.Handler) http.Handler {
	s.cockpit = web.NewSite(frame.Config{
		Service: s.service, Authority: parts.authority, Gate: parts.gate, Sealer: parts.sealer,
		PublicURL: parts.config.PublicURL, Draining: s.draining,
	})
	return web.Before(s.cockpit, next)
}

// CreateCockpitLink returns a link that signs a browser in as the admin.
func (s *Server) CreateCockpitLink(ctx context.Context) (gitshelf.CockpitLink, error) {
	return asAdmin(s, func(call core.Call) (gitshelf.CockpitLink, error) { return s.service.CockpitLink(ctx, call) })
}
