// Package backendtest drives a real sandbox through the API alone, as a platform's backend does.
package backendtest

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// Project is the shelf that the server must have.
const Project = "acme/app"

const definitions = `%[1]s
git:
  credentials:
    - {match: "%[2]s/acme/", token: READ_TOKEN, push: {token: WRITE_TOKEN}}
    - {match: "%[2]s/zeta-unannounced/", token: READ_TOKEN}
workspaces:
  fix:
    services: [acme]
    %[3]s
    inputs: {repo: {}}
    repos: {target: {url: {input: repo}}}
    pushes: {target: {}}
    command: |
      cd "target/$GITSHELF_BRANCH"
      test -f fixed && echo "found the fix" && exit
      echo "fixing the café"
      echo fixed > fixed && git add fixed && git commit -qm 'Fix the login'
      gitshelf-sandbox remember 'Sessions last an hour' >/dev/null
`

// Definitions returns the server's gitshelf.yaml, which takes the forge's tokens from Variables.
func Definitions(executor, image string, forge *forgetest.Forge) string {
	if executor == "local" {
		return fmt.Sprintf(definitions, "isolation: none", forge.Host, "")
	}
	return fmt.Sprintf(definitions, "executor: "+executor, forge.Host, "image: "+image)
}

// Variables returns NAME=VALUE pairs.
func Variables(forge *forgetest.Forge) []string {
	return []string{"READ_TOKEN=" + forge.ReadToken, "WRITE_TOKEN=" + forge.WriteToken}
}

// Run takes one sandbox from start to end, and returns the service token that it used.
func Run(t *testing.T, server *testbed.Server, forge *forgetest.Forge, restart func()) (token string) {
	ctx, repo := t.Context(), forge.Repo("acme/shop")
	token = expect.Must(server.API.CreateServiceToken(ctx, "acme", client.SecretRequest{})).Token
	service := server.Client(token)
	request := gitshelf.SandboxRequest{Workspace: "fix", Name: "login", Person: gitshelf.Person{Name: "Ada", Email: "ada@example.com"}}
	create := func(url string) (gitshelf.Sandbox, error) {
		request.Inputs = map[string]string{"repo": url}
		return service.CreateSandbox(ctx, Project, request, "")
	}
	_, err := service.CreateSandbox(ctx, Project, request, "")
	expect.Refused(t, err, gitshelf.ErrInvalid, `add "repo": "VALUE" to inputs`)
	_, err = create(strings.Replace(repo.URL, "/acme/", "/other/", 1))
	expect.Contains(t, fmt.Sprint(err), "git.credentials", "an admin of the server")
	expect.Lacks(t, fmt.Sprint(err), "zeta-unannounced")
	expect.Equal(t, "requests to the forge", forge.Requests(), 0)
	_, err = create(strings.Replace(repo.URL, "/shop", "/absent", 1))
	expect.Contains(t, fmt.Sprint(err), "acme/absent")

	made := expect.Value(create(repo.URL))(t)
	expect.Equal(t, "the sandbox", []string{string(made.State), made.Demand, made.Branch}, []string{"ready", "login", "gitshelf/" + made.Name})
	follow := func() string {
		var log strings.Builder
		expect.Equal(t, "the exit status", expect.Value(service.FollowSandbox(ctx, Project, "login", &log))(t).ExitStatus, new(0))
		return log.String()
	}
	expect.Contains(t, follow(), "fixing the café\n")

	_, err = service.DeleteSandbox(ctx, Project, "login", client.StopOptions{})
	path := "/api/v1/projects/acme/app/sandboxes/" + made.Name
	expect.Refused(t, err, gitshelf.ErrConflict, "POST "+path+`/publish {"slot":"target"}`)
	expect.Contains(t, err.Error(), "DELETE "+path+"?force=true")

	suspended := expect.Value(service.SuspendSandbox(ctx, Project, made.Name, client.StopOptions{}))(t)
	if suspended.State != gitshelf.SandboxSuspended || suspended.Saved == "" || suspended.Unsaved != "" {
		t.Errorf("suspended %+v", suspended)
	}
	_, err = service.PublishSandbox(ctx, Project, "login", gitshelf.PublishRequest{}, "")
	expect.Refused(t, err, gitshelf.ErrConflict, "POST "+path+"/resume")
	expect.Value(service.ResumeSandbox(ctx, Project, "login", ""))(t)
	whole := follow()
	expect.Contains(t, whole, "found the fix\n")
	expect.Equal(t, "whether the first start's log is kept", strings.Contains(whole, "fixing the café\n"), made.Executor != "kubernetes")
	sofar := expect.Value(service.SandboxLogs(ctx, Project, "login"))(t)
	expect.Equal(t, "the plain log", string(expect.Must(io.ReadAll(sofar))), whole)
	expect.NoError(t, sofar.Close())

	published := expect.Value(service.PublishSandbox(ctx, Project, "login", gitshelf.PublishRequest{}, ""))(t)
	expect.Equal(t, "upstream's branch", repo.Git("log", "-1", "--format=%H %an: %s", made.Branch), published.Commit+" Ada: Fix the login")

	once := client.StopOptions{IdempotencyKey: "delete"}
	deleted := expect.Value(service.DeleteSandbox(ctx, Project, "login", once))(t)
	restart()
	expect.Equal(t, "a repeat after a restart", expect.Value(server.Client(token).DeleteSandbox(ctx, Project, "login", once))(t), deleted)
	expect.Equal(t, "the sandboxes", len(expect.Must(server.API.ListSandboxes(ctx, Project, ""))), 0)
	return token
}
