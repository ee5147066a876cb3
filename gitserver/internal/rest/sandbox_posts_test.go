package rest_test

import (
	"context"
	"crypto/rand"
	"io"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
	"github.com/gitshelf/gitshelf/workspace"
)

// fickleCluster never answers alike twice, so only the first result can equal itself.
type fickleCluster struct{ executor.Cluster }

func (fickleCluster) Get(_ context.Context, name string) (gitshelf.Sandbox, error) {
	return gitshelf.Sandbox{Name: name, ProjectName: servertest.Project, Demand: "work", Node: rand.Text(), CreatedAt: time.Now()}, nil
}

func (c fickleCluster) List(ctx context.Context) ([]gitshelf.Sandbox, error) {
	box, err := c.Get(ctx, "box")
	return []gitshelf.Sandbox{box}, err
}

func (c fickleCluster) Create(ctx context.Context, p plan.Plan, _ io.Writer) (gitshelf.Sandbox, error) {
	return c.Get(ctx, p.Name)
}

func (c fickleCluster) Suspend(ctx context.Context, name string, _ bool) (gitshelf.Sandbox, error) {
	return c.Get(ctx, name)
}

func (c fickleCluster) Resume(ctx context.Context, name string, _ io.Writer, _ executor.Reviser) (gitshelf.Sandbox, error) {
	return c.Get(ctx, name)
}

func (fickleCluster) Push(context.Context, string, gitshelf.PushRequest, executor.Reviser) (gitshelf.Publication, error) {
	return gitshelf.Publication{Commit: rand.Text()}, nil
}

func sandboxPosts(t *testing.T, s *servertest.Server) map[string]post {
	config := workspace.Config{Executor: "kubernetes", Workspaces: map[string]workspace.Definition{"fix": {Image: "box"}}}
	connector := executor.NewConnector(func(executor.Settings) (executor.Cluster, error) { return fickleCluster{}, nil })
	options := workspace.Options{Cluster: workspace.Cluster(connector), StateDir: t.TempDir()}
	s.ShowWorkspaces(expect.Value(workspace.NewManager(t.Context(), config, options))(t))
	const route, box = anyProject + "/sandboxes", anyProject + "/sandboxes/box"
	return map[string]post{
		route:                        {"", `{"workspace": "fix", "name": "a"}`, `{"workspace": "fix", "name": "b"}`},
		route + "/{sandbox}/suspend": {path: box + "/suspend"},
		route + "/{sandbox}/resume":  {path: box + "/resume"},
		route + "/{sandbox}/publish": {box + "/publish", `{"slot": "a"}`, `{"slot": "b"}`},
	}
}
