// Package shelf is the helper's work on a clone of a shelf: attaching it,
// syncing it, and parking what was never pushed. All of it goes over git.
//
// Threads share the checkout. So whatever can be is worked out beside it, in
// objects and scratch indexes, and it changes in one short step at the end.
package shelf

import (
	"bytes"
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

// gitCommand runs git in one checkout, under the user's own settings.
type gitCommand struct {
	dir   string
	env   []string
	input string
	// watcher also gets what git says on stderr.
	watcher io.Writer
}

// failure is a run that git ended with a failure status.
type failure struct {
	command, said string
	status        int
}

func (f *failure) Error() string { return fmt.Sprintf("git %s failed: %s", f.command, f.said) }

// lostRace reports whether running the command again may do. Not so for
// update-ref, which is given the value that it expects.
func (f *failure) lostRace() bool {
	return lockTaken.MatchString(f.said) || f.command != "update-ref" && refMoved.MatchString(f.said)
}

func exitedWith(err error, status int) bool {
	failed, ok := errors.AsType[*failure](err)
	return ok && failed.status == status
}

func (g gitCommand) with(env ...string) gitCommand {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g gitCommand) given(input string) gitCommand {
	g.input = input
	return g
}

func (g gitCommand) watchedBy(w io.Writer) gitCommand {
	g.watcher = w
	return g
}

// output returns what git printed, even when it failed.
func (g gitCommand) output(ctx context.Context, args ...string) (string, error) {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(lockPoll) {
		printed, err := g.once(ctx, args)
		if failed, ok := errors.AsType[*failure](err); !ok || !failed.lostRace() || time.Now().After(deadline) {
			return printed, err
		}
	}
}

func (g gitCommand) once(ctx context.Context, args []string) (string, error) {
	var stdout, stderr bytes.Buffer
	command := git.Command{
		Dir: g.dir, Args: args,
		Env:   append([]string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"}, g.env...),
		Stdin: strings.NewReader(g.input), Stdout: &stdout, Stderr: io.MultiWriter(&stderr, cmp.Or(g.watcher, io.Discard)),
	}
	err := command.RunAsUser(ctx)
	if exit, ok := errors.AsType[*git.ExitError](err); ok {
		err = &failure{command: args[0], said: strings.TrimSpace(stderr.String()), status: exit.Status}
	}
	return stdout.String(), err
}

func (g gitCommand) run(ctx context.Context, args ...string) error {
	_, err := g.output(ctx, args...)
	return err
}

func (g gitCommand) line(ctx context.Context, args ...string) (string, error) {
	printed, err := g.output(ctx, args...)
	return strings.TrimSuffix(printed, "\n"), err
}

func (g gitCommand) lines(ctx context.Context, args ...string) ([]string, error) {
	printed, err := g.output(ctx, args...)
	return split(printed, "\n"), err
}

// records is for a command that was given -z.
func (g gitCommand) records(ctx context.Context, args ...string) ([]string, error) {
	printed, err := g.output(ctx, args...)
	return split(printed, "\x00"), err
}

// ask is for a question whose failure is an answer, which is "".
func (g gitCommand) ask(ctx context.Context, args ...string) string {
	answer, err := g.line(ctx, args...)
	if err != nil {
		return ""
	}
	return answer
}

func (g gitCommand) resolve(ctx context.Context, name string) string {
	return g.ask(ctx, "rev-parse", "--quiet", "--verify", name)
}

func (g gitCommand) contains(ctx context.Context, commit, ancestor string) bool {
	return g.run(ctx, "merge-base", "--is-ancestor", ancestor, commit) == nil
}

// changed lists the files that differ between two trees.
func (g gitCommand) changed(ctx context.Context, from, to string) ([]string, error) {
	return g.records(ctx, "diff-tree", "-r", "-z", "--name-only", from, to)
}

// onPaths runs a command on files by name, however many they are.
func (g gitCommand) onPaths(ctx context.Context, paths []string, args ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return g.with("GIT_LITERAL_PATHSPECS=1").given(joinRecords(paths)).run(ctx, append(args, "--pathspec-from-file=-", "--pathspec-file-nul")...)
}

func split(text, end string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, end), end)
}

func joinRecords(records []string) string {
	if len(records) == 0 {
		return ""
	}
	return strings.Join(records, "\x00") + "\x00"
}

// listPaths names paths in a sentence.
func listPaths(paths []string) string {
	const most = 20
	words := make([]string, min(len(paths), most))
	for i := range words {
		words[i] = fmt.Sprintf("%q", paths[i])
	}
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(paths)-most)
	}
	return strings.Join(words, ", ")
}
