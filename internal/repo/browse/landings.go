package browse

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Landings looks back along a shelf's first parents, which are the commits that
// the server made. All its searches together end after walkPatience.
type Landings struct {
	walker *walker
	tip    *odb.Node
}

// Landings starts at a ref.
func (b Browser) Landings(ctx context.Context, ref string) (Landings, error) {
	tip, err := b.node(ctx, ref)
	return Landings{b.walker(ctx, math.MaxInt), tip}, err
}

// Last returns the landing that last changed a file, or nil if the search ended too soon.
func (l Landings) Last(path string) (last *object.Commit, _ error) {
	err := l.changes(path, func(landing *odb.Node, _, _ odb.Entry) (err error) {
		if last, err = l.walker.Commit(landing.ID); err != nil {
			return err
		}
		return odb.ErrStop
	})
	return last, err
}

// Newest returns up to most of the wanted files that a folder has, the last written first.
func (l Landings) Newest(folder string, most int, wanted func(path string) bool) (paths []string, _ error) {
	err := l.changes(folder, func(_ *odb.Node, before, after odb.Entry) error {
		return l.walker.Diff(odb.Subtree(before), odb.Subtree(after), func(change odb.Change) error {
			path := folder + "/" + change.Path
			if !odb.IsRegular(change.New) || !wanted(path) || slices.Contains(paths, path) {
				return nil
			}
			now, err := l.walker.entry(l.tip, path)
			if err != nil || !odb.IsRegular(now) {
				return err
			}
			if paths = append(paths, path); len(paths) == most {
				return odb.ErrStop
			}
			return nil
		})
	})
	return paths, err
}

// changes visits each landing that changed a path, newest first, until visit returns odb.ErrStop.
func (l Landings) changes(path string, visit func(landing *odb.Node, before, after odb.Entry) error) (err error) {
	for landing := l.tip; landing != nil && err == nil; landing = landing.FirstParent() {
		if landing, err = l.walker.skip(landing, path); err != nil {
			break
		}
		before, errBefore := l.walker.entry(landing.FirstParent(), path)
		after, errAfter := l.walker.entry(landing, path)
		if err = errors.Join(errBefore, errAfter); err == nil && before != after {
			err = visit(landing, before, after)
		}
	}
	if errors.Is(err, odb.ErrStop) || errors.Is(err, errTired) {
		return nil
	}
	return err
}
