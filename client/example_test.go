package client_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
)

// A backend creates a project and mints a token. An agent commits with that
// token, and the backend sees the push.
func Example() {
	ctx := context.Background()
	url, adminToken, stop := startServer(ctx)
	defer stop()

	backend := must(client.New(client.Config{URL: url, Token: adminToken}))
	project := must(backend.CreateProject(ctx, gitshelf.ProjectRequest{Name: "acme/app"}))
	issued := must(backend.CreateToken(ctx, project.Name, gitshelf.TokenRequest{
		Demand: "fix-login",
		Person: gitshelf.Person{Name: "Ada", Email: "ada@example.com"},
		Access: gitshelf.AccessWrite,
	}))

	agent := must(client.New(client.Config{URL: url, Token: issued.Token}))
	must(agent.Commit(ctx, project.Name, gitshelf.CommitRequest{
		Message: "Record a lesson",
		Files:   []gitshelf.FileEdit{{Path: "memory/login.md", Content: []byte("# Login\n\nSessions last an hour.\n")}},
	}))

	for event, err := range backend.WatchEvents(ctx, project.Name, project.Seq) {
		if err != nil {
			log.Fatal(err)
		}
		if event.Type == gitshelf.EventPush {
			fmt.Println(event.Actor.Demand, event.Paths[0].Change, event.Paths[0].Path)
			break
		}
	}
	// Output: fix-login added memory/login.md
}

// startServer stands in for a remote server.
func startServer(ctx context.Context) (url, adminToken string, stop func()) {
	dir, adminToken := must(os.MkdirTemp("", "gitshelf-example-")), rand.Text()+rand.Text()
	server := must(gitserver.Open(ctx, gitserver.Config{DataDir: dir, AdminToken: adminToken, Logger: slog.New(slog.DiscardHandler)}))
	web := httptest.NewServer(server.Handler())
	return web.URL, adminToken, func() {
		web.Close()
		_ = server.Close()
		_ = os.RemoveAll(dir)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
