package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Tree is one worktree of a clone. Its git runs at the top.
type Tree struct {
	Git
	// GitDir is this worktree's, and CommonDir the one that worktrees share.
	GitDir, CommonDir string
	// ScratchIndex is the file in which trees are put together. Only one process may use it at a time.
	ScratchIndex string
}

// Open opens the worktree that g runs in. prefix is g's folder within it, or "".
func Open(ctx context.Context, g Git) (_ *Tree, prefix string, _ error) {
	places, err := g.Lines(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix")
	if err != nil {
		return nil, "", err
	}
	g.Dir = places[0]
	return &Tree{Git: g, GitDir: places[1], CommonDir: places[2], ScratchIndex: filepath.Join(places[1], "gitshelf-index")}, places[3], nil
}

// Uncommitted lists the staged, modified and untracked files.
func (g Git) Uncommitted(ctx context.Context) ([]string, error) {
	records, err := g.Records(ctx, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
	for i, record := range records {
		records[i] = record[len("XY "):]
	}
	slices.Sort(records)
	return slices.Compact(records), err
}

// Edited is uncommitted without the files that only seem changed, which are nobody's work.
func (g Git) Edited(ctx context.Context) ([]string, error) {
	return g.Query(ctx).Edited()
}

// Operation names the git command that is stopped halfway, or is "".
func (t *Tree) Operation() string {
	for _, sign := range [][2]string{
		{"rebase-apply/applying", "am"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"REVERT_HEAD", "revert"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"sequencer", "cherry-pick"},
	} {
		if Exists(filepath.Join(t.GitDir, sign[0])) {
			return sign[1]
		}
	}
	return ""
}

// Exists does not follow a link.
func Exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// withEmptyIndex lends a git whose index is the scratch one.
func (t *Tree) withEmptyIndex() (Git, error) {
	// Nobody else uses it now, so a .lock file here was left by a dead process.
	return t.With("GIT_INDEX_FILE=" + t.ScratchIndex), errors.Join(os.RemoveAll(t.ScratchIndex), os.RemoveAll(t.ScratchIndex+".lock"))
}

func (t *Tree) withCopiedIndex() (Git, error) {
	scratch, err := t.withEmptyIndex()
	if err == nil {
		err = t.CopyIndex(t.ScratchIndex)
	}
	return scratch, err
}

func (t *Tree) indexTree(ctx context.Context) (string, error) {
	scratch, err := t.withCopiedIndex()
	if err != nil {
		return "", err
	}
	return scratch.Line(ctx, "write-tree")
}

// TreeOf makes a tree from "MODE ID\tPATH" records, on top of base unless that is "".
func (t *Tree) TreeOf(ctx context.Context, base string, records []string) (string, error) {
	scratch, err := t.withEmptyIndex()
	if err == nil && base != "" {
		err = scratch.Run(ctx, "read-tree", base)
	}
	if err == nil {
		err = scratch.Given(JoinRecords(records)).Run(ctx, "update-index", "-z", "--index-info")
	}
	if err != nil {
		return "", err
	}
	return scratch.Line(ctx, "write-tree")
}

// WorkingTree stores the files as they are on disk, and leaves the index alone.
func (t *Tree) WorkingTree(ctx context.Context) (string, error) {
	tree, complaints, err := t.WorkingTreeExcept(ctx, nil)
	if len(complaints) > 0 {
		return "", errors.New(strings.Join(complaints, "; "))
	}
	return tree, err
}

// WorkingTreeExcept is WorkingTree in which some paths stay as the index has them: those
// in except, and those that git complains of.
func (t *Tree) WorkingTreeExcept(ctx context.Context, except []string) (tree string, complaints []string, _ error) {
	scratch, err := t.withCopiedIndex()
	if err != nil {
		return "", nil, err
	}
	pathspecs := []string{"."}
	for _, name := range except {
		pathspecs = append(pathspecs, ":(exclude,literal)"+strings.TrimSuffix(name, "/"))
	}
	err = scratch.Given(JoinRecords(pathspecs)).Run(ctx, "add", "--all", "--sparse", "--ignore-errors", "--pathspec-from-file=-", "--pathspec-file-nul")
	if failed, ok := errors.AsType[*Failure](err); ok && failed.status == 1 {
		for line := range strings.Lines(failed.Said) {
			if complaint, ok := strings.CutPrefix(strings.TrimSpace(line), "error: "); ok {
				complaints, err = append(complaints, complaint), nil
			}
		}
	}
	if err != nil {
		return "", nil, err
	}
	tree, err = scratch.Line(ctx, "write-tree")
	return tree, complaints, err
}

// CopyIndex keeps the time, by which git spots a file that changed within a tick of it.
func (t *Tree) CopyIndex(to string) error {
	from := filepath.Join(t.GitDir, "index")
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

// CommitTree leaves out empty and repeated parents.
func (g Git) CommitTree(ctx context.Context, message, tree string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		if parent != "" && !slices.Contains(args, parent) {
			args = append(args, "-p", parent)
		}
	}
	return g.Given(strings.TrimSpace(message)+"\n").Line(ctx, args...)
}

// Like returns a git that commits under the names and dates of a commit, so
// that doing a step again gives the same id.
func (g Git) Like(ctx context.Context, commit string) (Git, error) {
	env, err := g.Lines(ctx, "log", "-1", "--no-show-signature", "--date=raw", "--format="+
		"GIT_AUTHOR_NAME=%an%nGIT_AUTHOR_EMAIL=%ae%nGIT_AUTHOR_DATE=@%ad%nGIT_COMMITTER_NAME=%cn%nGIT_COMMITTER_EMAIL=%ce%nGIT_COMMITTER_DATE=@%cd", commit, "--")
	return g.With(env...), err
}

// Store makes a blob.
func (g Git) Store(ctx context.Context, content string) (string, error) {
	return g.Given(content).Line(ctx, "hash-object", "-w", "--stdin")
}
