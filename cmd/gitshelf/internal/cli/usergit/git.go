// Package usergit runs git as the user would: with their configuration, and so
// with their credentials for other hosts.
package usergit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
)

// withheld would hand a token to git's hooks and helpers.
var withheld = []string{"GITSHELF_TOKEN", "GITSHELF_ADMIN_TOKEN"}

// Git starts git. Its methods return changed copies.
type Git struct {
	notices  io.Writer
	progress bool
	command  git.Command
	input    string
}

// New returns a Git that passes git's messages on to notices.
func New(notices io.Writer) Git {
	return Git{notices: notices, progress: text.IsTerminal(notices), command: git.Command{Unset: withheld}}
}

// In works on the repository at gitDir.
func (g Git) In(gitDir string) Git {
	g.command.GitDir = gitDir
	return g
}

// At works in the checkout at dir.
func (g Git) At(dir string) Git {
	g.command.Dir = dir
	return g
}

// With adds settings that last for the command alone.
func (g Git) With(settings ...git.Setting) Git {
	g.command.Config = slices.Concat(g.command.Config, settings)
	if slices.ContainsFunc(settings, func(s git.Setting) bool { return strings.HasSuffix(s.Key, shelfclone.CAKeySuffix) }) {
		g.command.Unset = slices.Concat(g.command.Unset, []string{"GIT_SSL_CAINFO"}) // It would win over the setting.
	}
	return g
}

// WithEnv adds NAME=VALUE variables.
func (g Git) WithEnv(variables ...string) Git {
	g.command.Env = slices.Concat(g.command.Env, variables)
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
	var output strings.Builder
	command := g.command
	command.Args, command.Stdin, command.Stdout, command.Stderr = args, strings.NewReader(g.input), &output, messages
	if err := command.RunAsUser(ctx); err != nil {
		return "", err
	}
	return strings.TrimSuffix(output.String(), "\n"), nil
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
	if _, exited := errors.AsType[*git.ExitError](err); exited {
		return explanation
	}
	return err
}

// InstallLFS says how to get git-lfs.
const InstallLFS = "install git-lfs (apt install git-lfs, or brew install git-lfs)"

// HasLFS reports whether git finds git-lfs.
func (g Git) HasLFS(ctx context.Context) bool {
	_, ok := g.Ask(ctx, "lfs", "version")
	return ok
}

// messageWriter passes git's stderr on a line at a time, without credentials
// or control characters. A carriage return ends a line of progress.
type messageWriter struct {
	to      io.Writer
	pending []byte
}

func (w *messageWriter) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	for {
		end := bytes.IndexAny(w.pending, "\r\n")
		if end < 0 {
			return len(p), nil
		}
		w.print(w.pending[:end], w.pending[end])
		w.pending = w.pending[end+1:]
	}
}

func (w *messageWriter) flush() {
	if len(w.pending) > 0 {
		w.print(w.pending, '\n')
	}
}

func (w *messageWriter) print(line []byte, ending byte) {
	fmt.Fprintf(w.to, "%s%c", text.Block(text.WithoutCredentials(string(line))), ending)
}
