package shelf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/git/shelfclone"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

const (
	mainRef = "refs/heads/main"
	// manifestName is manifest.Name, whose package is too large for the helper.
	manifestName = "MANIFEST.md"
)

func isManifest(name string) bool { return path.Base(name) == manifestName }

// checkout is a clone of a project. Its git runs at the top.
type checkout struct {
	gitCommand
	// gitDir is this worktree's, and commonDir the one that worktrees share.
	gitDir, commonDir string
	remote            string
	// prefix is the user's folder within it, or "".
	prefix  string
	notices io.Writer
	// hasty is set by ParkHastily.
	hasty bool
}

// open opens the checkout that dir is in.
func open(ctx context.Context, dir string, notices io.Writer) (*checkout, error) {
	places, err := gitCommand{dir: dir}.lines(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix")
	if err != nil {
		return nil, err
	}
	c := &checkout{gitCommand: gitCommand{dir: places[0]}, gitDir: places[1], commonDir: places[2], prefix: places[3], notices: notices}
	c.remote = cmp.Or(c.ask(ctx, "config", "branch.main.remote"), "origin")
	return c, nil
}

// find opens the clone that a command is about. In a sandbox that is the
// project's, and never the slot that the agent happens to be in.
func find(ctx context.Context, notices io.Writer) (*checkout, error) {
	here, err := open(ctx, ".", notices)
	spec, specErr := sandbox.Load()
	if specErr != nil && !errors.Is(specErr, fs.ErrNotExist) {
		return nil, specErr
	}
	if shelf := spec.Shelf; shelf != nil {
		if err == nil && here.ask(ctx, "config", "remote."+here.remote+".url") == shelf.CloneURL {
			return here, nil
		}
		return open(ctx, shelf.Dir, notices)
	}
	const fix = "run it in a clone of the shelf, such as one from: gitshelf clone ORG/NAME"
	switch {
	case err != nil:
		return nil, refusal.Invalid("this folder is in no clone of a shelf: %s", err.Error()).
			Fix("%s", fix)
	case !here.isShelf(ctx):
		return nil, refusal.Invalid("%q is no clone of a shelf", here.dir).Fix("%s", fix)
	}
	return here, nil
}

func (c *checkout) isShelf(ctx context.Context) bool {
	return c.resolve(ctx, c.remoteMain()+":"+manifestName) != ""
}

// setUp gives a shelf's clone the settings and hooks that it lacks.
func (c *checkout) setUp(ctx context.Context) error {
	return shelfclone.SetUp(c.commonDir, func(args ...string) error { return c.run(ctx, args...) })
}

func (c *checkout) remoteMain() string { return "refs/remotes/" + c.remote + "/main" }

func (c *checkout) notice(format string, args ...any) { fmt.Fprintf(c.notices, format+"\n", args...) }

// command is a git command for a fix, which works from any folder.
func (c *checkout) command(rest string) string { return "git -C " + shell.Quote(c.dir) + " " + rest }

// fetchMain returns the server's tip.
func (c *checkout) fetchMain(ctx context.Context) (string, error) {
	if err := c.fetch(ctx, "+"+mainRef+":"+c.remoteMain()); err != nil {
		return "", err
	}
	return c.line(ctx, "rev-parse", "--verify", c.remoteMain())
}

func (c *checkout) fetch(ctx context.Context, refspec string) error {
	return c.run(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--", c.remote, refspec)
}

// uncommitted lists the staged, modified and untracked files.
func (g gitCommand) uncommitted(ctx context.Context) ([]string, error) {
	records, err := g.records(ctx, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
	for i, record := range records {
		records[i] = record[len("XY "):]
	}
	slices.Sort(records)
	return slices.Compact(records), err
}

// edited is uncommitted without the files that only seem changed, which are nobody's work.
func (g gitCommand) edited(ctx context.Context) ([]string, error) {
	return gitquery.Git(func(stdin io.Reader, stdout io.Writer, args ...string) error {
		var input []byte
		if stdin != nil {
			input, _ = io.ReadAll(stdin) // It is in memory.
		}
		printed, err := g.given(string(input)).output(ctx, args...)
		_, writeErr := io.WriteString(stdout, printed)
		return cmp.Or(err, writeErr)
	}).Edited()
}

// operation names the git command that is stopped halfway, or is "".
func (c *checkout) operation() string {
	for _, sign := range [][2]string{
		{"rebase-apply/applying", "am"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"REVERT_HEAD", "revert"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"sequencer", "cherry-pick"},
	} {
		if exists(filepath.Join(c.gitDir, sign[0])) {
			return sign[1]
		}
	}
	return ""
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// scratchIndex lends a git whose index is an empty one of its own.
func (c *checkout) scratchIndex() (_ gitCommand, file string, _ error) {
	file = filepath.Join(c.gitDir, "gitshelf-index")
	// Only the holder of the clone's lock uses it, so a .lock file here was left by a dead process.
	err := errors.Join(os.RemoveAll(file), os.RemoveAll(file+".lock"))
	return c.with("GIT_INDEX_FILE=" + file), file, err
}

// treeOf makes a tree from "MODE ID\tPATH" records, on top of base unless that is "".
func (c *checkout) treeOf(ctx context.Context, base string, records []string) (string, error) {
	scratch, _, err := c.scratchIndex()
	if err == nil && base != "" {
		err = scratch.run(ctx, "read-tree", base)
	}
	if err == nil {
		err = scratch.given(joinRecords(records)).run(ctx, "update-index", "-z", "--index-info")
	}
	if err != nil {
		return "", err
	}
	return scratch.line(ctx, "write-tree")
}

// workingTree stores the files as they are on disk, and leaves the index alone.
func (c *checkout) workingTree(ctx context.Context) (string, error) {
	scratch, file, err := c.scratchIndex()
	if err == nil {
		err = copyIndex(filepath.Join(c.gitDir, "index"), file)
	}
	if err == nil {
		err = scratch.run(ctx, "add", "--all")
	}
	if err != nil {
		return "", err
	}
	return scratch.line(ctx, "write-tree")
}

// copyIndex keeps the time, by which git spots a file that changed within a tick of it.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	content, readErr := os.ReadFile(from)
	if err = cmp.Or(err, readErr); err != nil {
		return err
	}
	if err := os.WriteFile(to, content, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// commitTree leaves out empty and repeated parents.
func (g gitCommand) commitTree(ctx context.Context, message, tree string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		if parent != "" && !slices.Contains(args, parent) {
			args = append(args, "-p", parent)
		}
	}
	return g.given(strings.TrimSpace(message)+"\n").line(ctx, args...)
}

// like returns a git that commits under the names and dates of a commit, so
// that doing a step again gives the same id.
func (g gitCommand) like(ctx context.Context, commit string) (gitCommand, error) {
	env, err := g.lines(ctx, "log", "-1", "--no-show-signature", "--date=raw", "--format="+
		"GIT_AUTHOR_NAME=%an%nGIT_AUTHOR_EMAIL=%ae%nGIT_AUTHOR_DATE=@%ad%nGIT_COMMITTER_NAME=%cn%nGIT_COMMITTER_EMAIL=%ce%nGIT_COMMITTER_DATE=@%cd", commit, "--")
	return g.with(env...), err
}

func intersect(paths, others []string) []string { return sift(paths, others, true) }

func without(paths, others []string) []string { return sift(paths, others, false) }

func sift(paths, others []string, keepShared bool) []string {
	within := make(map[string]bool, len(others))
	for _, name := range others {
		within[name] = true
	}
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return within[name] != keepShared })
}
