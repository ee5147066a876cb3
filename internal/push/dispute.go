package push

import (
	"context"
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/push/merge"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// dispute is a kept commit against one tip of main.
type dispute struct {
	main, kept *odb.Node
	bases      []*odb.Node
	merged     merge.Result
	// tree is that merge's files, with markers in those that conflict.
	tree  odb.ID
	paths []disputed
	// renames holds those of each side that were asked for, by its commit.
	renames map[odb.ID]renames
}

// disputed is what each side has for one path: a file, a folder or nothing.
type disputed struct {
	path string
	versions
	// mainMoved and keptMoved are set where that side renamed a file to path, and
	// the other side's edits to it could not follow because its name conflicts too.
	mainMoved, keptMoved *versions
	undone               undone
}

func (p *Push) dispute(ctx context.Context, main, kept odb.ID) (d dispute, err error) {
	if d.main, err = p.store.Node(ctx, main); err != nil {
		return d, err
	}
	if d.kept, err = p.store.Node(ctx, kept); err != nil {
		return d, err
	}
	d.bases, d.renames = odb.MergeBases(d.main, d.kept), map[odb.ID]renames{}
	merged, err := p.merge(ctx, d.main, d.kept, d.bases)
	if err != nil {
		return d, err
	}
	d.merged, d.tree = merged, merged.Files()
	for _, path := range merged.Conflicts {
		stages := merged.Stages[path]
		sides := disputed{path: path, versions: versions{base: stages.Base}}
		if sides.main, err = p.sideOf(d.main, path, stages.Ours); err != nil {
			return d, err
		}
		if sides.kept, err = p.sideOf(d.kept, path, stages.Theirs); err != nil {
			return d, err
		}
		// A stage that differs from the commit's own file is git's merge of such a file.
		if stages.Ours.Mode.IsFile() && stages.Ours != sides.main {
			if sides.mainMoved, err = p.movedTo(ctx, &d, d.main, path); err != nil {
				return d, err
			}
		}
		if stages.Theirs.Mode.IsFile() && stages.Theirs != sides.kept {
			if sides.keptMoved, err = p.movedTo(ctx, &d, d.kept, path); err != nil {
				return d, err
			}
		}
		d.paths = append(d.paths, sides)
	}
	err = p.findUndone(ctx, &d)
	return d, err
}

// renamesOf returns the renames of one side since the merge base.
func (p *Push) renamesOf(ctx context.Context, d *dispute, side *odb.Node) (renames, error) {
	if found, known := d.renames[side.ID]; known || len(d.bases) == 0 {
		return found, nil
	}
	found, err := p.renamesBetween(ctx, d.bases[0].Tree, side.Tree)
	d.renames[side.ID] = found
	return found, err
}

// movedTo returns the versions of the file that a side renamed to path, or nil.
func (p *Push) movedTo(ctx context.Context, d *dispute, side *odb.Node, path string) (*versions, error) {
	byMain, err := p.renamesOf(ctx, d, d.main)
	if err != nil {
		return nil, err
	}
	byKept, err := p.renamesOf(ctx, d, d.kept)
	if err != nil {
		return nil, err
	}
	from := d.renames[side.ID].before(path)
	if from == path {
		return nil, nil
	}
	var v versions
	if v.base, err = p.fileAt(d.bases[0].Tree, from); err != nil {
		return nil, err
	}
	if v.main, err = p.fileAt(d.main.Tree, byMain.after(from)); err != nil {
		return nil, err
	}
	v.kept, err = p.fileAt(d.kept.Tree, byKept.after(from))
	return &v, err
}

// errNoText says that a path has no lines to keep both sides of.
var errNoText = errors.New("the path is not text on both sides")

// keep returns what the path holds once a side is kept.
func (d disputed) keep(store *odb.Store, side gitshelf.Side) (_ odb.Entry, err error) {
	if d.main, err = withOthersEdits(store, d.main, d.mainMoved, side); err != nil {
		return odb.Entry{}, err
	}
	if d.kept, err = withOthersEdits(store, d.kept, d.keptMoved, side); err != nil {
		return odb.Entry{}, err
	}
	h, err := d.hunks(store)
	switch {
	case err != nil:
		return odb.Entry{}, err
	case h != nil:
		return h.keep(store, side)
	case side == gitshelf.SideBoth:
		return odb.Entry{}, errNoText
	case side == gitshelf.SideKept:
		return d.kept, nil
	}
	return d.main, nil
}

// hunks is the merge of the versions, in which a change that main has undone conflicts too.
func (d disputed) hunks(store *odb.Store) (*hunks, error) {
	h, err := d.versions.hunks(store)
	if err != nil || h == nil || !d.undone.any() {
		return h, err
	}
	var conflicts bool
	for i, region := range h.regions {
		isUndone := d.undone.whole || slices.ContainsFunc(slices.Concat(region.Ours, region.Theirs), d.undone.lines.hasLine)
		if isUndone && !slices.Equal(region.Ours, region.Theirs) {
			h.regions[i].Conflict = true
		}
		conflicts = conflicts || h.regions[i].Conflict
	}
	if !conflicts {
		return nil, nil // what was undone is the file's mode or encoding
	}
	return h, nil
}

// withOthersEdits merges into a side's renamed file what the other side did to it.
func withOthersEdits(store *odb.Store, own odb.Entry, moved *versions, side gitshelf.Side) (odb.Entry, error) {
	if moved == nil {
		return own, nil
	}
	h, err := moved.hunks(store)
	if err != nil || h == nil {
		return own, err
	}
	return h.keep(store, side)
}

// sideOf prefers what the commit itself has at path, since git's stage of a
// file that both sides renamed is a merge, markers included.
func (p *Push) sideOf(commit *odb.Node, path string, stage odb.Entry) (odb.Entry, error) {
	entry, err := p.store.Find(commit.Tree, path)
	if entry.Mode == filemode.Empty {
		return stage, err
	}
	return unnamed(entry), err
}

// find takes a path as a view gives it.
func (d dispute) find(path string) (disputed, bool) {
	at := slices.IndexFunc(d.paths, func(sides disputed) bool { return sides.path == path || readable(sides.path) == path })
	if at < 0 {
		return disputed{}, false
	}
	return d.paths[at], true
}

func (d dispute) version() string { return d.main.ID.String() + ".." + d.kept.ID.String() }
