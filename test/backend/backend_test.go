// Package backend drives real sandboxes through the API alone, as a platform's backend does.
package backend

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/internal/testkit/testrun"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const app = "acme/app"

const definitions = `isolation: none
git:
  credentials:
    - {match: "HOST/acme/", token: READ_TOKEN, push: {token: WRITE_TOKEN}}
    - {match: "HOST/zeta-unannounced/", token: READ_TOKEN}
workspaces:
  fix:
    services: [acme]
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

type platform struct {
	*testbed.Server
	forge *forgetest.Forge
	repo  *forgetest.Repo
	token string
}

func start(t *testing.T) platform {
	testbed.Slow(t)
	t.Parallel()
	forge, dir := forgetest.Start(t), t.TempDir()
	file, state := filepath.Join(dir, "gitshelf.yaml"), "GITSHELF_STATE="+filepath.Join(dir, "state")
	expect.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(definitions, "HOST", forge.Host)), 0o600))
	s := testbed.Start(t, testbed.Options{
		Flags: []string{"--project", app, "--workspaces", file, "--ca-file", forge.CAFile},
		Env:   []string{state, "READ_TOKEN=" + forge.ReadToken, "WRITE_TOKEN=" + forge.WriteToken},
	})
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		for _, left := range expect.Must(s.API.ListSandboxes(ctx, app, "")) {
			expect.Must(s.API.DeleteSandbox(ctx, app, left.Name, client.StopOptions{Force: true}))
		}
	})
	return platform{s, forge, forge.Repo("acme/shop"), expect.Must(s.API.CreateServiceToken(t.Context(), "acme", client.SecretRequest{})).Token}
}

func TestSandboxes_aServiceRunsOneFromStartToEnd(t *testing.T) {
	p, ctx := start(t), t.Context()
	service := p.Client(p.token)
	request := gitshelf.SandboxRequest{Workspace: "fix", Name: "login", Person: gitshelf.Person{Name: "Ada", Email: "ada@example.com"}}
	create := func(url string) (gitshelf.Sandbox, error) {
		request.Inputs = map[string]string{"repo": url}
		return service.CreateSandbox(ctx, app, request, "")
	}
	_, err := service.CreateSandbox(ctx, app, request, "")
	expect.Refused(t, err, gitshelf.ErrInvalid, `add "repo": "VALUE" to inputs`)
	_, err = create(strings.Replace(p.repo.URL, "/acme/", "/other/", 1))
	expect.Contains(t, fmt.Sprint(err), "git.credentials", "an admin of the server")
	expect.Lacks(t, fmt.Sprint(err), "zeta-unannounced")
	expect.Equal(t, "requests to the forge", p.forge.Requests(), 0)
	_, err = create(strings.Replace(p.repo.URL, "/shop", "/absent", 1))
	expect.Contains(t, fmt.Sprint(err), "acme/absent")

	made := expect.Value(create(p.repo.URL))(t)
	expect.Equal(t, "the sandbox", []string{string(made.State), made.Demand, made.Branch}, []string{"ready", "login", "gitshelf/" + made.Name})
	follow := func() string {
		var log strings.Builder
		expect.Equal(t, "the exit status", expect.Value(service.FollowSandbox(ctx, app, "login", &log))(t).ExitStatus, new(0))
		return log.String()
	}
	expect.Contains(t, follow(), "fixing the café\n")

	_, err = service.DeleteSandbox(ctx, app, "login", client.StopOptions{})
	path := "/api/v1/projects/acme/app/sandboxes/" + made.Name
	expect.Refused(t, err, gitshelf.ErrConflict, "POST "+path+`/publish {"slot":"target"}`)
	expect.Contains(t, err.Error(), "DELETE "+path+"?force=true")

	suspended := expect.Value(service.SuspendSandbox(ctx, app, made.Name, client.StopOptions{}))(t)
	if suspended.State != gitshelf.SandboxSuspended || suspended.Saved == "" || suspended.Unsaved != "" {
		t.Errorf("suspended %+v", suspended)
	}
	_, err = service.PublishSandbox(ctx, app, "login", gitshelf.PublishRequest{}, "")
	expect.Refused(t, err, gitshelf.ErrConflict, "POST "+path+"/resume")
	expect.Value(service.ResumeSandbox(ctx, app, "login", ""))(t)
	whole := follow()
	expect.Contains(t, whole, "fixing the café\n", "found the fix\n")
	sofar := expect.Value(service.SandboxLogs(ctx, app, "login"))(t)
	expect.Equal(t, "the plain log", string(expect.Must(io.ReadAll(sofar))), whole)
	expect.NoError(t, sofar.Close())

	published := expect.Value(service.PublishSandbox(ctx, app, "login", gitshelf.PublishRequest{}, ""))(t)
	expect.Equal(t, "upstream's branch", p.repo.Git("log", "-1", "--format=%H %an: %s", made.Branch), published.Commit+" Ada: Fix the login")

	once := client.StopOptions{IdempotencyKey: "delete"}
	deleted := expect.Value(service.DeleteSandbox(ctx, app, "login", once))(t)
	p.Restart()
	expect.Equal(t, "a repeat after a restart", expect.Value(p.Client(p.token).DeleteSandbox(ctx, app, "login", once))(t), deleted)
	expect.Equal(t, "the sandboxes", len(expect.Must(p.API.ListSandboxes(ctx, app, ""))), 0)
	expect.Lacks(t, p.Log(), p.token, p.forge.ReadToken, p.forge.WriteToken)
}

func TestTypeScript_theManualsProgramTakesADemandToItsClose(t *testing.T) {
	testbed.Need(t, "npx")
	modules := expect.Must(filepath.Abs("../../.tools/typescript/node_modules"))
	_, err := os.Stat(filepath.Join(modules, "openapi-fetch"))
	testrun.Need(t, "TypeScript and openapi-fetch from npm", err == nil)
	p, page := start(t), string(expect.Must(os.ReadFile("../../docs/typescript.md")))
	block := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(page)[1]
	}
	folder := testbed.NewRepo(t)
	folder.Env = append(folder.Env, "URL="+p.URL, "REPO="+p.repo.URL, "npm_config_offline=true", "npm_config_update_notifier=false")
	folder.Write("backend.token", p.token+"\n")
	// Each of these must fail to compile, or the enum is a mere string.
	folder.Write("backend.mts", block("ts")+`
// @ts-expect-error
export const type: Schemas["Event"]["type"] = "lesson.recoded";
// @ts-expect-error
export const code: Schemas["Problem"]["code"] = "notfound";
// @ts-expect-error
export const access: Schemas["TokenRequest"]["access"] = "admin";
// @ts-expect-error
export const delivery: Schemas["WebhookEnvelope"]["type"] = "gitshelf.person.added";
`)
	expect.NoError(t, os.Symlink(modules, filepath.Join(folder.Dir, "node_modules")))
	printed := folder.Shell(strings.Split(strings.TrimSpace(block("sh")), "\n")...)
	expect.Contains(t, printed, "fixing the café\n", "published gitshelf/fix-login-", "Sessions last an hour", "fix-login is closed")
	expect.Contains(t, p.repo.Git("log", "--branches=gitshelf/*", "--format=%an: %s"), "Your Name: Fix the login")
}
