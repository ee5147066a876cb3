// Package worktree runs git in a checkout that an agent may be using, and takes and
// restores snapshots of one. Taking a snapshot leaves the checkout's index, refs and
// files as they are.
package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
)

const (
	// lockPatience is how long git may wait for a thread's own git command.
	lockPatience = 10 * time.Second
	lockPoll     = 50 * time.Millisecond
)

// What git says when another git holds a file, and when one has just moved a ref.
var (
	lockTaken = regexp.MustCompile(`\.lock': File exists`)
	refMoved  = regexp.MustCompile(`cannot lock ref .* but expected|incorrect old value`)
)

// Git runs git in one checkout, under the user's own settings.
type Git struct {
	Dir string
	// Config outranks those settings.
	Config []git.Setting
	env    []string
	input  string
	// watcher also gets what git says on stderr.
	watcher io.Writer
}

// Failure is a run that git ended with a failure status.
type Failure struct {
	// Said is what it printed on stderr.
	Said    string
	command string
	status  int
}

func (f *Failure) Error() string { return fmt.Sprintf("git %s failed: %s", f.command, f.Said) }

// lostRace reports whether running the command again may do. Not so for
// update-ref, which is given the value that it expects.
func (f *Failure) lostRace() bool {
	return lockTaken.MatchString(f.Said) || f.command != "update-ref" && refMoved.MatchString(f.Said)
}

// ExitedWith reports whether git ended with that status.
func ExitedWith(err error, status int) bool {
	failed, ok := errors.AsType[*Failure](err)
	return ok && failed.status == status
}

// With adds NAME=VALUE pairs to its environment.
func (g Git) With(env ...string) Git {
	g.env = slices.Concat(g.env, env)
	return g
}

// Given sets its input.
func (g Git) Given(input string) Git {
	g.input = input
	return g
}

// WatchedBy copies its stderr to w.
func (g Git) WatchedBy(w io.Writer) Git {
	g.watcher = w
	return g
}

// Output returns what git printed, even when it failed.
func (g Git) Output(ctx context.Context, args ...string) (string, error) {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(lockPoll) {
		printed, err := g.Once(ctx, args)
		if failed, ok := errors.AsType[*Failure](err); !ok || !failed.lostRace() || time.Now().After(deadline) {
			return printed, err
		}
	}
}

// Once is Output without the wait for another git.
func (g Git) Once(ctx context.Context, args []string) (string, error) {
	var stdout strings.Builder
	err := g.Query(ctx)(strings.NewReader(g.input), &stdout, args...)
	return stdout.String(), err
}

// Query returns this git for commands whose input or output streams.
func (g Git) Query(ctx context.Context) gitquery.Git {
	return func(stdin io.Reader, stdout io.Writer, args ...string) error {
		var stderr strings.Builder
		err := git.Command{
			Dir: g.Dir, Args: args, Config: g.Config,
			Env:   append([]string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"}, g.env...),
			Stdin: stdin, Stdout: stdout, Stderr: io.MultiWriter(&stderr, cmp.Or(g.watcher, io.Discard)),
		}.RunAsUser(ctx)
		if exit, ok := errors.AsType[*git.ExitError](err); ok {
			return &Failure{command: args[0], Said: strings.TrimSpace(stderr.String()), status: exit.Status}
		}
		return err
	}
}

// Run drops what git prints.
func (g Git) Run(ctx context.Context, args ...string) error {
	_, err := g.Output(ctx, args...)
	return err
}

// Line returns what git prints, without the line's end.
func (g Git) Line(ctx context.Context, args ...string) (string, error) {
	printed, err := g.Output(ctx, args...)
	return strings.TrimSuffix(printed, "\n"), err
}

// Lines splits what git prints.
func (g Git) Lines(ctx context.Context, args ...string) ([]string, error) {
	printed, err := g.Output(ctx, args...)
	return split(printed, "\n"), err
}

// Records is for a command that was given -z.
func (g Git) Records(ctx context.Context, args ...string) ([]string, error) {
	printed, err := g.Output(ctx, args...)
	return split(printed, "\x00"), err
}

// Ask is for a question whose failure is an answer, which is "".
func (g Git) Ask(ctx context.Context, args ...string) string {
	answer, err := g.Line(ctx, args...)
	if err != nil {
		return ""
	}
	return answer
}

// Resolve returns the id of a revision, or "".
func (g Git) Resolve(ctx context.Context, name string) string {
	return g.Ask(ctx, "rev-parse", "--quiet", "--verify", name)
}

// Contains reports whether commit descends from ancestor.
func (g Git) Contains(ctx context.Context, commit, ancestor string) bool {
	return g.Run(ctx, "merge-base", "--is-ancestor", ancestor, commit) == nil
}

// Changed lists the files that differ between two trees.
func (g Git) Changed(ctx context.Context, from, to string) ([]string, error) {
	return g.Records(ctx, "diff-tree", "-r", "-z", "--name-only", from, to)
}

// OnPaths runs a command on files by name, however many they are.
func (g Git) OnPaths(ctx context.Context, paths []string, args ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return g.With("GIT_LITERAL_PATHSPECS=1").Given(JoinRecords(paths)).Run(ctx, append(args, "--pathspec-from-file=-", "--pathspec-file-nul")...)
}

func split(text, end string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, end), end)
}

// JoinRecords makes the input of a command that was given -z.
func JoinRecords(records []string) string {
	if len(records) == 0 {
		return ""
	}
	return strings.Join(records, "\x00") + "\x00"
}
