package sandboxtest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/giteatest"
	"github.com/gitshelf/gitshelf/workspace"
)

// startGitea has private copies of repositories, and returns its URL as sandboxes and caches reach it.
func (w *world) startGitea(repos map[string]*forgetest.Repo) (g *giteatest.Server, url string) {
	url, forwardTo := w.forge.Front()
	g = giteatest.Start(w.t, "http", "[server]", "ROOT_URL = "+url+"/", "[repository]", "ENABLE_PUSH_CREATE_USER = true")
	forwardTo(g.Web.String())
	login := "http.extraHeader=Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("acme:"+g.Password))
	for name, repo := range repos {
		repo.Git("-c", login, "push", "--quiet", g.URL+"/acme/"+name+".git", "main")
	}
	return g, url
}

// ticketIsFinishedFromInside has an agent do all of its part with what a sandbox gives it, against a real forge.
func ticketIsFinishedFromInside(w *world) {
	lib := w.forge.Repo("acme/lib")
	w.app.Commit("main", forgetest.Submodules(forgetest.Submodule{Path: "lib", URL: "../lib.git", Repo: lib}))
	g, url := w.startGitea(map[string]*forgetest.Repo{"app": w.app, "lib": lib, "payroll": w.forge.Repo("acme/payroll")})
	reviewer := g.AddUser(w.t, "reviewer")
	const app = "/repos/acme/app"
	g.Call(w.t, http.MethodPut, app+"/collaborators/reviewer", `{"permission": "write"}`)
	secret := g.Create(w.t, "/users/acme/tokens", `{"name": "bot", "scopes": ["write:repository", "write:issue"]}`).SHA1
	w.reconfigure(func() {
		w.variables["FORGE_TOKEN"] = secret
		w.config.Credentials = []workspace.Credential{{Match: url + "/acme/", Clone: workspace.Auth{Token: "FORGE_TOKEN"}}}
		w.config.Workspaces["fix"] = workspace.Definition{
			Image: w.Image, Repos: []workspace.Slot{workspace.Bound("app", url+"/acme/app.git")},
			Pushes: map[string]workspace.Push{"app": {Agent: true, PullRequest: &workspace.PullRequest{}}},
		}
	})
	made := w.create("fix", "ticket")
	agent := func(script string) string { w.t.Helper(); return w.sh("ticket", inApp+script) }

	equal(w, "the private submodule", agent("cat lib/README.md"), "acme/lib")
	w.contains(agent(commit("fix.txt")+"git push"), "[new branch]")
	w.contains(agent("gitshelf-sandbox pr open --title 'Mend the login'"), "#1 opened", url+"/acme/app/pulls/1")

	note := base64.StdEncoding.EncodeToString([]byte("from the reviewer\n"))
	reviewer.Call(w.t, http.MethodPost, app+"/contents/review.txt", fmt.Sprintf(`{"content": %q, "branch": %q}`, note, made.Branch))
	reviewer.Call(w.t, http.MethodPost, app+"/pulls/1/reviews", `{"event": "REQUEST_CHANGES", "body": "Add a test."}`)
	w.contains(agent("gitshelf-sandbox pr show"), "Add a test.", `"reviewer"`)
	equal(w, "the reviewer's file", agent("git pull -q; cat review.txt"), "from the reviewer")
	agent(commit("fix_test.txt") + "git push")
	tip := agent("git rev-parse HEAD")
	agent("gitshelf-sandbox pr comment 'The test is in.'; gitshelf-sandbox remember 'A fix to the login needs its own test.'")

	for _, refspec := range []string{"HEAD:main", "HEAD:refs/heads/other", "HEAD:refs/tags/v1", ":main"} {
		w.failsWith("ticket", inApp+"git push origin "+refspec)
	}
	for _, prefix := range []string{"", "gitshelf-cache::"} {
		w.failsWith("ticket", "GIT_TERMINAL_PROMPT=0 git ls-remote "+prefix+url+"/acme/payroll.git", w.directRefusal())
	}
	equal(w, "whether the agent sees the forge's token", strings.Contains(w.sh("ticket", surroundings), secret), false)

	var refs []struct {
		Ref    string
		Object struct{ SHA string }
	}
	w.check(json.Unmarshal(g.Call(w.t, http.MethodGet, app+"/git/refs", ""), &refs))
	tips := map[string]string{}
	for _, ref := range refs {
		tips[ref.Ref] = ref.Object.SHA
	}
	delete(tips, "refs/pull/1/head") // Gitea moves it in its own time.
	equal(w, "the forge's refs", fmt.Sprint(tips), fmt.Sprint(map[string]string{"refs/heads/main": w.app.Ref("main"), "refs/heads/" + made.Branch: tip}))
	w.contains(string(g.Call(w.t, http.MethodGet, app+"/issues/1/comments", "")), "The test is in.")
	equal(w, "the lessons", len(w.server.Events(w.project, gitshelf.EventLessonRecorded)), 1)
	w.ok(w.Delete(w.t.Context(), "ticket", workspace.StopOptions{}))
}
