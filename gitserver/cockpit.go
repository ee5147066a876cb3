package gitserver

import (
	"net/http"

	"github.com/gitshelf/gitshelf/gitserver/internal/web"
	"github.com/gitshelf/gitshelf/gitserver/internal/web/frame"
)

func (s *Server) withCockpit(parts transportParts, next http.Handler) http.Handler {
	return web.Before(web.NewSite(frame.Config{
		Service: s.service, Authority: parts.authority, Gate: parts.gate, Sealer: parts.sealer,
		PublicURL: parts.config.PublicURL, Draining: s.draining,
	}), next)
}
