// Package cli drives the real programs, with real git, against a real server.
// The scripts are in testdata; their own commands are in commands_test.go.
package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const moduleRoot = "../.."

func TestScripts(t *testing.T) {
	bin := build(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup:               func(env *testscript.Env) error { return setUp(env, bin) },
		Cmds:                commands,
	})
}

func TestMain(m *testing.M) { testbed.Main(m) }

// build returns a folder with both programs. Its name needs quoting in a shell.
func build(t *testing.T) string {
	bin := filepath.Join(t.TempDir(), "it's my bin")
	if err := os.CopyFS(bin, os.DirFS(testbed.InstrumentedBin(t))); err != nil {
		t.Fatal(err)
	}
	return bin
}

func setUp(env *testscript.Env, bin string) error {
	home := filepath.Join(env.WorkDir, "home")
	env.Values[testKey{}] = env.T()
	env.Setenv("BIN", bin)
	env.Setenv("OUTER_PATH", env.Getenv("PATH"))
	env.Setenv("PATH", fmt.Sprintf("%s%c%s", bin, os.PathListSeparator, env.Getenv("PATH")))
	env.Setenv("HOME", home)
	env.Setenv("DATA", filepath.Join(home, ".local", "share", "gitshelf"))
	env.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "gitconfig"))
	env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	env.Setenv("GIT_TERMINAL_PROMPT", "0")
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	if err := os.Mkdir(home, 0o700); err != nil {
		return err
	}
	return os.WriteFile(env.Getenv("GIT_CONFIG_GLOBAL"), []byte("[init]\ndefaultBranch = main\n"), 0o600)
}
