package cockpit

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestSearch_findsAPushAndKeepsItsTextInert(t *testing.T) {
	s := start(t, gitserver.Config{})
	const hostile = `<img src=x onerror="window.ran=1">`
	files := []string{"rules/" + hostile + ".md", "# Wombats\n\nNever feed a wombat `</mark><script>window.ran=1</script>`\n"}
	for n := range 22 {
		files = append(files, fmt.Sprintf("memory/%d.md", n), "A wombat dug here, and we had to fill the hole in again.\n")
	}
	s.approve(s.write(s.agent("Test Author", "dig", "thread-1"), "Write", files...))
	b := s.signIn(testbed.AdminToken)
	search := func(status int, query string) {
		b.fill("main input[name=q]", query)
		b.followTo(status, "main form button")
	}
	b.open(home + "/search")
	search(http.StatusOK, `wombats "`+hostile[:4]+`"`)
	b.wantText("1 document", hostile, "<script>window.ran=1</script>")
	if eval[bool](b, "'ran' in window") || b.text(".hit mark") != "wombat" {
		t.Errorf("the hit ran, or its match is %q", b.text(".hit mark"))
	}

	search(http.StatusOK, "wombat")
	b.wantText("23 documents")
	if b.follow("a[rel=next]"); b.count(".hit") != 3 {
		t.Errorf("the second page has %d hits", b.count(".hit"))
	}
	b.follow(`main .tabs a[href*="path=rules"]`)
	b.follow(".hit .title")
	b.wantText("Never feed a wombat")

	b.open(home + "/search")
	search(http.StatusBadRequest, "?!")
	if b.wantText("has no word"); eval[string](b, `document.querySelector("main input").value`) != "?!" {
		t.Error("the query was lost")
	}
}

func TestScreenshots_search(t *testing.T) {
	needScreenshots(t)
	s := bigShelf(t)
	b := s.signIn(s.Owner)
	for name, query := range map[string]string{"search": "retry+timeout", "search-start": "", "search-none": "wombat"} {
		b.open(home + "/search?q=" + query)
		b.shoot(name)
	}
}
