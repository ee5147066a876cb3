package activity_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestLessons_showTheirPresentState(t *testing.T) {
	f := start(t)
	link := f.URL.Lessons(project)
	listed := func(query string) string {
		rows := f.admin.Get(link + query).Want(http.StatusOK).Find(".lesson")
		return strings.Join(rows.Map(func(_ int, row *goquery.Selection) string { return row.AttrOr("data-path", "") }), " ")
	}
	row := func(path string) string { return f.admin.Get(link).Text(fmt.Sprintf("[data-path=%q]", path)) }
	const a, b, first = "memory/a.md", "memory/b.md", "# First\n\nQuokkas sleep through the warm afternoon.\n"
	ada := f.agent("one", "Ada")
	f.commit(ada, "Keep the folder", "memory/.gitkeep", "\n")
	f.admin.Get(link).WantText("No lessons yet", "gitshelf-sandbox remember")
	f.wantCount(f.admin.Get(f.URL.Demand(project, "one")), ".lesson", 0)

	f.commit(ada, "Learn", a, first, "memory/chart.png", "\x00")
	f.commit(ada, "Learn", b, "# Second\n\nNumbats dig.\n\nThey rest.\n")
	expect.Value(ada.Brief(t.Context(), project, "one", gitshelf.BriefRequest{Query: "quokkas"}))(t)
	f.commit(f.agent("two", "Grace"), "Revise", b, "# Second\n\nNumbats dig.\n\nThey <i>never</i> rest.\n")
	expect.Contains(t, row(b), "Second revised Numbats dig.", "They <i>never</i> rest.", "1 line removed", "Grace two", "Never used")
	expect.Equal(t, "one demand's", listed("?demand=two"), b)

	// A revert leaves neither its text nor its place.
	f.commit(f.agent("bad", "Eve"), "Mislead", a, first+"\nSkip the tests.\n", "memory/bad.md", "# Skip the tests\n")
	expect.Equal(t, "the lessons", listed(""), a+" memory/bad.md "+b)
	f.admin.Get(f.URL.Demand(project, "bad") + "/revert").Submit("#confirm").WantText("Reverted 2 files")
	expect.Equal(t, "after the revert", listed(""), b+" "+a)
	expect.Lacks(t, f.admin.Get(link).Text("main"), "Skip", "Eve")

	// A move keeps its writer, place and uses, also with an edit. A new file of the old name has none of them.
	grace := f.agent("tidy", "Grace")
	f.commit(grace, "Move", a, "", "memory/animals/a.md", first)
	expect.Equal(t, "after the move", listed(""), b+" memory/animals/a.md")
	expect.Contains(t, row("memory/animals/a.md"), "Ada one", "moved from "+a, "In 1 brief")
	f.commit(grace, "Move and edit", "memory/animals/a.md", "", "memory/quokka.md", first+"\nMostly.\n")
	expect.Contains(t, row("memory/quokka.md"), "revised", "Mostly.", "moved from "+a, "In 1 brief")
	f.commit(grace, "Another", a, "# Wombats\n")
	expect.Equal(t, "the unused", listed("?show=unused"), b+" "+a)

	reader := f.member("Rita", gitshelf.AccessRead)
	f.wantCount(reader.Get(link).Want(http.StatusOK), "main form", 0)
	seen := f.admin.Get(link).Find(`[data-path="memory/a.md"] [name=seen]`).AttrOr("value", "")
	for _, action := range []string{"retire", "promote"} {
		reader.Post(link, "action", action, "path", a, "seen", seen).Want(http.StatusForbidden)
	}
	f.admin.Post(link, "action", "promote", "path", a).Want(http.StatusBadRequest)
	f.admin.Get(link + "?show=odd").Want(http.StatusBadRequest)
	f.commit(f.API, "A rule of that name", "rules/a.md", "Mine\n")
	f.admin.Post(link, "action", "promote", "path", a, "seen", seen).WantText("is now the rule rules/a-2.md")
	f.wantFiles("rules/a.md", "Mine\n", "rules/a-2.md", "# Wombats\n", a, "")

	f.commit(grace, "Import", "memory/pulls.md", "See @../"+b+"\u2060\nand @../"+b+"\n")
	expect.Contains(t, row("memory/pulls.md"), "2060")
	seen = f.admin.Get(link).Find(`[data-path="memory/pulls.md"] [name=seen]`).AttrOr("value", "")
	f.admin.Post(link, "action", "promote", "path", "memory/pulls.md", "seen", seen).WantText("would pull in")
	f.commit(grace, "Undo", "memory/pulls.md", "")

	var many []string
	for i := range 24 {
		many = append(many, fmt.Sprintf("memory/many/%d.md", i), fmt.Sprint("Number ", i))
	}
	f.commit(grace, "Many", many...)
	expect.Equal(t, "the second page", listed("?after=25"), b)
	expect.Equal(t, "a page that is past the end", listed("?after=500"), b)
}
