package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

// world is one case's project, forge and manager.
type world struct {
	*workspace.Manager
	Target
	server  *testbed.Server
	t       *testing.T
	project string
	forge   *forgetest.Forge
	app     *forgetest.Repo
	config  workspace.Config
	options workspace.Options
	// variables are read by keepers, so they change only while no manager is open.
	variables map[string]string
}

var projects atomic.Int64

// newWorld has the workspaces "shelf", with no repository, and "fix", which pushes its slot "app".
// With no server it has no project.
func newWorld(t *testing.T, on Target, server *testbed.Server) *world {
	w := &world{Target: on, t: t, forge: on.StartForge(t)}
	w.app = w.forge.Repo("acme/app")
	w.variables = map[string]string{"CLONE_TOKEN": w.forge.ReadToken, "PUSH_TOKEN": w.forge.WriteToken}
	w.options = workspace.Options{
		StateDir: filepath.Join(t.TempDir(), "state"), CAFile: w.forge.CAFile, Helper: filepath.Join(testbed.Bin(t), "gitshelf-sandbox"),
		Getenv: func(name string) string { return w.variables[name] }, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	w.config = workspace.Config{
		Executor: on.Executor, Isolation: on.Isolation, SecretsDir: t.TempDir(),
		Credentials: []workspace.Credential{{
			Match: w.forge.Host + "/acme/", Clone: workspace.Auth{Token: "CLONE_TOKEN"}, Push: workspace.Auth{Token: "PUSH_TOKEN"},
		}},
		Workspaces: map[string]workspace.Definition{
			"shelf": {Image: on.Image},
			"fix":   {Image: on.Image, Repos: []workspace.Slot{workspace.Bound("app", w.app.URL)}, Pushes: map[string]workspace.Push{"app": {}}},
		},
	}
	if on.Adapt != nil {
		on.Adapt(t, &w.config, &w.options)
	}
	if server != nil {
		w.use(server)
	} else {
		w.reopen()
	}
	t.Cleanup(w.deleteAll)
	return w
}

// use gives the world a new project on a server.
func (w *world) use(server *testbed.Server) {
	w.server = server.For(w.t)
	w.project = w.newProject()
	w.config.Project, w.options.Server = w.project, w.server.API
	w.reopen()
}

// ownServer is for a case that stops the server.
func (w *world) ownServer() {
	w.use(w.StartServer(w.t))
	w.t.Cleanup(w.deleteAll)
}

func (w *world) newProject() string {
	return w.server.Create(fmt.Sprint("acme/p", projects.Add(1)), gitshelf.KindShelf).Name
}

// reconfigure makes a change while no manager is open.
func (w *world) reconfigure(change func()) {
	w.t.Helper()
	if w.Manager != nil {
		w.check(w.Close())
	}
	change()
	manager, err := workspace.NewManager(context.Background(), w.config, w.options)
	w.check(err)
	w.Manager = manager
	w.storeSecrets()
}

// storeSecrets leaves a config that up refuses for the case to run into.
func (w *world) storeSecrets() {
	if w.onCluster() {
		_, _ = w.Up(context.Background())
	}
}

func (w *world) reopen() { w.reconfigure(func() {}) }

func (w *world) redefine(name string, change func(*workspace.Definition)) {
	w.reconfigure(func() {
		definition := w.config.Workspaces[name]
		change(&definition)
		w.config.Workspaces[name] = definition
	})
}

func (w *world) deleteAll() {
	w.reopen()
	all, err := w.List(context.Background())
	for _, sandbox := range all {
		_, deleteErr := w.Delete(context.Background(), sandbox.Name, workspace.StopOptions{Force: true})
		err = errors.Join(err, deleteErr)
	}
	w.check(errors.Join(err, w.Close()))
}

func (w *world) writeSecret(name, key string, content []byte) {
	dir := filepath.Join(w.config.SecretsDir, name)
	w.check(os.MkdirAll(dir, 0o700))
	w.check(os.WriteFile(filepath.Join(dir, key), content, 0o600))
	w.storeSecrets()
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}
