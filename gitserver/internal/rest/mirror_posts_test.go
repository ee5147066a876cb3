package rest_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func mirrorPosts(t *testing.T, s *servertest.Server) map[string]post {
	// It speaks no TLS, and a remote that is merely down causes no write.
	down := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(down.Close)
	added := s.Do(t, admin, "PUT", servertest.ProjectPath+"/mirrors/down", `{"url": "https://`+down.Listener.Addr().String()+`/app.git"}`)
	servertest.Decode[gitshelf.MirrorStatus](t, added, http.StatusOK)
	return map[string]post{
		anyProject + "/mirrors/{mirror}/sync": {"/projects/" + servertest.Project + "/mirrors/down/sync", "", `{"force": true}`},
	}
}
