package rest_test

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

// purgePosts has a project of its own, as a purge gives commits new ids.
func purgePosts(t *testing.T, s *servertest.Server) map[string]post {
	const project = "acme/leaky"
	if _, err := s.CreateProject(t.Context(), gitshelf.ProjectRequest{Name: project}); err != nil {
		t.Fatal(err)
	}
	files := []gitshelf.FileEdit{{Path: "memory/a.md", Content: []byte("a")}, {Path: "memory/b.md", Content: []byte("b")}}
	if _, err := s.Commit(t.Context(), project, gitshelf.CommitRequest{Message: "Leak", Files: files}); err != nil {
		t.Fatal(err)
	}
	return map[string]post{anyProject + "/purges": {
		"/projects/" + project + "/purges",
		`{"paths": ["memory/a.md"], "confirm": "acme/leaky"}`,
		`{"paths": ["memory/b.md"], "confirm": "acme/leaky"}`,
	}}
}
