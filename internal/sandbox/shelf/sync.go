package shelf

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// SyncUsage is the command line of Sync.
const SyncUsage = "sync [-m MESSAGE [PATH...]]"

const syncHelp = `Push the shelf's commits, and pull everyone else's.

  -m MESSAGE  first commit the uncommitted files: all of them, or the PATHs

Without -m, uncommitted files are named and left as they are. Changes that
conflict are left to a person, and arrive with a later sync once resolved.
So do changes to rules, and a later sync gives the person's answer.`

// maxRounds bounds how often a sync starts over because a thread committed.
const maxRounds = 10

// parse reads a command's arguments, and prints its help if that is asked for.
func parse(flags *flag.FlagSet, args []string, usage, help string, stdout io.Writer) (helped bool, err error) {
	flags.SetOutput(io.Discard)
	if err = flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(stdout, "Usage:\n  gitshelf-sandbox %s\n\n%s\n", usage, help)
		return true, nil
	}
	if err != nil {
		return false, misused(err.Error(), usage)
	}
	return false, nil
}

func misused(problem, usage string) error {
	return refusal.Invalid("%s", problem).Fix("run it as: gitshelf-sandbox %s", usage)
}

// Sync is the command that pushes and pulls.
func Sync(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("sync", flag.ContinueOnError)
	message := flags.String("m", "", "")
	if helped, err := parse(flags, args, SyncUsage, syncHelp, stdout); helped || err != nil {
		return err
	}
	commits := len(args) > 0
	if commits && strings.TrimSpace(*message) == "" {
		return misused("a commit needs a message, before any path", SyncUsage)
	}
	c, err := find(ctx, stderr)
	if err != nil {
		return err
	}
	return c.withLock(ctx, func() error {
		if err := c.checkSyncable(ctx); err != nil {
			return err
		}
		if err := c.setUp(ctx); err != nil {
			return err
		}
		if commits {
			if err := c.commit(ctx, *message, flags.Args()); err != nil {
				return err
			}
		}
		if err := c.sync(ctx, stdout); err != nil {
			return err
		}
		c.reload(ctx)
		return nil
	})
}

func (c *checkout) checkSyncable(ctx context.Context) error {
	if !c.isShelf(ctx) {
		return refusal.New(gitshelf.ErrRefused, "the project is a plain one, where the server does not merge").
			Fix("use git pull and git push")
	}
	if operation := c.Operation(); operation != "" {
		return refusal.New(gitshelf.ErrConflict, "%s", "a git "+operation+" is stopped halfway in this checkout").
			Fix("%s", "finish it and sync again; or give it up, and let sync leave the conflict to a person:\n  "+
				c.command(operation+" --abort")+"\n  gitshelf-sandbox sync")
	}
	if unmerged := c.Ask(ctx, "ls-files", "--unmerged"); unmerged != "" {
		return refusal.New(gitshelf.ErrConflict, "the checkout has files with unsettled conflicts, which git status lists").
			Fix("%s", "edit out their markers, then:\n  "+c.command("add --update")+"\n  gitshelf-sandbox sync -m 'Settle a conflict'")
	}
	if c.Ask(ctx, "symbolic-ref", "--quiet", "HEAD") != mainRef {
		return refusal.New(gitshelf.ErrConflict, "the checkout is not on main, which is what sync works on").
			Fix("%s", "bring these commits to main:\n  "+c.command("switch main")+"\n  "+
				c.command("merge --no-edit "+shell.Quote(c.Resolve(ctx, "HEAD")))+"\n  gitshelf-sandbox sync")
	}
	return nil
}

func (c *checkout) sync(ctx context.Context, stdout io.Writer) error {
	err := errOvertaken
	for round := 0; errors.Is(err, errOvertaken) && round < maxRounds; round++ {
		err = c.exchange(ctx, stdout)
	}
	if errors.Is(err, errOvertaken) {
		return refusal.New(gitshelf.ErrUnavailable, "others keep committing, here or on the server").
			Fix("run gitshelf-sandbox sync again")
	}
	if err != nil {
		return err
	}
	uncommitted, err := c.Uncommitted(ctx)
	if len(uncommitted) > 0 {
		c.notice("Not committed, so not pushed: %s\nTo save them: gitshelf-sandbox sync -m MESSAGE [PATH...]", listPaths(uncommitted))
	}
	c.tellDecisions(ctx, stdout)
	fmt.Fprintf(stdout, "main is up to date at %.12s.\n", c.Resolve(ctx, mainRef))
	return err
}

// exchange pushes first. The server merges, so the pull is always a fast-forward.
func (c *checkout) exchange(ctx context.Context, stdout io.Writer) error {
	head, err := c.Line(ctx, "rev-parse", "--verify", mainRef)
	if err != nil {
		return err
	}
	var pushErr error
	if replaced, known := c.rewritten(ctx); replaced != "" || !c.Contains(ctx, c.remoteMain(), head) {
		var flags []string
		if known {
			flags = append(flags, declareRewrite(replaced, head))
		}
		var said string
		if said, pushErr = c.push(ctx, head+":"+mainRef, flags...); pushErr == nil {
			c.relay(said)
			fmt.Fprintf(stdout, "Pushed %.12s.\n", head)
		} else if replaced != "" && conflictItem(pushErr) == "" {
			return pushErr // main may contain head already, and a pull would undo the rewrite
		}
	}
	tip, err := c.fetchMain(ctx)
	switch {
	case err != nil && pushErr != nil:
		return pushErr
	case err != nil:
		return err
	case c.Contains(ctx, tip, head):
	case pushErr == nil:
		return errOvertaken // the remote branch here was wrong, and is right now
	case conflictItem(pushErr) == "":
		return pushErr
	default:
		if tip, err = c.settle(ctx, head, tip, reasonOf(pushErr), stdout); err != nil {
			return err
		}
	}
	return c.move(ctx, head, tip)
}

// commit takes all uncommitted files, or those at paths from the user's folder.
func (c *checkout) commit(ctx context.Context, message string, paths []string) error {
	g, pathspecs := worktree.Git{Dir: filepath.Join(c.Dir, c.prefix)}, []string{"--"}
	for _, name := range paths {
		pathspec := ":(literal)" + name
		if err := stage(ctx, g, name, pathspec); err != nil {
			return err
		}
		pathspecs = append(pathspecs, pathspec)
	}
	if len(paths) == 0 {
		if err := c.Run(ctx, "add", "--all"); err != nil {
			return err
		}
	}
	nothingStaged := func() bool {
		return g.Run(ctx, slices.Concat([]string{"diff", "--cached", "--quiet", "--no-relative"}, pathspecs)...) == nil
	}
	if nothingStaged() {
		return nil
	}
	// A thread's own git commit may take the files first.
	if err := g.Given(message).Run(ctx, slices.Concat([]string{"commit", "--quiet", "--file=-"}, pathspecs)...); err != nil && !nothingStaged() {
		return err
	}
	return nil
}

func stage(ctx context.Context, g worktree.Git, name, pathspec string) error {
	switch {
	case g.Ask(ctx, "ls-files", "--cached", "--others", "--exclude-standard", "--", pathspec) != "":
		return g.Run(ctx, "add", "--all", "--", pathspec)
	case g.Ask(ctx, "diff", "--cached", "--name-only", "--", pathspec) != "":
		return nil // its deletion is staged already
	}
	return refusal.Invalid("%q names no file in %q, or only an ignored one", name, g.Dir).
		Fix("mend the path, or leave the paths out to commit all files")
}
