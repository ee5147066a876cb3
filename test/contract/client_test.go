package contract

import (
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
)

// The tests in test/cli cover the client's other methods, through the commands.

func TestClient_HistoryDiffAndRefs(t *testing.T) {
	t.Parallel()
	f, c := remote(t)
	first := f.commit("", edit("rules/a b.md", "one\n"))
	second := f.commit("", edit("rules/a b.md", "two\n"), edit("index/c.md", "c\n"))
	third := f.commit("", edit("index/c.md", "d\n"))

	query := gitshelf.HistoryQuery{Path: "rules/a b.md", FirstParent: true, Limit: 1}
	for _, want := range []string{second.After, first.After} {
		page, err := c.History(f.Context(), app, query)
		if err != nil || len(page.Commits) != 1 || page.Commits[0].ID != want {
			t.Fatalf("history gave %+v, %v; want %s", page, err, want)
		}
		query.After = page.Next
	}
	diff, err := c.Diff(f.Context(), app, gitshelf.DiffQuery{From: first.After, To: third.After, Path: "rules"})
	if err != nil || len(diff.Paths) != 1 || !strings.Contains(diff.Patch, "-one\n+two\n") {
		t.Errorf("diff gave %+v, %v", diff, err)
	}
	refs, err := c.ListRefs(f.Context(), app)
	if err != nil || !slices.Equal(refs, []gitshelf.Ref{{Name: "refs/heads/main", ID: third.After}}) {
		t.Errorf("refs gave %+v, %v", refs, err)
	}
}

func TestClient_Events_pages(t *testing.T) {
	t.Parallel()
	f, c := remote(t)
	f.mint("d1")
	f.mint("d1")
	page, err := c.Events(f.Context(), app, gitshelf.EventQuery{After: 1, Limit: 1})
	if err != nil || len(page.Events) != 1 || page.Next != 2 || !page.More {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestClient_withoutAToken(t *testing.T) {
	t.Parallel()
	f := embedded(t)
	document, err := f.as("").OpenAPI(f.Context())
	if err != nil || !strings.Contains(string(document), `"openapi"`) {
		t.Errorf("got %.80s, %v", document, err)
	}
	f.refused("listing", failure(f.as("").ListProjects(f.Context())), gitshelf.ErrUnauthenticated)
}

func TestClient_WatchEvents_endsWhenItsTokenIsRevoked(t *testing.T) {
	t.Parallel()
	f, admin := remote(t)
	issued := f.mint("d1")
	f.repo = f.as(issued.Token)
	w := f.watch(0)
	w.expect(1, gitshelf.EventProjectCreated)
	f.ok(admin.RevokeToken(f.Context(), app, issued.ID))
	f.refused("the watch", w.end(), gitshelf.ErrUnauthenticated)
}
