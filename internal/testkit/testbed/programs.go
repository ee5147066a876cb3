// Package testbed runs the real server as a process and drives it with real git.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/testkit/testrun"
)

// Everything reports whether this is the full run, which installs every
// program, includes the slow tests, and allows no skip.
func Everything() bool { return testrun.Everything() }

// Skip skips a test that cannot run here, or fails it in the full run.
func Skip(t testing.TB, reason string) {
	t.Helper()
	testrun.Skip(t, reason)
}

// Slow marks a test that only the full run has time for.
func Slow(t testing.TB) {
	t.Helper()
	if !Everything() {
		t.Skip("slow; test/all runs everything")
	}
}

// Need returns the path of a program that a test cannot do without.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	testrun.Need(t, program, err == nil)
	return path
}

var buildDir string

// Main is the TestMain of a package that uses the testbed.
func Main(m interface{ Run() int }) {
	var err error
	if buildDir, err = os.MkdirTemp("", "gitshelf-testbed"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	_ = os.RemoveAll(buildDir)
	os.Exit(status)
}

// The directory and environment that tests start in, before any changes them.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

// programs leaves out the operator, which runs only from an image.
var programs = []string{"github.com/gitshelf/gitshelf/cmd/gitshelf", "github.com/gitshelf/gitshelf/cmd/gitshelf-sandbox"}

// builder builds the programs once for a test binary. All packages build into one
// folder of the checkout, so that go build links only for the first. Each then takes a
// copy, which a later build cannot replace under a running test.
func builder(folder string, flags ...string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		if buildDir == "" {
			return "", errors.New("call testbed.Main from TestMain")
		}
		_, file, _, _ := runtime.Caller(0)
		checkout := filepath.Join(filepath.Dir(file), "..", "..", "..")
		listSources(os.DirFS(checkout))
		shared := filepath.Join(checkout, ".tools", "programs", folder)
		lock, err := filelock.Take(context.Background(), filelock.Exclusive, shared+".lock")
		if err != nil {
			return "", err
		}
		defer filelock.Release(lock)
		// Without debugging symbols, linking takes half the time.
		build := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", shared + "/"}, flags, programs)...)
		build.Dir, build.Env = startDir, startEnv
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("go build: %w\n%s", err, output)
		}
		// cp writes the copies, because a program that this process had open for
		// writing during a parallel test's fork would fail to start with ETXTBSY.
		dir := filepath.Join(buildDir, folder)
		clone := exec.Command("/bin/cp", "-Rp", shared, dir)
		if output, err := clone.CombinedOutput(); err != nil {
			return "", fmt.Errorf("copy the programs: %w\n%s", err, output)
		}
		return dir, nil
	})
}

// listSources lists the programs' folders. go test notes what a test reads,
// and would otherwise reuse a result after the server's code has changed.
func listSources(checkout fs.FS) {
	for _, folder := range []string{"auth", "cache", "client", "cmd", "gitserver", "internal", "manifest", "mirror", "operator", "web", "workspace"} {
		_ = fs.WalkDir(checkout, folder, func(string, fs.DirEntry, error) error { return nil })
	}
}

var buildPlain, buildRace = builder("plain"), builder("race", "-race")

func raceDetectorOn() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Bin returns a folder with gitshelf and gitshelf-sandbox, built as users build them.
func Bin(t testing.TB) string { return built(t, buildPlain) }

// InstrumentedBin is Bin, with the race detector if the test has it.
func InstrumentedBin(t testing.TB) string {
	if raceDetectorOn() {
		return built(t, buildRace)
	}
	return Bin(t)
}

func built(t testing.TB, build func() (string, error)) string {
	t.Helper()
	dir, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
