package export

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/gitquery"
)

// visit is a reflog's line for a move to a commit that was already there.
var visit = regexp.MustCompile(`^\S+ (clone|checkout|reset):`)

// inSubmodules looks through a worktree's submodules, at any depth. git status
// is silent about their commits once the worktree's own commit pins them.
func inSubmodules(ctx context.Context, dir string) (found []Work, err error) {
	if isAbsent(dir) {
		return nil, nil
	}
	index, err := gitIn(ctx, dir).Text(nil, "ls-files", "--stage", "-z")
	if err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(index, "\x00") {
		_, name, _ := strings.Cut(entry, "\t")
		if !strings.HasPrefix(entry, "160000 ") || isAbsent(filepath.Join(dir, name, ".git")) {
			continue
		}
		submodule := filepath.Join(dir, name)
		count, err := madeIn(gitIn(ctx, submodule))
		if err != nil {
			return nil, err
		}
		deeper, err := inSubmodules(ctx, submodule)
		if err != nil {
			return nil, err
		}
		found = slices.Concat(found, []Work{{Kind: Submodule, Count: count, Dir: submodule}}, deeper)
	}
	return found, nil
}

// madeIn counts the commits that a repository made and its remotes lack. A
// pinned commit may have been fetched by its id, so only the reflog tells them apart.
func madeIn(git gitquery.Git) (count int, err error) {
	head, err := git.Commits("HEAD")
	if err != nil || len(head) == 0 {
		return 0, err
	}
	own, err := git.Lines(head, "rev-list", "--stdin", "--branches", "--not", "--remotes")
	if err != nil || len(own) == 0 {
		return 0, err
	}
	moves, err := git.Lines(nil, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
	made := map[string]bool{}
	for _, move := range slices.DeleteFunc(moves, visit.MatchString) {
		id, _, _ := strings.Cut(move, " ")
		made[id] = true
	}
	return len(slices.DeleteFunc(own, func(id string) bool { return !made[id] })), err
}
