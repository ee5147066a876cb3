// Package backend runs sandboxes through the API of a server on this machine. Package kubernetes does so on a cluster.
package backend

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/backendtest"
	"github.com/gitshelf/gitshelf/internal/testkit/dockertest"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/internal/testkit/testrun"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// start gives the server more variables, such as where its Docker engine is.
func start(t *testing.T, executor, image string, env ...string) (*testbed.Server, *forgetest.Forge) {
	forge, dir := forgetest.Start(t), t.TempDir()
	file, state := filepath.Join(dir, "gitshelf.yaml"), "GITSHELF_STATE="+filepath.Join(dir, "state")
	expect.NoError(t, os.WriteFile(file, []byte(backendtest.Definitions(executor, image, forge)), 0o600))
	s := testbed.Start(t, testbed.Options{
		Flags: []string{"--project", backendtest.Project, "--workspaces", file, "--ca-file", forge.CAFile},
		Env:   slices.Concat(env, []string{state}, backendtest.Variables(forge)),
	})
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		for _, left := range expect.Must(s.API.ListSandboxes(ctx, backendtest.Project, "")) {
			expect.Must(s.API.DeleteSandbox(ctx, backendtest.Project, left.Name, client.StopOptions{Force: true}))
		}
	})
	return s, forge
}

func runOne(t *testing.T, executor, image string, env ...string) {
	server, forge := start(t, executor, image, env...)
	token := backendtest.Run(t, server, forge, server.Restart)
	expect.Lacks(t, server.Log(), token, forge.ReadToken, forge.WriteToken)
}

func TestSandboxes_local(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	runOne(t, "local", "")
}

func TestSandboxes_docker(t *testing.T) {
	runOne(t, "docker", dockertest.Image, "DOCKER_HOST="+dockertest.Start(t).Host)
}

func TestTypeScript_theManualsProgramTakesADemandToItsClose(t *testing.T) {
	testbed.Need(t, "npx")
	modules := expect.Must(filepath.Abs("../../.tools/typescript/node_modules"))
	_, err := os.Stat(filepath.Join(modules, "openapi-fetch"))
	testrun.Need(t, "TypeScript and openapi-fetch from npm", err == nil)
	testbed.Slow(t)
	t.Parallel()
	server, forge := start(t, "local", "")
	repo, token := forge.Repo("acme/shop"), expect.Must(server.API.CreateServiceToken(t.Context(), "acme", client.SecretRequest{})).Token
	page := string(expect.Must(os.ReadFile("../../docs/backend.md")))
	block := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(page)[1]
	}
	folder := testbed.NewRepo(t)
	folder.Env = append(folder.Env, "URL="+server.URL, "REPO="+repo.URL, "npm_config_offline=true", "npm_config_update_notifier=false")
	folder.Write("backend.token", token+"\n")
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
	printed := folder.Shell(strings.Split(strings.TrimSpace(block("bash")), "\n")...)
	expect.Contains(t, printed, "fixing the café\n", "published gitshelf/fix-login-", "Sessions last an hour", "fix-login is closed")
	expect.Contains(t, repo.Git("log", "--branches=gitshelf/*", "--format=%an: %s"), "Your Name: Fix the login")
}
