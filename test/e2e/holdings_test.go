package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// pushOfRefs returns the arguments that push HEAD to count refs, named by format.
func pushOfRefs(format string, count int) []string {
	args := []string{"push", "--quiet", "origin"}
	for i := range count {
		args = append(args, "HEAD:"+fmt.Sprintf(format, i))
	}
	return args
}

func TestDemand_refsAreBounded(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	r := p.agent("greedy")
	r.Git(pushOfRefs(wire.ParkedRefsOf("greedy")+"%d", 499)...)
	r.Git(pushOfRefs("refs/heads/b%d", 600)...)
	r.Git(pushOfRefs("refs/tags/t%d", 399)...)
	r.Refused("has made 1000", pushOfRefs("refs/notes/n%d", 2)...)
	equal(t, "the notes refs that fitted", strings.Count(r.Git("ls-remote", "origin", "refs/notes/*"), "refs/notes/"), 1)
	r.Refused("under 500 names", pushOfRefs(wire.ParkedRefsOf("greedy")+"more%d", 2)...)
	equal(t, "the parked refs", strings.Count(r.Git("ls-remote", "origin"), wire.ParkedRefs), 500)

	r.Write("index/a.md", "a")
	r.Commit("Write")
	r.Git("push", "origin", "HEAD:main", "HEAD:b1")
	r.Refused("git push origin --delete", "push", "origin", "HEAD:refs/heads/another")
	p.agent("modest").Git("push", "origin", "HEAD:refs/heads/modest")
	r.Git("push", "origin", "--delete", "b0")
	r.Git("push", "origin", "HEAD:refs/heads/another")
}

func TestDemand_aConflictTooManyLosesNoWork(t *testing.T) {
	const most = 100
	p := start(t, gitshelf.KindShelf)
	r, greedy := p.agent("greedy"), p.Client(p.token("greedy"))
	base := r.Git("rev-parse", "HEAD")
	theirs := gitshelf.CommitRequest{Message: "Write"}
	for i := range most + 1 {
		theirs.Files = append(theirs.Files, gitshelf.FileEdit{Path: fmt.Sprintf("index/%d.txt", i), Content: []byte("theirs\n")})
	}
	must(p.API.Commit(t.Context(), p.name, theirs))(t)
	for i, file := range theirs.Files {
		file.Content = []byte("ours\n")
		_, err := greedy.Commit(t.Context(), p.name, gitshelf.CommitRequest{Message: "Write", Base: base, Files: []gitshelf.FileEdit{file}})
		equal(t, fmt.Sprint("whether it is kept: ", err), strings.Contains(fmt.Sprint(err), "are kept at"), i < most)
	}

	r.Write(theirs.Files[most].Path, "ours\n")
	ours := r.Commit("Write")
	said := r.Refused("NOT kept", "push", "origin", "HEAD:main")
	_, rest, _ := strings.Cut(said, "git push origin ")
	r.Shell("git push origin " + strings.Fields(rest)[0])
	contains(t, r.Git("ls-remote", "origin", "refs/heads/conflict-*"), ours)
	r.Refused("CONFLICT", "pull", "--no-rebase", "--no-edit", "origin", "main")
	r.Write(theirs.Files[most].Path, "both\n")
	r.Git("commit", "-a", "--no-edit")
	r.Git("push", "origin", "HEAD:main")
}

func TestRefs_pageOnlyWhenAsked(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	r := p.admin()
	r.Git(pushOfRefs("refs/heads/b%d", 1000)...)
	r.Git(pushOfRefs("refs/tags/t%d", 2)...)
	get := func(query string) (page wire.RefList) {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, p.URL+"/api/v1/projects/"+p.name+"/refs?"+query, nil))(t)
		request.Header.Set("Authorization", "Bearer "+testbed.AdminToken)
		response := must(http.DefaultClient.Do(request))(t) //nolint:bodyclose // it is, past must
		defer func() { _ = response.Body.Close() }()
		must(0, json.NewDecoder(response.Body).Decode(&page))(t)
		return page
	}
	all, first := get(""), get("limit=5000")
	last := get("limit=3&after=" + url.QueryEscape(first.Next))
	equal(t, "the sizes", fmt.Sprint(len(all.Refs), len(first.Refs), len(last.Refs)), "1003 1000 3")
	equal(t, "the cursors at the end", all.Next+last.Next, "")
	equal(t, "the pages together", fmt.Sprint(first.Refs, last.Refs), fmt.Sprint(all.Refs[:1000], all.Refs[1000:]))
	equal(t, "the client's list", fmt.Sprint(must(p.API.ListRefs(t.Context(), p.name))(t)), fmt.Sprint(all.Refs))
}
