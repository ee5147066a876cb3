package serve

import (
	"log/slog"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf/gitserver"
)

// Replicas that start together all find a project absent, and one makes it.
func TestEnsureProjects_atOnce(t *testing.T) {
	server, err := gitserver.Open(t.Context(), gitserver.Config{DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	var starting sync.WaitGroup
	for range 4 {
		starting.Go(func() {
			projects, err := ensureProjects(t.Context(), server, []string{"acme/app", "acme/web"})
			if err != nil || len(projects) != 2 || projects[1].Name != "acme/web" {
				t.Errorf("got %v and %v", projects, err)
			}
		})
	}
	starting.Wait()
	if err := server.Close(); err != nil {
		t.Error(err)
	}
}
