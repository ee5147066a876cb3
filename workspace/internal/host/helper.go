package host

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/durable"
	"github.com/gitshelf/gitshelf/internal/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

const (
	helperName    = "gitshelf-sandbox"
	helperPackage = "github.com/gitshelf/gitshelf/cmd/" + helperName
	// The sandbox's side decides how much the helper prints.
	maxReplyBytes     = 4 << 20
	maxComplaintBytes = 8 << 10
)

// findHelper returns the helper that a sandbox of this runtime can run.
func (e *Executor) findHelper(contained bool) (string, error) {
	candidates := []string{e.Helper}
	if e.Helper == "" {
		program, _ := os.Executable() // without it, PATH is left
		candidates = []string{filepath.Join(filepath.Dir(program), helperName), helperName}
	}
	for _, candidate := range candidates {
		path, err := exec.LookPath(candidate)
		switch {
		case err != nil:
		case contained && !isForLinux(path):
			return "", refusal.New(gitshelf.ErrInvalid, "%s is not built for Linux, so no container can run it", path).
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
	// A child forked now would hold the file open for writing, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return durable.WriteFile(to, program, 0o555)
}

// ask runs one of the helper's commands that answer with a sandbox.Reply.
func ask[Result any](ctx context.Context, s site, command string, stdin io.Reader, progress io.Writer) (Result, error) {
	var reply sandbox.Reply[Result]
	answer := &capped{limit: maxReplyBytes}
	err := s.help(ctx, command, stdin, answer, progress)
	if err == nil {
		if err = json.Unmarshal(answer.Bytes(), &reply); err != nil {
			err = fmt.Errorf("read the answer of %s %s: %w", helperName, command, err)
		}
	}
	if err == nil {
		err = reply.Err()
	}
	return reply.Result, err
}

func (s site) help(ctx context.Context, command string, stdin io.Reader, stdout, progress io.Writer) error {
	complaint := &capped{limit: maxComplaintBytes}
	status, err := s.Exec(ctx, s.box, Process{
		Args: []string{s.view.Helper, command}, Dir: s.view.Work, Stdin: stdin, Stdout: stdout, Stderr: io.MultiWriter(complaint, progress),
	})
	if err != nil || status == 0 {
		return err
	}
	return errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(complaint.String()), helperName+": "),
		fmt.Sprintf("%s %s ended with status %d", helperName, command, status)))
}

// capped keeps the start of what is written to it.
type capped struct {
	kept  bytes.Buffer
	limit int
}

func (c *capped) Write(p []byte) (int, error) {
	c.kept.Write(p[:min(len(p), c.limit-c.kept.Len())])
	return len(p), nil
}

func (c *capped) Bytes() []byte  { return c.kept.Bytes() }
func (c *capped) String() string { return c.kept.String() }
