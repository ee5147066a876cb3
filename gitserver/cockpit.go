package gitserver

import "net/http"

func (s *Server) withCockpit(_ transportParts, next http.Handler) http.Handler { return next }
