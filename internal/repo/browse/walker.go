package browse

import (
	"context"
	"errors"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// walkPatience bounds a walk through history. What it learns is kept, so the
// next one gets further.
const walkPatience = 10 * time.Second

var errTired = errors.New("the walk has taken too long")

// walker follows a path through history within bounds.
type walker struct {
	*odb.Store
	ctx    context.Context
	until  time.Time
	effort int
}

func (b Browser) walker(ctx context.Context, effort int) *walker {
	return &walker{Store: b.Store, ctx: ctx, until: time.Now().Add(walkPatience), effort: effort}
}

func (w *walker) check() error {
	if w.effort < 0 || time.Now().After(w.until) {
		return errTired
	}
	return w.ctx.Err()
}

// skip passes over first parents that certainly left path alone.
func (w *walker) skip(commit *odb.Node, path string) (*odb.Node, error) {
	for ; ; commit = commit.Parents[0] {
		may, err := w.mayTouch(commit, path)
		if may || err != nil {
			return commit, err
		}
	}
}

func (w *walker) mayTouch(commit *odb.Node, path string) (bool, error) {
	may, worked, err := w.MayTouch(commit, path)
	if worked {
		w.effort--
	}
	if err == nil && (worked || may) {
		err = w.check()
	}
	return may, err
}

func (w *walker) entry(commit *odb.Node, path string) (odb.Entry, error) {
	if commit == nil {
		return odb.Entry{}, nil
	}
	return w.Find(commit.Tree, path)
}

// formerPath returns where parent had the file that commit has at path, if
// commit moved it there unchanged. Otherwise it returns path.
func (w *walker) formerPath(parent, commit *odb.Node, path string, file odb.Entry) (string, error) {
	if parent == nil || !odb.IsRegular(file) {
		return path, nil
	}
	if before, err := w.entry(parent, path); err != nil || before.Mode != filemode.Empty {
		return path, err
	}
	err := w.Diff(parent.Tree, commit.Tree, func(change odb.Change) error {
		if !change.Deleted() || change.Old.Hash != file.Hash {
			return w.ctx.Err()
		}
		path = change.Path
		return odb.ErrStop
	})
	if errors.Is(err, odb.ErrStop) {
		err = nil
	}
	return path, err
}
