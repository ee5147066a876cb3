package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/workspace"
)

// A backend runs one demand: it creates a sandbox, waits for the agent, publishes
// the branch and deletes the sandbox.
func ExampleManager() {
	ctx := context.Background()
	server, err := client.New(client.Config{URL: "https://git.example", TokenFile: "/run/secrets/gitshelf"})
	if err != nil {
		log.Fatal(err)
	}
	manager, err := workspace.NewManager(ctx, workspace.Config{
		Executor:    "docker",
		Credentials: []workspace.Credential{{Match: "github.com/acme/", Clone: workspace.Auth{Token: "ACME_GIT_TOKEN"}}},
		Workspaces: map[string]workspace.Definition{"fix": {
			Image: "registry.example/devbox:1", Command: []string{"agent"},
			Inputs: map[string]workspace.Input{"repo": {}},
			Repos:  []workspace.Slot{workspace.PerRun("target", "repo")},
			Pushes: map[string]workspace.Push{"target": {}},
		}},
	}, workspace.Options{Server: server})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(runDemand(ctx, manager), manager.Close()); err != nil {
		log.Fatal(err)
	}
}

func runDemand(ctx context.Context, manager *workspace.Manager) error {
	sandbox, err := manager.Create(ctx, workspace.Request{
		Definition: "fix", Name: "fix-login", Project: "acme/app",
		Person: gitshelf.Person{Name: "Ada", Email: "ada@example.com"},
		Inputs: map[string]string{"repo": "https://github.com/acme/app.git"},
	}, os.Stderr)
	if err != nil {
		return err
	}
	for now, err := range manager.Watch(ctx, sandbox.Name) {
		if err != nil {
			return err
		}
		if now.State != gitshelf.SandboxReady {
			return fmt.Errorf("the sandbox is %s: %s", now.State, now.Reason)
		}
		if now.ExitStatus != nil {
			break
		}
	}
	pushed, err := manager.Push(ctx, sandbox.Name, gitshelf.PushRequest{Slot: "target"})
	if err != nil {
		return err
	}
	fmt.Println(pushed.Summary)
	_, err = manager.Delete(ctx, sandbox.Name, workspace.StopOptions{})
	return err
}
