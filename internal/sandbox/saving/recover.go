package saving

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/sandbox/worktree"
)

// Recovery asks for a save's work as branches of a person's own clone. Nothing is checked
// out, and no branch that the clone has is moved.
type Recovery struct {
	// Dir is in the clone.
	Dir string
	// Slot picks the repository. If it is "" and Shelf is not set, the clone's remotes do.
	Slot  string
	Shelf bool
	// Branch gets the work of the sandbox's own branch. Any other work gets branches whose names start with it.
	Branch string
	// IsSame reports whether two URLs name one repository. Package repourl knows, but would make the helper a dynamic program.
	IsSame func(a, b string) bool
}

type recoverer struct {
	Recovery
	gitshelf.Recovered
	clone *worktree.Tree
}

// Recover opens the save's content only once it has found a clone to put it in.
func Recover(ctx context.Context, recovery Recovery, open func() (io.ReadCloser, error)) (none gitshelf.Recovered, _ error) {
	clone, _, err := worktree.Open(ctx, worktree.Git{Dir: recovery.Dir})
	if err != nil {
		return none, refusal.Invalid("this folder is in no clone: %v", err).Fix("run this in a clone of the repository that the sandbox worked on")
	}
	if clone.Run(ctx, "check-ref-format", "refs/heads/"+recovery.Branch) != nil || strings.HasPrefix(recovery.Branch, "-") {
		return none, refusal.Invalid("%q is no name for a branch", recovery.Branch).Fix("give another with --branch")
	}
	dir, err := os.MkdirTemp(clone.GitDir, "gitshelf-recover-")
	if err != nil {
		return none, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	content, err := open()
	if err != nil {
		return none, err
	}
	save, err := unpack(content, dir)
	if err := errors.Join(err, content.Close()); err != nil {
		return none, err
	}
	r := &recoverer{Recovery: recovery, clone: clone}
	err = r.recover(ctx, save)
	return r.Recovered, err
}

func (r *recoverer) recover(ctx context.Context, save unpacked) error {
	saved, err := r.pick(ctx, save.manifest)
	if err != nil {
		return err
	}
	own, err := save.importObjects(ctx, saved.Slot, r.clone)
	if err != nil {
		return err
	}
	readings, dropped, err := saved.read(ctx, r.clone.Git)
	if err == nil && (len(dropped) > 0 || slices.ContainsFunc(readings, func(found reading) bool { return !found.isWhole })) {
		_ = r.clone.Run(ctx, "fetch", "--quiet", "--all") // The clone may only be behind. If this fails, the rest is still worth having.
		readings, dropped, err = saved.read(ctx, r.clone.Git)
	}
	if err != nil {
		return err
	}
	r.Missing = dropped
	refs := readings[0].snapshot
	// The sandbox's own branch comes first, and so gets the plain name.
	if at := slices.IndexFunc(readings, func(found reading) bool { return found.Main }); at > 0 {
		readings[0], readings[at] = readings[at], readings[0]
	}
	for _, found := range readings {
		if found.isWhole {
			err = r.takeWorktree(ctx, found)
		} else {
			err = r.takeFiles(ctx, own, found)
		}
		if err != nil {
			return err
		}
	}
	for _, ref := range refs.Refs {
		if name, ok := strings.CutPrefix(ref.Name, "refs/heads/"); ok {
			r.offer(ctx, ref.ID, fmt.Sprintf("the branch %q", name))
		}
	}
	for _, stash := range refs.Stashes {
		r.offer(ctx, stash.ID, fmt.Sprintf("the stash %q, for git stash apply", stash.Message))
	}
	return r.makeBranches(ctx)
}

func (r *recoverer) pick(ctx context.Context, save manifest) (repository, error) {
	remotes := strings.Fields(r.clone.Ask(ctx, "config", "--get-regexp", `^remote\..*\.url$`))
	var matching []repository
	var choices []string
	for _, saved := range save.Repositories {
		isNamed := r.Shelf && saved.Slot == "" || r.Recovery.Slot != "" && saved.Slot == r.Recovery.Slot
		if isNamed || !r.Shelf && r.Recovery.Slot == "" && slices.ContainsFunc(remotes, func(url string) bool { return r.IsSame(url, saved.URL) }) {
			matching = append(matching, saved)
		} else {
			r.Elsewhere = append(r.Elsewhere, saved.URL)
		}
		flag := "--shelf"
		if saved.Slot != "" {
			flag = "--slot " + shell.Quote(saved.Slot)
		}
		choices = append(choices, fmt.Sprintf("%s for %q", flag, saved.URL))
	}
	switch {
	case len(save.Repositories) == 0:
		return repository{}, refusal.New(gitshelf.ErrNotFound, "the save holds no work: all of it was pushed, published or parked").
			Fix("look for parked work with: gitshelf demand show ORG/NAME DEMAND")
	case len(matching) != 1:
		return repository{}, refusal.New(gitshelf.ErrNotFound, "the save has work for %d repositories, and %d of them fit here", len(save.Repositories), len(matching)).
			Fix("run this in a clone of one, or name it with:\n  %s", strings.Join(choices, "\n  "))
	}
	r.Recovered.Slot = matching[0].Slot
	return matching[0], nil
}

func (r *recoverer) takeWorktree(ctx context.Context, found reading) (err error) {
	tip, holds := found.snapshot.Base, found.describe()
	if files := r.clone.Resolve(ctx, found.Snapshot+"^{tree}"); files != r.clone.Resolve(ctx, tip+"^{tree}") {
		holds += ", with its uncommitted files as the last commit"
		if tip, err = r.commit(ctx, "Add the files that a sandbox had not committed", files, tip); err != nil {
			return err
		}
	}
	r.offer(ctx, tip, holds)
	return nil
}

func (r *recoverer) takeFiles(ctx context.Context, own worktree.Git, found reading) error {
	files, err := savedFiles(ctx, own, found.Snapshot)
	if err != nil || len(files) == 0 {
		return err
	}
	head := r.clone.Resolve(ctx, "HEAD")
	tree, err := r.clone.TreeOf(ctx, head, files)
	if err != nil {
		return err
	}
	tip, err := r.commit(ctx, "Add the files that a sandbox had changed", tree, head)
	if err == nil {
		r.Missing = append(r.Missing, "the history and deletions of "+found.describe())
		r.offer(ctx, tip, "only the changed files of "+found.describe()+", on top of your HEAD")
	}
	return err
}

// commit gives the same id each time, so that a repeated recovery finds its branches made.
func (r *recoverer) commit(ctx context.Context, message, tree, parent string) (string, error) {
	return r.clone.AsGitshelf(ctx, parent).CommitTree(ctx, message, tree, parent)
}

// offer passes over a commit that a remote has, or that an earlier offer holds.
func (r *recoverer) offer(ctx context.Context, tip, holds string) {
	args := []string{"rev-list", "--max-count=1", tip, "--not", "--remotes"}
	for _, branch := range r.Branches {
		args = append(args, branch.Commit)
	}
	if tip == "" || r.clone.Ask(ctx, append(args, "--")...) == "" {
		return
	}
	name := r.Branch
	if n := len(r.Branches); n > 0 {
		name = fmt.Sprintf("%s-%d", name, n+1)
	}
	r.Branches = append(r.Branches, gitshelf.RecoveredBranch{Name: name, Commit: tip, Holds: holds})
}

// makeBranches makes all of them or none.
func (r *recoverer) makeBranches(ctx context.Context) error {
	var commands strings.Builder
	for _, branch := range r.Branches {
		if r.clone.Resolve(ctx, "refs/heads/"+branch.Name) != branch.Commit {
			fmt.Fprintf(&commands, "create refs/heads/%s %s\n", branch.Name, branch.Commit)
		}
	}
	if _, err := r.clone.Given(commands.String()).Once(ctx, []string{"update-ref", "--stdin"}); err != nil {
		return refusal.New(gitshelf.ErrConflict, "the branch %s cannot be made: %v", r.Branch, err).Fix("give another name with --branch")
	}
	return nil
}
