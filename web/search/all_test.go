package search_test

import (
	"net/http"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func TestAll_showsOnlyTheViewersShelves(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	expect.Value(s.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: "acme/private"}))(t)
	for _, name := range []string{webtest.Project, "acme/private"} {
		expect.Value(s.Commit(t.Context(), name, gitshelf.CommitRequest{
			Message: "Write", Files: []gitshelf.FileEdit{{Path: "memory/a.txt", Content: []byte("A wombat of " + name)}},
		}))(t)
	}
	link := s.URL.SearchAll("wombat")
	s.SignIn(webtest.Admin).Get(link).Want(http.StatusOK).WantText("Matches in 2 of 2 shelves", "of acme/private")
	ada := s.SignIn(s.Person("Ada", webtest.Project, gitshelf.AccessRead))
	expect.Lacks(t, ada.Get(link).WantText("Matches in 1 of 1 shelf", "of acme/app").Body, "private")
	ada.Get(s.URL.SearchAll("?!")).Want(http.StatusBadRequest).WantText("has no word")
	s.SignIn(s.Person("Eve", "", "")).Get(link).Want(http.StatusOK).WantText("Nothing matches")
}
