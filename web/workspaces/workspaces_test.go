package workspaces_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/internal/testkit/webtest"
	"github.com/gitshelf/gitshelf/workspace"
)

const app, web = "https://forge.example/acme/app.git", "https://forge.example/acme/web.git"

// cluster runs nothing. Each start ends when the test sends its outcome.
type cluster struct {
	executor.Cluster
	status   workspace.Status
	down     error
	plans    chan plan.Plan
	outcomes chan error
	// left is what a failed start has left behind.
	left atomic.Pointer[gitshelf.Sandbox]
}

func (c *cluster) connect(executor.Settings) (executor.Cluster, error) { return c, nil }

func (c *cluster) List(context.Context) ([]gitshelf.Sandbox, error) {
	return append([]gitshelf.Sandbox{}, c.status.Sandboxes...), c.down
}

func (c *cluster) Get(_ context.Context, name string) (gitshelf.Sandbox, error) {
	if left := c.left.Load(); left != nil {
		return *left, nil
	}
	return gitshelf.Sandbox{}, executor.NoSuchSandbox(name)
}

func (c *cluster) Delete(context.Context, string, bool) (gitshelf.Sandbox, error) {
	return *c.left.Swap(nil), nil
}

func (c *cluster) Repositories(context.Context) (all []gitshelf.CachedRepository, _ error) {
	for _, repository := range c.status.Repositories {
		repository.Sandboxes = append([]string{}, repository.Sandboxes...)
		all = append(all, repository)
	}
	return all, nil
}

func (c *cluster) Create(ctx context.Context, p plan.Plan, _ io.Writer) (gitshelf.Sandbox, error) {
	c.plans <- p
	select {
	case err := <-c.outcomes:
		return gitshelf.Sandbox{}, err
	case <-ctx.Done():
		return gitshelf.Sandbox{}, ctx.Err()
	}
}

func start(t *testing.T, c *cluster) *webtest.Server {
	t.Parallel()
	c.plans, c.outcomes = make(chan plan.Plan, 9), make(chan error, 1)
	slots := []workspace.Slot{workspace.PerRun("target", "repo")}
	config := workspace.Config{
		Executor: "kubernetes", Project: webtest.Project, Credentials: []workspace.Credential{{Match: "forge.example/acme/"}},
		Workspaces: map[string]workspace.Definition{
			"fix":    {Image: "box", Repos: slots, Inputs: map[string]workspace.Input{"repo": {}, "task": {Default: new("tidy")}}},
			"review": {Image: "box", Repos: slots, Inputs: map[string]workspace.Input{"repo": {Enum: []string{app, web}}}},
		},
	}
	manager, err := workspace.NewManager(t.Context(), config, workspace.Options{Cluster: workspace.Cluster(executor.NewConnector(c.connect)), StateDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	s := webtest.Start(t, gitserver.Config{})
	s.ShowWorkspaces(manager)
	return s
}

func TestWorkspaces_absentWithoutAManager(t *testing.T) {
	s := webtest.Start(t, gitserver.Config{})
	if page := s.SignIn(webtest.Admin).Get(s.URL.Workspaces()).Want(http.StatusNotFound); strings.Contains(page.Text("nav"), "Workspaces") {
		t.Error("the navigation has the tab")
	}
}

func TestWorkspaces_aPersonSeesOnlyTheirProjects(t *testing.T) {
	nodes := []gitshelf.CachedCopy{{Node: "node-b", Present: true, Error: webtest.Hostile}, {Node: "node-a", Present: true}}
	c := &cluster{}
	s := start(t, c)
	project, err := s.API.Project(t.Context(), webtest.Project)
	if err != nil {
		t.Fatal(err)
	}
	c.status = workspace.Status{
		Sandboxes: []gitshelf.Sandbox{
			{
				Name: "ours", ProjectName: webtest.Project, ProjectUID: project.UID, Demand: "d", Node: "node-a",
				State: "failed", Reason: webtest.Hostile, ExitStatus: new(0),
			},
			{Name: "hidden-namesake", ProjectName: webtest.Project, ProjectUID: "deleted", Node: "node-a"},
			{Name: "hidden-older", ProjectName: webtest.Project, CreatedAt: project.CreatedAt.Add(-time.Hour)},
			{Name: "hidden-unreadable", ProjectName: "zeta/app", CreatedAt: project.CreatedAt.Add(time.Hour)},
			{Name: "without-uid", ProjectName: webtest.Project, CreatedAt: project.CreatedAt.Add(time.Hour)},
			{Name: "hidden-theirs", ProjectName: "zeta/app", ProjectUID: "zeta", Node: "node-a"}, {Name: "hidden-loose", Node: "node-b"},
		},
		Repositories: []gitshelf.CachedRepository{
			{Identity: "forge.example/acme/app", Sandboxes: []string{"hidden-theirs", "ours"}, Nodes: nodes},
			{Identity: "forge.example/zeta/hidden", Sandboxes: []string{"hidden-loose"}, Nodes: nodes[:1]},
		},
	}
	s.SignIn(webtest.Admin).Get(s.URL.Workspaces()).Want(http.StatusOK).WantText("hidden-loose", "zeta/hidden", "Used by hidden-theirs, ours")
	ada := s.SignIn(s.Person("Ada", webtest.Project, gitshelf.AccessAdmin))
	page := ada.Get(s.URL.Workspaces()).Want(http.StatusOK).WantText("Caches on node-a", "Used by ours", "Caches on node-b", "stale", "status 0")
	page.WantText("without-uid")
	if text := page.Text("main"); strings.Contains(text, "hidden") || strings.Contains(text, "Start a sandbox") || strings.Contains(text, "Delete") {
		t.Errorf("Ada sees %s", text)
	}
	ada.Get(s.URL.Workspaces() + "/new").Want(http.StatusForbidden)
	ada.Post(s.URL.Workspaces()+"/new", "name", "box", "input:repo", app).Want(http.StatusForbidden)
	for _, action := range []string{"suspend", "resume", "delete", "dismiss"} {
		ada.Post(s.URL.Workspaces(), "name", "ours", "do", action).Want(http.StatusForbidden)
	}
}

func TestWorkspaces_tellsOnlyAdminsWhyTheExecutorIsDown(t *testing.T) {
	s := start(t, &cluster{down: errors.New("no route to the cluster")})
	s.SignIn(webtest.Admin).Get(s.URL.Workspaces()).WantText("No route to the cluster")
	if page := s.SignIn(s.Person("Ada", "", "")).Get(s.URL.Workspaces()).WantText("does not answer"); strings.Contains(page.Body, "route") {
		t.Error("Ada sees the cause")
	}
}

func TestStart_passesTheFence(t *testing.T) {
	c := &cluster{}
	s := start(t, c)
	admin := s.SignIn(webtest.Admin)
	form, menu := admin.Get(s.URL.Workspaces()+"/new").Want(http.StatusOK), admin.Get(s.URL.Workspaces()+"/new?definition=review")
	if form.Find("input[type=url][name='input:repo']").Length() != 1 || menu.Find("select[name='input:repo'] option").Length() != 2 {
		t.Fatalf("want a URL field and a menu:\n%s\n%s", form.Body, menu.Body)
	}
	secret := strings.Repeat("s3", 9)
	for repo, want := range map[string]string{
		"https://forge.example/zeta/app.git": "matches no entry of git.credentials",
		t.TempDir():                          "a local path is never taken from an input",
		"https://me:" + secret + "@forge.example/acme/x.git": "holds a password or token",
		"": "is empty",
	} {
		page := form.Submit("#start", "name", "box", "input:repo", repo)
		if page.WantText(want); strings.Contains(page.Body, secret) {
			t.Error("the page repeats the secret")
		}
	}
	menu.Submit("#start", "name", "box", "input:repo", "https://forge.example/acme/other.git").WantText("cannot be")
	form.Submit("#start", "name", webtest.Hostile, "input:repo", app).WantText("no name for a sandbox")
	admin.Get(s.URL.Workspaces()).WantText("No sandboxes")
	if len(c.plans) > 0 {
		t.Fatalf("the executor got %+v", <-c.plans)
	}
	c.outcomes <- nil
	menu.Submit("#start", "name", "box", "input:repo", web).Want(http.StatusOK)
	if p := <-c.plans; p.Workspace != "review" || p.Slots[0].URL != web || p.Project != webtest.Project {
		t.Errorf("the executor got %+v", p)
	}
}

func TestStart_aSlowOneLeavesThePageAndShowsItsFailure(t *testing.T) {
	c := &cluster{}
	s := start(t, c)
	admin := s.SignIn(webtest.Admin)
	form := admin.Get(s.URL.Workspaces() + "/new")
	if page := form.Submit("#start", "name", "box", "input:repo", app).WantText("box starting"); page.Header.Get("Refresh") == "" {
		t.Error("the page does not refresh")
	}
	form.Submit("#start", "name", "box", "input:repo", app).Want(http.StatusConflict)
	c.outcomes <- errors.New("the image is missing\nfix: push it")
	testbed.Eventually(t, "the start ends", func() bool { return admin.Get(s.URL.Workspaces()).Header.Get("Refresh") == "" })
	admin.Get(s.URL.Workspaces()).WantText("box failed", "The image is missing", "Fix: push it").Submit(".dismiss").WantText("No sandboxes")
	// This one never ends, and must not keep the server from stopping.
	form.Submit("#start", "name", "box", "input:repo", app).WantText("box starting")
}

func TestStart_refusedOnTheFormLeavesNoFailedSandbox(t *testing.T) {
	c := &cluster{}
	s := start(t, c)
	form := s.SignIn(webtest.Admin).Get(s.URL.Workspaces() + "/new")
	// On a busy machine a failure can come too late for the form.
	testbed.Eventually(t, "the form shows the failure", func() bool {
		c.left.Store(&gitshelf.Sandbox{Name: "box", State: gitshelf.SandboxFailed, CreatedAt: time.Now().Add(time.Minute)})
		c.outcomes <- errors.New("the repository is missing")
		page := form.Submit("#start", "name", "box", "input:repo", app)
		return strings.Contains(page.Text("[role=alert]"), "The repository is missing")
	})
	if c.left.Load() != nil {
		t.Error("the failed sandbox is still there")
	}
}
