package policy

import (
	"context"
	"errors"

	"github.com/dustin/go-humanize"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

// maxStructureBytes bounds a commit, tree, tag or manifest, which the server reads whole.
const maxStructureBytes = 16 << 20

// CheckPack applies the size limits to every new object in the pack, whether
// or not a commit uses it. Largest is the size of the largest that was sent.
// It returns the first blob that is too large for a shelf, or the zero id.
func (j Judge) CheckPack(ctx context.Context, pack *odb.Pack, largest int64) (oversize odb.ID, err error) {
	suspect := int64(maxStructureBytes)
	if j.isShelf() {
		suspect = min(suspect, j.Limits.ShelfBlobBytes)
	}
	if largest <= suspect {
		return oversize, nil
	}
	for id := range pack.IDs() {
		size, err := j.Store.Size(id)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return oversize, err
		}
		if size <= suspect || j.Store.IsStored(id) {
			continue
		}
		switch kind, err := j.Store.Kind(id); {
		case err != nil:
			return oversize, err
		case kind != plumbing.BlobObject && size > maxStructureBytes:
			return oversize, refusal.New(gitshelf.ErrTooLarge, "%s %s is larger than %s", kind, id, humanize.IBytes(maxStructureBytes)).
				Fix("shorten the message, or spread the folder's files over subfolders")
		case kind == plumbing.BlobObject && j.isShelf() && size > j.Limits.ShelfBlobBytes && oversize.IsZero():
			oversize = id
		}
	}
	return oversize, nil
}

// RefuseOversize refuses a pack that holds an oversize blob, by its path if one
// of the ranges has it.
func (j Judge) RefuseOversize(ctx context.Context, blob odb.ID, ranges []Range) error {
	for _, r := range ranges {
		j.Pushed = r.Tip.ID
		_, err := j.CheckContent(ctx, r)
		if err != nil && !errors.Is(err, gitshelf.ErrRefused) {
			return err
		}
	}
	return refusal.New(gitshelf.ErrTooLarge, "a file on a shelf may be %s at most: blob %s", humanize.IBytes(uint64(j.Limits.ShelfBlobBytes)), blob).
		Fix("push again without that blob or the tag that names it")
}

// CheckLanded holds the tree that the server made to the limits of a pushed one.
// Pushes that each fit can merge into a tree that nobody could push to again.
func (j Judge) CheckLanded(ctx context.Context, tree odb.ID, largestManifest int) error {
	if max(j.Store.LargestMadeTree(), largestManifest) > maxStructureBytes {
		return refusal.New(gitshelf.ErrTooLarge, "a folder would have so many files that its listing or manifest passes %s", humanize.IBytes(maxStructureBytes)).
			Fix("spread the folder's files over subfolders")
	}
	return j.CheckShapes(ctx, []odb.ID{tree})
}

// CheckShapes refuses trees that nobody could check out.
func (j Judge) CheckShapes(ctx context.Context, trees []odb.ID) error {
	measurer := j.Store.Measurer(j.Limits.TreeDepth)
	for _, tree := range trees {
		shape, err := measurer.Measure(tree)
		switch err = errors.Join(err, ctx.Err()); {
		case errors.Is(err, odb.ErrTooDeep):
			return refusal.New(gitshelf.ErrTooLarge, "tree %s has a path more than %d folders deep", tree, j.Limits.TreeDepth).
				Fix("rewrite the commits with shallower folders, or start the server with a higher --max-tree-depth")
		case err != nil:
			return err
		case int(shape.Entries) > j.Limits.TreeEntries:
			return refusal.New(gitshelf.ErrTooLarge, "tree %s has more than %d files and folders", tree, j.Limits.TreeEntries).
				Fix("rewrite the commits with fewer files, or start the server with a higher --max-tree-entries")
		}
	}
	return nil
}
