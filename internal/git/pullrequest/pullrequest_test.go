package pullrequest

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/githubapp"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
)

func TestEndpoints(t *testing.T) {
	for _, c := range []struct{ url, api, want string }{
		{"https://github.com/acme/app.git", "", "https://api.github.com acme/app;"},
		{"https://acme.ghe.com/acme/app", "", "https://api.acme.ghe.com acme/app;"},
		{"https://gitlab.com/acme/team/app.git", "", "https://gitlab.com/api/v4 acme/team/app;"},
		{"https://git.example/tea/acme/app", "", "https://git.example/api/v4 tea/acme/app;https://git.example/tea/api/v1 acme/app;"},
		{"https://git.example/lab/acme/team/app", "https://git.example/lab/api/v4/", "https://git.example/lab/api/v4 acme/team/app;"},
		{"https://ssh.example/acme/team/app", "https://git.example/api/v4", "https://git.example/api/v4 acme/team/app;"},
		{"https://ssh.github.com/acme/app", "https://api.github.com", "https://api.github.com acme/app;"},
	} {
		got := ""
		for _, e := range endpoints(expect.Must(repourl.Parse(c.url)), c.api) {
			got += e.base + " " + e.repository + ";"
		}
		expect.Equal(t, c.url, got, c.want)
	}
	for _, api := range []string{"http://git.example/api/v1", "https://git.example", "https://me:secret@git.example/api/v4", "https://api.example"} {
		expect.Refused(t, CheckAPI(api), gitshelf.ErrInvalid, "not the https URL")
	}
}

// obeyed is what GitLab, Prow, GitHub's apps, bors and Atlantis look for.
var obeyed = regexp.MustCompile(`(?im)(^|\s)/(merge|approve|lgtm)(\s|$)|@(bors|dependabot)|^\s*(bors|atlantis)\b|^\s*!merge`)

func TestDescribe_leavesNoCommandAndOneBlock(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"/", "merge", "/approve", "/LGTM", "@", "@bors", "dependabot", "bors", "Atlantis", "!", " r+", " ", "\t", "\n", "\r", "\x00", "\x1b[0m", "\u202e",
		"\xff", "\u00a0", "```", "`", "a", "<!-- ", "gitshelf:end -->", beginMarker, endMarker,
	})
	rapid.Check(t, func(t *rapid.T) {
		draw := func(what string) string { return strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, what), "") }
		author := Author{Person: draw("person"), Demand: "fix"}
		first := author.describe("Before.", draw("body")) + "\nAfter."
		if found := obeyed.FindString(strings.ReplaceAll(first, "\r", "")); found != "" {
			t.Fatalf("%q has the command %q", first, found)
		}
		if got, want := author.describe(first, "New."), author.describe("Before.", "New.")+"\nAfter."; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestDefuse_leavesPathsAndLinks(t *testing.T) {
	const text = "See https://git.example/acme/app/-/merge_requests/1, ./run, src/merge and/or </b>:\n/usr/bin/env left-pad@1.3.0\n![a](b.png)"
	expect.Equal(t, "the text", defuse(text), text)
}

func TestBranch_onAnAwkwardForge(t *testing.T) {
	t.Parallel()
	m := newMock(t, "acme/app", (*forgetest.Repo).AsGitHub)
	ctx, b := t.Context(), branchOf(m, "fix")
	m.commit("fix", "Mend it")
	answer := func(method, suffix string, respond http.HandlerFunc) {
		m.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			matches := r.Method == method && strings.HasSuffix(r.URL.Path, suffix)
			if matches {
				respond(w, r)
			}
			return matches
		})
	}
	open := func(title, body string) error {
		_, _, err := b.Open(ctx, title, body)
		return err
	}

	expect.Refused(t, open("", string(m.forge.WriteKey.Private)), gitshelf.ErrRefused, "private key")
	expect.Refused(t, open(strings.Repeat("a", 241), ""), gitshelf.ErrInvalid, "shorten")
	expect.Refused(t, open("", strings.Repeat("a", 60_001)), gitshelf.ErrTooLarge, "shorten")

	// Were the redirect followed, the other repository would get the pull request.
	other := m.forge.Repo("acme/other")
	other.Commit("fix", forgetest.Files{"a.txt": "a"})
	other.AsGitHub()
	for method, suffix := range map[string]string{http.MethodGet: "/acme/app", http.MethodPost: "/pulls"} {
		answer(method, suffix, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, strings.Replace(r.URL.Path, "/app", "/other", 1), http.StatusTemporaryRedirect)
		})
		expect.Refused(t, open("", ""), gitshelf.ErrRefused, "no redirect is followed")
	}
	answer(http.MethodPost, "/pulls", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, `{"message": "Validation Failed", "errors": [{"message": "No commits, says `+r.Header.Get("Authorization")+`"}]}`, http.StatusUnprocessableEntity)
	})
	expect.Refused(t, open("", ""), gitshelf.ErrRefused, "No commits, says Bearer ***")
	answer(http.MethodGet, "/acme/app", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.WriteHeader(http.StatusForbidden)
	})
	expect.Refused(t, open("", ""), gitshelf.ErrRateLimited, "few minutes")
	answer(http.MethodGet, "/acme/app", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") })
	expect.Refused(t, open("", ""), gitshelf.ErrNotFound, "give that as api")
	m.Intercept(nil)
	b.Remote.Credential.Password = m.forge.ReadToken
	expect.Refused(t, open("", ""), gitshelf.ErrForbidden, "write access to pull requests")

	app := m.forge.InstallApp("app")
	b.Remote.Credential = forge.Credential{GitHubApp: expect.Must(githubapp.FromSecret("app", app.Secret))}
	expect.NoError(t, open("", ""))
	app.Revoke()

	// Of two threads that open at once, the second finds the first's.
	lists := 0
	m.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("head") {
			if lists++; lists == 1 {
				fmt.Fprint(w, "[]")
				return true
			}
		}
		return false
	})
	expect.NoError(t, open("Second", ""))
	expect.Equal(t, "the title", m.Get(1).Title, "Second")

	for range 10 {
		m.say(1, forgetest.Note{Body: strings.Repeat("é", maxCommentBytes)})
	}
	m.say(1, forgetest.Note{Body: "The last word"})
	answer(http.MethodGet, "/check-runs", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	view := expect.Value(b.Show(ctx))(t)
	expect.Equal(t, "the newest comment", view.Comments[len(view.Comments)-1].Body, "The last word")
	expect.Contains(t, fmt.Sprint(view.Omitted), "some checks", "the end of comment c10", "the oldest 3 comments")
}

func TestOpen_runsNoQuickActionOfAPersons(t *testing.T) {
	t.Parallel()
	m := newMock(t, "acme/app", (*forgetest.Repo).AsGitLab)
	m.commit("fix", "Mend it")
	m.propose("fix", "Imported.\n/merge\nMore.", false)
	view, _, err := branchOf(m, "fix").Open(t.Context(), "", "Ours.")
	expect.NoError(t, err)
	expect.Equal(t, "the state", view.State, gitshelf.PullRequestOpen)
}
