package web_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

func addProjects(t testing.TB, s *webtest.Server, count int) {
	for i := range count {
		if _, err := s.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: fmt.Sprintf("many/p%04d", i), Kind: gitshelf.KindPlain}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestProjects_showsOnlyTheViewers(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	addProjects(t, s, 1)
	must(s.Commit(t.Context(), webtest.Project, gitshelf.CommitRequest{
		Message: "Fix \u202etxt " + webtest.Hostile, Files: []gitshelf.FileEdit{{Path: "rules/a.md", Content: []byte("# A")}},
	}))(t)
	for _, name := range []string{webtest.Project, "many/p0000"} {
		must(s.API.RaiseAttention(t.Context(), name, "Which database?"))(t)
	}
	page := s.SignIn(s.Person("Ada", webtest.Project, gitshelf.AccessRead)).Get(s.URL.Projects()).Want(http.StatusOK)
	page.WantText("1 open", "Fix U+202Etxt "+webtest.Hostile, "Admin")
	wantEqual(t, "projects", page.Text(".title"), webtest.Project)
	wantEqual(t, "items in the navigation", page.Text(".sitenav .counter"), "1")
	wantEqual(t, "what is copied", page.Find("[data-copy]").AttrOr("data-copy", ""), s.Web.URL+"/acme/app.git")

	s.SignIn(s.Person("Eve", "", "")).Get(s.URL.Projects()).WantText("You are in no project", "--person eve@example.com")
}

func TestProjects_pagesAndFilters(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	addProjects(t, s, 51)
	for _, token := range []string{webtest.Admin, s.Person("Ada", "many", gitshelf.AccessRead)} {
		v := s.SignIn(token)
		first := v.Get(s.URL.Projects() + "?q=MANY/")
		wantEqual(t, "rows", first.Find(".title").Length(), 50)
		last := v.Get(first.Find("[rel=next]").AttrOr("href", ""))
		wantEqual(t, "the second page", last.Text(".title")+" "+last.Text(".pager"), "many/p0050 First page")
		v.Get(s.URL.With(s.URL.Projects(), "q", webtest.Hostile)).Want(http.StatusOK).WantText("No project matches")
	}
}

func TestProjects_create(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	page := s.SignIn(s.Person("Ada", "acme", gitshelf.AccessAdmin)).Get(s.URL.NewProject())
	page = page.Submit("#create", "name", "app").Want(http.StatusConflict).WantText("exists already")
	page = page.Submit("#create", "name", webtest.Hostile, "kind", "plain").Want(http.StatusBadRequest).WantText("is no project name", "Fix: ")
	wantEqual(t, "what was typed", page.Find("#create [name=name]").AttrOr("value", ""), webtest.Hostile)
	page.Submit("#create", "name", "Code").Want(http.StatusOK).WantText("Created acme/code.")
	wantEqual(t, "its kind", must(s.Project(t.Context(), "acme/code"))(t).Kind, gitshelf.KindPlain)
}

func BenchmarkProjects(b *testing.B) {
	s := webtest.Start(b, gitserver.Config{})
	addProjects(b, s, 3000)
	v := s.SignIn(s.Person("Ada", "many", gitshelf.AccessRead))
	for name, query := range map[string]string{"first": "", "filtered": "?q=p2999"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if page := v.Get(s.URL.Projects() + query); page.Status != http.StatusOK {
					b.Fatal(page.Body)
				}
			}
		})
	}
}
