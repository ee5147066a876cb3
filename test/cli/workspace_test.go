package cli

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
)

func TestWorkspaceScripts(t *testing.T) {
	bin := build(t)
	own := maps.Clone(commands)
	own["upstream"], own["expand"] = positive(upstream), positive(expand)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/workspace",
		RequireExplicitExec: true,
		Cmds:                own,
		Setup: func(env *testscript.Env) error {
			forge := forgetest.Start(env.T().(testing.TB))
			env.Values[forgeKey{}] = scriptForge{forge, forge.Repo("acme/app")}
			env.Setenv("FORGE", forge.URL)
			env.Setenv("FORGE_HOST", forge.Host)
			env.Setenv("FORGE_SSH", forge.SSHURL)
			env.Setenv("READ_TOKEN", forge.ReadToken)
			env.Setenv("WRITE_TOKEN", forge.WriteToken)
			env.Setenv("GITSHELF_CA_FILE", forge.CAFile)
			env.Setenv("GITSHELF_STATE", filepath.Join(env.WorkDir, "state"))
			env.Defer(func() { deleteSandboxes(env.T().(testing.TB), bin, env.Vars) })
			return setUp(env, bin)
		},
	})
}

type forgeKey struct{}

// scriptForge is a script's own forge, which has the private repository acme/app.
type scriptForge struct {
	*forgetest.Forge
	app *forgetest.Repo
}

// upstream down|up|authorize KEYFILE|git ARG... acts on acme/app.
func upstream(ts *testscript.TestScript, args []string) {
	forge := ts.Value(forgeKey{}).(scriptForge)
	switch args[0] {
	case "down", "up":
		forge.app.SetDown(args[0] == "down")
	case "authorize":
		forge.Authorize([]byte(ts.ReadFile(args[1])), true)
	case "git":
		_, err := ts.Stdout().Write([]byte(forge.app.Git(args[1:]...)))
		ts.Check(err)
	default:
		ts.Fatalf("upstream cannot %s", args[0])
	}
}

// expand FILE replaces the variables in a file with their values.
func expand(ts *testscript.TestScript, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

// deleteSandboxes leaves no process behind, however a test ends.
func deleteSandboxes(t testing.TB, bin string, env []string) {
	run := func(args ...string) []byte {
		cmd := exec.Command(filepath.Join(bin, "gitshelf"), append([]string{"workspace"}, args...)...)
		cmd.Env = env
		output, err := cmd.Output()
		if err != nil {
			t.Errorf("%s: %v", cmd, err)
		}
		return output
	}
	var sandboxes []gitshelf.Sandbox
	if err := json.Unmarshal(run("list", "--json"), &sandboxes); err != nil {
		t.Error(err)
	}
	for _, sandbox := range sandboxes {
		run("delete", sandbox.Name, "--force")
	}
}
