package host

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	helperName    = "gitshelf-sandbox"
	helperPackage = "github.com/gitshelf/gitshelf/cmd/" + helperName
)

// findHelper returns the helper that a sandbox of this runtime can run.
func (e *Executor) findHelper(contained bool) (string, error) {
	candidates := []string{e.Helper}
	if e.Helper == "" {
		program, _ := os.Executable() // without it, PATH is left
		candidates = []string{filepath.Join(filepath.Dir(program), helperName), helperName}
		if contained { // a release for macOS has this one too
			candidates = append([]string{candidates[0] + "-linux"}, candidates...)
		}
	}
	for _, candidate := range candidates {
		path, err := exec.LookPath(candidate)
		switch {
		case err != nil:
		case contained && !isForLinux(path):
			return "", refusal.Invalid("%s is not built for Linux, so no container can run it", path).
				Fix("run GOOS=linux GOARCH=%s go build -o FILE %s, and set GITSHELF_SANDBOX_HELPER=FILE", runtime.GOARCH, helperPackage)
		default:
			return path, nil
		}
	}
	where := "beside this program or on PATH"
	if e.Helper != "" {
		where = fmt.Sprintf("at %q", e.Helper)
	}
	return "", refusal.New(gitshelf.ErrNotFound, "%s, which every sandbox runs, is not %s", helperName, where).
		Fix("in gitshelf's source folder, run: go install ./cmd/...\nor set GITSHELF_SANDBOX_HELPER to its path")
}

func isForLinux(program string) bool {
	file, err := elf.Open(program)
	return err == nil && file.Close() == nil
}

// copyHelper gives a sandbox its own, which no upgrade takes from under it.
func copyHelper(from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return nil
	}
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return durable.WriteFile(to, program, 0o555)
}

// runHelper is the sandbox's executor.Helper.
func (s site) runHelper(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	return s.Exec(ctx, s.box, Process{Args: []string{s.view.Helper, command}, Dir: s.view.Work, Stdin: stdin, Stdout: stdout, Stderr: stderr})
}
