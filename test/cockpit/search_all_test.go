package cockpit

import (
	"net/http"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestSearchAll_leadsToEachShelfAndKeepsItsTextInert(t *testing.T) {
	s := start(t, gitserver.Config{})
	const hostile = `<img src=x onerror="window.ran=1">`
	s.write(s.agent("Test Author", "dig", "thread-1"), "Write",
		"memory/"+hostile+".md", "# Wombats\n\nNever feed a wombat </mark><script>window.ran=1</script>\n")
	var files []gitshelf.FileEdit
	for _, name := range []string{"holes", "fences", "nights", "roads"} {
		files = append(files, gitshelf.FileEdit{Path: "memory/" + name + ".md", Content: []byte("# On " + name + "\n\nA wombat dug here, and we had to fill it in.\n")})
	}
	expect.Value(s.API.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: "acme/garden"}))(t)
	expect.Value(s.API.Commit(t.Context(), "acme/garden", gitshelf.CommitRequest{Message: "Write", Files: files}))(t)

	b := s.signIn(testbed.AdminToken)
	b.follow(`.sitenav a[href$="/search"]`)
	b.fill("main input[name=q]", "wombat")
	b.followTo(http.StatusOK, "main form button")
	b.wantText("Matches in 2 of 2 shelves", hostile)
	if eval[bool](b, "'ran' in window") || b.count(".hit") != 4 {
		t.Errorf("a hit ran, or there are %d", b.count(".hit"))
	}
	b.shoot("search-all")
	b.follow(".shelf-hits .more")
	b.wantText("4 documents")
}
