package activity_test

import (
	"io"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
)

const project = webtest.Project

type fixture struct {
	*webtest.Server
	t     *testing.T
	admin *webtest.Visitor
}

func start(t *testing.T) fixture {
	t.Parallel()
	s := webtest.Start(t, gitserver.Config{})
	return fixture{Server: s, t: t, admin: s.SignIn(webtest.Admin)}
}

func (f fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) member(name string, access gitshelf.Access) *webtest.Visitor {
	return f.SignIn(f.Person(name, project, access))
}

// agent works on a demand for a person.
func (f fixture) agent(demand, person string) *client.Client {
	f.t.Helper()
	token, err := f.CreateToken(f.t.Context(), project, gitshelf.TokenRequest{
		Demand: demand, Access: gitshelf.AccessWrite, Person: gitshelf.Person{Name: person, Email: webtest.Email(person)},
	})
	f.ok(err)
	api, err := client.New(client.Config{URL: f.Web.URL, Token: token.Token})
	f.ok(err)
	return api
}

// edits takes paths and contents in turn. An empty content deletes.
func edits(pairs ...string) (files []gitshelf.FileEdit) {
	for i := 0; i < len(pairs); i += 2 {
		files = append(files, gitshelf.FileEdit{Path: pairs[i], Content: []byte(pairs[i+1]), Delete: pairs[i+1] == ""})
	}
	return files
}

func (f fixture) commit(api *client.Client, message string, pairs ...string) gitshelf.Event {
	f.t.Helper()
	event, err := api.Commit(f.t.Context(), project, gitshelf.CommitRequest{Message: message, Files: edits(pairs...)})
	f.ok(err)
	return event
}

// wantFiles takes paths and contents in turn. An empty content means no file.
func (f fixture) wantFiles(pairs ...string) {
	f.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		var content []byte
		if file, err := f.API.ReadFile(f.t.Context(), project, "", pairs[i]); err == nil {
			content, err = io.ReadAll(file)
			f.ok(err)
			f.ok(file.Close())
		}
		if string(content) != pairs[i+1] {
			f.t.Errorf("%q holds %q, want %q", pairs[i], content, pairs[i+1])
		}
	}
}

func (f fixture) wantCount(page *webtest.Page, selector string, want int) {
	f.t.Helper()
	if got := page.Find(selector).Length(); got != want {
		f.t.Errorf("%s has %d of %s, want %d: %s", page.Link, got, selector, want, page.Text("main"))
	}
}
