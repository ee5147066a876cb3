package pullrequest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/giteatest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// giteaSite is a real Gitea, with a private repository.
type giteaSite struct {
	t               *testing.T
	owner, reviewer *giteatest.Server
	token           string
}

const giteaRepo = "/repos/acme/app"

func newGiteaSite(t *testing.T) giteaSite {
	g := giteatest.Start(t, "https", "[api]", "MAX_RESPONSE_ITEMS = 2", "[service]", "REQUIRE_SIGNIN_VIEW = true")
	s := giteaSite{t: t, owner: g, reviewer: g.AddUser(t, "reviewer")}
	g.Call(t, http.MethodPost, "/user/repos", `{"name": "app", "private": true, "auto_init": true, "default_branch": "main"}`)
	g.Call(t, http.MethodPut, giteaRepo+"/collaborators/reviewer", `{"permission": "write"}`)
	s.token = g.Create(t, "/users/acme/tokens", `{"name": "bot", "scopes": ["write:repository", "write:issue"]}`).SHA1
	return s
}

func (s giteaSite) remote() forge.Remote {
	return forge.Remote{URL: expect.Must(repourl.Parse(s.owner.URL + "/acme/app.git")), Credential: forge.Credential{Password: s.token, CA: s.owner.CA}}
}

func (s giteaSite) commit(branch, message string) {
	content := base64.StdEncoding.EncodeToString([]byte(branch + "\ntwo\n"))
	s.owner.Call(s.t, http.MethodPost, giteaRepo+"/contents/a.txt", fmt.Sprintf(`{"content": %q, "new_branch": %q, "message": %q}`, content, branch, message))
}

func (s giteaSite) propose(branch, body string, fromFork bool) int64 {
	if fromFork {
		s.reviewer.Call(s.t, http.MethodPost, giteaRepo+"/forks", `{}`)
		branch = "reviewer:" + branch
	}
	var made struct{ Number int64 }
	proposed := fmt.Sprintf(`{"title": "By a person", "body": %q, "head": %q, "base": "main"}`, body, branch)
	expect.NoError(s.t, json.Unmarshal(s.reviewer.Call(s.t, http.MethodPost, giteaRepo+"/pulls", proposed), &made))
	return made.Number
}

func (s giteaSite) say(number int64, note forgetest.Note) {
	reviews := fmt.Sprintf("%s/pulls/%d/reviews", giteaRepo, number)
	placed := fmt.Sprintf(`"comments": [{"body": %q, "path": %q, "new_position": %d}]`, note.Body, note.Path, note.Line)
	switch {
	case note.Hidden:
		s.reviewer.Call(s.t, http.MethodPost, reviews, `{"event": "PENDING", "body": "unsent", `+placed+`}`)
	case note.Path != "":
		s.reviewer.Call(s.t, http.MethodPost, reviews, `{"event": "COMMENT", `+placed+`}`)
	case note.Review != "":
		s.reviewer.Call(s.t, http.MethodPost, reviews, fmt.Sprintf(`{"event": "REQUEST_CHANGES", "body": %q}`, note.Body))
	default:
		s.reviewer.Call(s.t, http.MethodPost, fmt.Sprintf("%s/issues/%d/comments", giteaRepo, number), fmt.Sprintf(`{"body": %q}`, note.Body))
	}
}

func (s giteaSite) check(commit, name string, passed bool) {
	state := map[bool]string{true: "success", false: "failure"}[passed]
	s.reviewer.Call(s.t, http.MethodPost, giteaRepo+"/statuses/"+commit, fmt.Sprintf(`{"context": %q, "state": %q}`, name, state))
}

func (s giteaSite) markReady(number int64, title string) {
	s.reviewer.Call(s.t, http.MethodPatch, fmt.Sprint(giteaRepo, "/pulls/", number), fmt.Sprintf(`{"title": %q}`, title))
}

func (s giteaSite) merge(number int64) {
	path := fmt.Sprint(giteaRepo, "/pulls/", number)
	testbed.Eventually(s.t, "Gitea finds that it can be merged", func() bool {
		var found struct{ Mergeable bool }
		return json.Unmarshal(s.owner.Call(s.t, http.MethodGet, path, ""), &found) == nil && found.Mergeable
	})
	s.owner.Call(s.t, http.MethodPost, path+"/merge", `{"Do": "merge", "delete_branch_after_merge": true}`)
}
