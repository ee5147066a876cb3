package browse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

const (
	maxPatchBytes = 2 << 20
	// PathBudget is about how many bytes of paths one diff or one write lists.
	PathBudget = 4 << 20
	// pathOverhead is what JSON adds to each.
	pathOverhead = 32
)

// git takes about 60 bytes for each line that it compares, so it is told to
// take a file that is longer than a whole patch for a binary one.
var diffSettings = []string{fmt.Sprintf("GIT_CONFIG_PARAMETERS='core.bigFileThreshold=%d'", maxPatchBytes)}

// ChangedPaths lists the files that differ and that keep accepts, until the
// budget is spent. It reports whether the list is whole.
func ChangedPaths(store *odb.Store, from, to odb.ID, budget *int, keep func(path string) bool) (paths []gitshelf.PathChange, whole bool, err error) {
	paths = []gitshelf.PathChange{}
	err = store.Diff(from, to, func(change odb.Change) error {
		if !keep(change.Path) {
			return nil
		}
		*budget -= len(change.Path) + pathOverhead
		if *budget < 0 {
			return odb.ErrStop
		}
		if !change.IsFolder() {
			paths = append(paths, gitshelf.PathChange{Path: change.Path, Change: changeOf(change)})
		}
		return nil
	})
	if errors.Is(err, odb.ErrStop) {
		return paths, false, nil
	}
	return paths, true, err
}

func changeOf(change odb.Change) gitshelf.Change {
	switch {
	case change.Added():
		return gitshelf.ChangeAdded
	case change.Deleted():
		return gitshelf.ChangeDeleted
	}
	return gitshelf.ChangeModified
}

// Diff compares two commits.
func (b Browser) Diff(ctx context.Context, query gitshelf.DiffQuery) (diff gitshelf.Diff, err error) {
	path, err := cleanPath(query.Path)
	if err != nil {
		return diff, err
	}
	fromTree, toTree, err := b.diffEnds(query, &diff)
	if err != nil {
		return diff, err
	}
	budget := PathBudget
	var whole bool
	diff.Paths, whole, err = ChangedPaths(b.Store, fromTree, toTree, &budget, func(changed string) bool {
		return path == "" || changed == path || strings.HasPrefix(changed, path+"/")
	})
	if err != nil {
		return diff, err
	}
	var patch patchBuffer
	args := []string{"diff-tree", "-r", "--patch", "--no-ext-diff", "--no-textconv", fromTree.String(), toTree.String()}
	if err := b.git(ctx, git.Command{Args: args, Env: diffSettings, Stdout: &patch}, path); err != nil && !patch.full {
		return diff, err
	}
	diff.Patch, diff.Truncated = strings.ToValidUTF8(string(patch.text), "\uFFFD"), patch.full || !whole
	return diff, nil
}

func (b Browser) diffEnds(query gitshelf.DiffQuery, diff *gitshelf.Diff) (fromTree, toTree odb.ID, err error) {
	to, err := b.Resolve(query.To)
	if err != nil {
		return fromTree, toTree, err
	}
	diff.To = to.String()
	toTree, parents, err := b.Store.Links(to)
	if err != nil || query.From == "" && len(parents) == 0 {
		return odb.EmptyTree, toTree, err
	}
	if query.From == "" {
		query.From = parents[0].String()
	}
	from, err := b.Resolve(query.From)
	if err != nil {
		return fromTree, toTree, err
	}
	diff.From = from.String()
	fromTree, _, err = b.Store.Links(from)
	return fromTree, toTree, err
}

// patchBuffer keeps whole lines up to maxPatchBytes, and then fails, which ends git.
type patchBuffer struct {
	text []byte
	full bool
}

func (p *patchBuffer) Write(data []byte) (int, error) {
	p.text = append(p.text, data...)
	if len(p.text) <= maxPatchBytes {
		return len(data), nil
	}
	p.text, p.full = p.text[:bytes.LastIndexByte(p.text[:maxPatchBytes], '\n')+1], true
	return 0, errors.New("the patch is too long")
}
