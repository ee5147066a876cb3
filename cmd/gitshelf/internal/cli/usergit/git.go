// Package usergit runs git as the user would: with their configuration, and so
// with their credentials for other hosts.
package usergit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	gitprocess "github.com/gitshelf/gitshelf/internal/git"
)

// withheld are variables that would point git at another repository, or hand a
// token to its hooks and helpers.
var withheld = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GITSHELF_TOKEN", "GITSHELF_ADMIN_TOKEN",
}

// Setting is one line of git configuration.
type Setting struct{ Key, Value string }

func (s Setting) String() string { return s.Key + "=" + s.Value }

// Git starts git. Its methods return changed copies.
type Git struct {
	notices  io.Writer
	progress bool
	options  []string
	env      []string
	input    string
}

// New returns a Git that passes git's messages on to notices.
func New(notices io.Writer) Git {
	git := Git{notices: notices}
	if file, ok := notices.(*os.File); ok {
		info, err := file.Stat()
		git.progress = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	// A clone of an empty project would otherwise take the user's default object format.
	git.env = append(without(os.Environ(), withheld...), gitprocess.FormatEnvironment()...)
	return git
}

func without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// In works on the repository at gitDir.
func (g Git) In(gitDir string) Git {
	g.options = slices.Concat(g.options, []string{"--git-dir=" + gitDir})
	return g
}

// At works in the checkout at dir.
func (g Git) At(dir string) Git {
	g.options = slices.Concat(g.options, []string{"-C", dir})
	return g
}

// With adds settings that last for the command alone.
func (g Git) With(settings ...Setting) Git {
	for _, setting := range settings {
		g.options = slices.Concat(g.options, []string{"-c", setting.String()})
		if strings.HasSuffix(setting.Key, caKeySuffix) {
			g.env = without(g.env, "GIT_SSL_CAINFO") // it would win over the setting
		}
	}
	return g
}

// WithEnv adds NAME=VALUE variables.
func (g Git) WithEnv(variables ...string) Git {
	g.env = slices.Concat(g.env, variables)
	return g
}

// WithInput sets git's standard input.
func (g Git) WithInput(input string) Git {
	g.input = input
	return g
}

// Verbosity is the option for a transfer: progress on a terminal, else silence.
func (g Git) Verbosity() string {
	if g.progress {
		return "--progress"
	}
	return "--quiet"
}

// Run returns what git printed, without the last newline.
func (g Git) Run(ctx context.Context, args ...string) (string, error) {
	messages := &messageWriter{to: g.notices}
	defer messages.flush()
	cmd := exec.CommandContext(ctx, "git", slices.Concat(g.options, args)...)
	cmd.Env, cmd.Stdin, cmd.Stderr = g.env, strings.NewReader(g.input), messages
	// On SIGTERM git removes its locks and a half-made clone.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	output, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", refusal.Invalid("git is not on PATH").Fix("install git 2.39 or newer")
	// A credential cache or an SSH master may outlive git and hold its stderr.
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSuffix(string(output), "\n"), nil
}

// Ask is Run for a question: git's messages are dropped, and ok says whether it succeeded.
func (g Git) Ask(ctx context.Context, args ...string) (answer string, ok bool) {
	g.notices = io.Discard
	answer, err := g.Run(ctx, args...)
	return answer, err == nil
}

// Explain replaces a failure that git has reported itself with explanation.
// It leaves other errors, and nil, as they are.
func Explain(err, explanation error) error {
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return explanation
	}
	return err
}
