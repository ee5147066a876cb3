package rest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func webhookPosts(t *testing.T, s *servertest.Server) map[string]post {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	named := func(name string) string { return `{"name": "` + name + `", "url": "` + receiver.URL + `"}` }
	posts := map[string]post{}
	for pattern, path := range map[string]string{anyProject: "/projects/" + servertest.Project, "/orgs/{org}": "/orgs/acme"} {
		pattern, path = pattern+"/webhooks", path+"/webhooks"
		servertest.Decode[gitshelf.IssuedWebhook](t, s.Do(t, admin, "POST", wire.Prefix+path, named("hook")), http.StatusCreated)
		posts[pattern] = post{path, named("new"), named("newer")}
		posts[pattern+"/{webhook}/rotate"] = post{path + "/hook/rotate", "", `{"secret": "whsec_` + strings.Repeat("A", 32) + `"}`}
		posts[pattern+"/{webhook}/replay"] = post{path + "/hook/replay", `{"project": "acme/app", "from": 1}`, `{"project": "acme/app", "from": 2}`}
	}
	return posts
}
