package publish

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
)

// formerCommits returns those of the branch that upstream had and has dropped, as
// when a forge deletes a merged branch. The cache knows, since it holds only what
// upstream gave it and deletes nothing.
func (p *push) formerCommits(up upstream) ([]string, error) {
	lacking, err := p.git.Walk([]string{p.header.Commit}, up.tips)
	if err != nil || len(lacking) == 0 {
		return nil, err
	}
	return p.cache.Commits(lacking...)
}

// wasDeleted reports whether upstream had the branch's commits, and has no such branch now.
func (p *push) wasDeleted(up upstream) (bool, error) {
	if up.branch != "" {
		return false, nil
	}
	inBase, err := p.contains(up.base, p.header.Published)
	return len(up.former) > 0 || len(p.record.Floors) > 0 && !inBase, err
}

// staysDeleted reports whether a deleted branch has nothing new, and so must not come
// back. It refuses if the work that was published is plainly not merged either.
func (p *push) staysDeleted(up upstream) (bool, error) {
	pushed := len(p.record.Floors) > 0
	options := []string{"--max-count=1"}
	if pushed { // A merge then only joins what others added to what was published.
		options = append(options, "--no-merges")
	}
	fresh, err := p.git.Walk([]string{p.header.Commit}, append(present(up.base, p.header.Published), up.former...), options...)
	switch {
	case err != nil:
		return false, err
	case len(fresh) > 0:
		return p.addsNothingToBase(up)
	case !pushed:
		return true, nil
	}
	if lost, err := p.isUnmerged(up); err != nil || !lost {
		return true, err
	}
	return false, refusal.New(gitshelf.ErrConflict, "%s was deleted from %s without being merged, and the sandbox has nothing new for it", p.Branch, p.remote.URL).
		Fix("if the branch is wanted again, run:\n  %s --force", p.pushCommand())
}

// addsNothingToBase reports whether a merge of the branch would leave the base as it is.
func (p *push) addsNothingToBase(up upstream) (bool, error) {
	if up.base == "" {
		return false, nil
	}
	merged, err := p.git.Text(nil, "merge-tree", "--write-tree", "--allow-unrelated-histories", up.base, p.header.Commit)
	if git.Exited(err, 1) { // a conflict
		return false, nil
	}
	if err != nil {
		return false, err
	}
	tree, err := p.git.Text(nil, "rev-parse", up.base+"^{tree}")
	return merged == tree, err
}

// isUnmerged reports whether no ref upstream has the branch's work, and the base has
// not touched any of its files. Less could not be told, as a review may change each line.
func (p *push) isUnmerged(up upstream) (bool, error) {
	held, err := p.git.Commits(append(slices.Clone(p.record.Copies[p.header.Published]), p.header.Published)...)
	if err != nil {
		return false, err
	}
	lacking, err := p.git.Walk(held, up.tips)
	if err != nil || slices.ContainsFunc(held, func(id string) bool { return !slices.Contains(lacking, id) }) {
		return false, err
	}
	if up.base == "" {
		return true, nil
	}
	fork, err := p.forkPoint(up.base, p.header.Commit)
	if err != nil {
		return false, err
	}
	ours, err := p.changedFiles(fork, p.header.Commit)
	if err != nil {
		return false, err
	}
	theirs, err := p.changedFiles(fork, up.base)
	touched := setOf(theirs)
	return len(ours) > 0 && !slices.ContainsFunc(ours, func(path string) bool { return touched[path] }), err
}

func (r *repository) changedFiles(from, to string) ([]string, error) {
	names, err := r.git.Text(nil, "diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to)
	return present(strings.Split(names, "\x00")...), err
}

// deletedNote claims no more than is known: former commits may also be those of a base that was rewritten.
func (p *push) deletedNote(pushesNow bool) string {
	what := p.Branch + " was deleted upstream"
	if len(p.record.Floors) == 0 {
		what = fmt.Sprintf("upstream no longer has commits that %s builds on, as when a merged branch was deleted", p.Branch)
	}
	if pushesNow {
		return what + "; this push brings its history back, and needs a new pull request"
	}
	return what + "; only new work or --force brings it back"
}
