// Package cli drives the real programs, with real git, against a real server.
// The scripts are in testdata; their own commands are in commands_test.go.
package cli

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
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

// build returns a folder with both programs. Its name needs quoting in a shell.
func build(t *testing.T) string {
	bin := filepath.Join(t.TempDir(), "it's my bin")
	args := []string{"build", "-buildvcs=false", "-o", bin + "/"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	cmd := exec.Command("go", append(args, "./cmd/gitshelf", "./cmd/gitshelf-sandbox")...)
	cmd.Dir = moduleRoot
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	if err := noteSources(); err != nil {
		t.Fatal(err)
	}
	return bin
}

// noteSources makes go test's cache depend on the programs' sources: it
// records the folders that a test reads, but not what a child process does.
func noteSources() error {
	return filepath.WalkDir(moduleRoot, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != moduleRoot && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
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
