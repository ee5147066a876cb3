package export

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// A signed or squashed push gives upstream copies of the sandbox's commits. git does
// not know that, and a merge of what others build on a copy would conflict with its
// original. So a branch adopts the copy, as after git svn dcommit. The two have one
// tree, so neither the index nor a file changes.

// Adoption is a branch that now builds on upstream's copy of its work.
type Adoption struct{ Branch, Old, New string }

// Adopt moves each branch that is checked out onto the newest copy of its commits in
// the run's branch, as the cache has that. A branch that is being rebased is not
// checked out, and so is left alone.
func Adopt(ctx context.Context, spec sandbox.Spec, slot sandbox.Slot) (adopted []Adoption, _ error) {
	c := open(ctx, spec, slot)
	if some, err := c.git.Text(nil, "for-each-ref", "--count=1", copiedRefs); err != nil || some == "" {
		return nil, err
	}
	upstream, err := CachedTip(ctx, slot, spec.Branch)
	if err != nil || upstream == "" {
		return nil, err
	}
	trees, err := c.worktrees()
	if err != nil {
		return nil, err
	}
	for i, tree := range trees {
		isUnborn := strings.Trim(tree.head, "0") == ""
		if tree.branch == "" || isUnborn || slices.ContainsFunc(trees[:i], func(other worktree) bool { return other.branch == tree.branch }) {
			continue
		}
		tip, err := c.adopt(tree, upstream)
		if err != nil {
			return adopted, err
		}
		if tip != tree.head {
			adopted = append(adopted, Adoption{Branch: strings.TrimPrefix(tree.branch, heads), Old: tree.head, New: tip})
		}
	}
	return adopted, nil
}

// CachedTip returns the commit of one of upstream's branches, or "".
func CachedTip(ctx context.Context, slot sandbox.Slot, branch string) (string, error) {
	cache := gitquery.Git(func(stdin io.Reader, stdout io.Writer, args ...string) error {
		return git.Command{GitDir: slot.Cache, Args: args, Stdin: stdin, Stdout: stdout}.Run(ctx)
	})
	return cache.Ref(heads + branch)
}

// adopt returns the branch's tip afterwards.
func (c clone) adopt(tree worktree, upstream string) (string, error) {
	original, copied, err := c.newestCopy(tree.head, upstream)
	if err != nil || copied == "" {
		return tree.head, err
	}
	tip, err := c.reparent(tree.head, original, copied)
	if err != nil {
		return "", err
	}
	// In the worktree, so that HEAD's reflog has it too.
	if err := gitIn(c.ctx, existing(tree.dir, c.spec.CloneDir(c.slot)))(nil, nil, "update-ref", "-m", "adopt the published commits", tree.branch, tip, tree.head); err != nil {
		return "", err
	}
	if published, err := c.git.Commit(publishedRef); err != nil || published != original {
		return tip, err
	}
	return tip, c.setRef(publishedRef, copied)
}

func existing(dir, otherwise string) string {
	if isAbsent(dir) {
		return otherwise
	}
	return dir
}

// newestCopy returns the last commit that upstream has and tip lacks, of those
// whose original tip has. Both are "" if there is none.
func (c clone) newestCopy(tip, upstream string) (original, copied string, _ error) {
	refs, err := c.git.Lines(nil, "for-each-ref", "--merged="+tip, "--format=%(refname:lstrip=-1) %(objectname)", copiedRefs)
	if err != nil || len(refs) == 0 {
		return "", "", err
	}
	originals := map[string]string{}
	for _, line := range refs {
		copied, original, _ := strings.Cut(line, " ")
		originals[copied] = original
	}
	lacking, err := c.git.Walk([]string{upstream}, []string{tip}, "--topo-order")
	at := slices.IndexFunc(lacking, func(id string) bool { return originals[id] != "" })
	if err != nil || at < 0 {
		return "", "", err
	}
	original, copied = originals[lacking[at]], lacking[at]
	trees, err := c.git.Lines(nil, "rev-parse", original+"^{tree}", copied+"^{tree}")
	if err != nil || trees[0] != trees[1] {
		return "", "", err
	}
	return original, copied, nil
}

// reparent makes the commits between original and tip again, on copied, and returns the last.
func (c clone) reparent(tip, original, copied string) (string, error) {
	ids, err := c.git.Walk([]string{tip}, []string{original}, "--ancestry-path", "--topo-order", "--reverse")
	if err != nil || len(ids) == 0 {
		return copied, err
	}
	contents := map[string]string{}
	if err := c.git.Read(ids, func(id string, content []byte) { contents[id] = string(content) }); err != nil {
		return "", err
	}
	made := map[string]string{original: copied}
	for _, id := range ids {
		if made[id], err = c.git.Text(strings.NewReader(withParents(contents[id], made)), "hash-object", "-w", "-t", "commit", "--stdin"); err != nil {
			return "", err
		}
	}
	return made[tip], nil
}

// withParents replaces a commit's parents, and drops the signature that this breaks.
func withParents(commit string, made map[string]string) string {
	head, message, _ := strings.Cut(commit, "\n\n")
	var kept []string
	inSignature := false
	for line := range strings.SplitSeq(head, "\n") {
		key, value, _ := strings.Cut(line, " ")
		inSignature = strings.HasPrefix(key, "gpgsig") || inSignature && key == ""
		if key == "parent" && made[value] != "" {
			line = "parent " + made[value]
		}
		if !inSignature {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n") + "\n\n" + message
}

// StandIn returns the commit by which a push from head knows upstream's tip of the
// run's branch. That is the original, if the tip is a copy that nothing has adopted yet.
func StandIn(ctx context.Context, spec sandbox.Spec, slot sandbox.Slot, upstream, head string) (string, error) {
	c := open(ctx, spec, slot)
	ids, err := c.git.Commits(copiedRefs+upstream, publishedRef)
	if err != nil || len(ids) < 2 || ids[0] != ids[1] {
		return upstream, err
	}
	if original := ids[0]; head != "" && c.git(nil, nil, "merge-base", "--is-ancestor", original, head) == nil {
		return original, nil
	}
	return upstream, nil
}

// CatchUp fast-forwards the run's local branch after a push of another, so that a push
// from outside does not take it for a step back. One that is checked out is left to git pull.
func CatchUp(ctx context.Context, spec sandbox.Spec, receipt Receipt) error {
	c, err := find(ctx, spec, receipt.Slot)
	if err != nil {
		return err
	}
	trees, err := c.worktrees()
	if err != nil || c.isRebasing() || slices.ContainsFunc(trees, func(tree worktree) bool { return tree.branch == c.ref() }) {
		return err
	}
	old, err := c.git.Text(nil, "for-each-ref", "--merged="+receipt.Commit, "--format=%(objectname)", c.ref())
	if err != nil || old == "" {
		return err
	}
	tip, err := c.git.Commit(receipt.Copy, receipt.Commit)
	if err != nil {
		return err
	}
	return c.git(nil, nil, "update-ref", "-m", "catch up with the published commits", c.ref(), tip, old)
}
