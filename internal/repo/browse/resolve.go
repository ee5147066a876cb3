// Package browse reads files, folders, history and diffs from a repository.
package browse

import (
	"context"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Browser reads one snapshot. It is not safe for concurrent use.
type Browser struct {
	Project  gitshelf.Project
	Snapshot *repo.Snapshot
	Store    *odb.Store
	Git      *git.Runner
	LFS      *lfs.Inventory
	Origins  journal.Origins
}

var commitID = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)

// Resolve finds the commit that a branch, tag, full ref or commit id names.
// The empty name is the default branch.
func (b Browser) Resolve(name string) (odb.ID, error) {
	if name == "" || name == "HEAD" {
		if head := b.Snapshot.Refs().Get(b.Snapshot.Head()); !head.IsZero() {
			return head, nil
		}
		return odb.ID{}, refusal.New(gitshelf.ErrNotFound, "the project has no commits yet").Fix("push a branch, or commit a file through the API")
	}
	if id := b.lookUp(name); !id.IsZero() {
		commit, kind, err := b.Store.Peel(id)
		if err != nil || kind == plumbing.CommitObject {
			return commit, err
		}
	}
	return odb.ID{}, refusal.New(gitshelf.ErrNotFound, "no branch, tag or commit is named %.100q", name).
		Fix("give a branch, a tag or a full commit id, or leave it out for the default branch")
}

func (b Browser) lookUp(name string) odb.ID {
	// A full id comes first, so that no branch can pose as a commit.
	if plumbing.IsHash(name) && b.Store.IsStored(plumbing.NewHash(name)) {
		return plumbing.NewHash(name)
	}
	for _, prefix := range []string{"", "refs/heads/", "refs/tags/"} {
		if id := b.Snapshot.Refs().Get(prefix + name); !id.IsZero() {
			return id
		}
	}
	if commitID.MatchString(name) {
		if found := b.Store.Expand(strings.ToLower(name)); len(found) == 1 {
			return found[0]
		}
	}
	return plumbing.ZeroHash
}

// find returns the entry at path in the commit that ref names.
func (b Browser) find(ref, path string) (commit odb.ID, entry odb.Entry, err error) {
	if commit, err = b.Resolve(ref); err != nil {
		return commit, entry, err
	}
	tree, _, err := b.Store.Links(commit)
	if err != nil {
		return commit, entry, err
	}
	if entry, err = b.Store.Find(tree, path); err == nil && entry == (odb.Entry{}) {
		err = refusal.New(gitshelf.ErrNotFound, "commit %.12s has nothing at %.300q", commit, path).
			Fix("list the folder to see what is there; paths start at the root and their letter case matters")
	}
	return commit, entry, err
}

// cleanPath takes a path that git will be given as a filter.
func cleanPath(path string) (string, error) {
	path = strings.Trim(path, "/")
	for segment := range strings.SplitSeq(path, "/") {
		if path != "" && (segment == "" || segment == "." || segment == ".." || len(path) > odb.MaxPathBytes || strings.Contains(segment, "\x00")) {
			return "", refusal.Invalid("%.300q is no path in a repository", path).
				Fix("give the path from the root, such as memory/notes.md")
		}
	}
	return path, nil
}

func (b Browser) git(ctx context.Context, command git.Command, path string) error {
	command.GitDir, command.Lengthy = b.Snapshot.GitDir(), true
	if path != "" {
		command.Args = append(command.Args, "--", path)
	}
	return b.Git.Run(ctx, command)
}
