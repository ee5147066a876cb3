package push

import (
	"context"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
)

// dispute is a kept commit against one tip of main.
type dispute struct {
	main, kept *odb.Node
	bases      []*odb.Node
	// tree is their merge, with markers in the files that conflict.
	tree  odb.ID
	paths []disputed
}

// disputed is what each side has for one path: a file, a folder or nothing.
type disputed struct {
	path             string
	base, main, kept odb.Entry
}

func (p *Push) dispute(ctx context.Context, main, kept odb.ID) (d dispute, err error) {
	if d.main, err = p.store.Node(ctx, main); err != nil {
		return d, err
	}
	if d.kept, err = p.store.Node(ctx, kept); err != nil {
		return d, err
	}
	d.bases = odb.MergeBases(d.main, d.kept)
	merged, err := p.merge(ctx, d.main, d.kept, d.bases)
	if d.tree = merged.Tree; err != nil || len(merged.Conflicts) == 0 {
		return d, err
	}
	d.tree = merged.Marked
	for _, path := range merged.Conflicts {
		stages := merged.Stages[path]
		sides := disputed{path: path, base: stages.Base}
		if sides.main, err = p.sideOf(d.main, path, stages.Ours); err != nil {
			return d, err
		}
		if sides.kept, err = p.sideOf(d.kept, path, stages.Theirs); err != nil {
			return d, err
		}
		d.paths = append(d.paths, sides)
	}
	return d, nil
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
