package gitserver

import (
	"context"
	"net/http"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/web"
	"github.com/gitshelf/gitshelf/web/frame"
)

func (s *Server) withCockpit(parts transportParts, next http.Handler) http.Handler {
	s.cockpit = web.NewSite(frame.Config{
		Service: s.service, Authority: parts.authority, Admission: parts.admission, Sealer: parts.sealer,
		PublicURL: parts.config.PublicURL, Draining: s.draining,
	})
	return web.Before(s.cockpit, next)
}

// CreateCockpitLink returns a link that signs a browser in as the admin.
func (s *Server) CreateCockpitLink(ctx context.Context) (gitshelf.CockpitLink, error) {
	return asAdmin(s, func(call access.Call) (gitshelf.CockpitLink, error) {
		return s.service.People.CockpitLink(ctx, call)
	})
}
