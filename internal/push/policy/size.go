package policy

import (
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// maxStructureBytes bounds a commit, tree, tag or manifest, which the server reads whole.
const maxStructureBytes = odb.MaxListingBytes

const (
	// maxParents is above the widest merge of Linux, which has 66.
	maxParents      = 100
	parentLineBytes = int64(len("parent \n")) + 40
)

// CheckPack applies the size limits to every new object in the pack, whether
// or not a commit uses it. Largest is the size of the largest that was sent.
// It returns the first blob that is too large for a shelf, or the zero id.
func (j Judge) CheckPack(ctx context.Context, pack *odb.Pack, largest int64) (oversize odb.ID, err error) {
	suspect := maxParents * parentLineBytes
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
		case kind == plumbing.CommitObject:
			if err := j.checkParents(id); err != nil {
				return oversize, err
			}
		case kind == plumbing.BlobObject && j.isShelf() && size > j.Limits.ShelfBlobBytes && oversize.IsZero():
			oversize = id
		}
	}
	return oversize, nil
}

func (j Judge) checkParents(commit odb.ID) error {
	_, parents, err := j.Store.Links(commit)
	if len(parents) > maxParents {
		return refusal.New(gitshelf.ErrTooLarge, "commit %s has more than %d parents", commit, maxParents).
			Fix("merge the branches in several steps")
	}
	return err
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
func (j Judge) CheckLanded(ctx context.Context, oldTip, tree odb.ID, largestManifest int) error {
	if max(j.Store.LargestMadeTree(), largestManifest) > maxStructureBytes {
		return refusal.New(gitshelf.ErrTooLarge, "a folder would have so many files that its listing or manifest passes %s", humanize.IBytes(maxStructureBytes)).
			Fix("spread the folder's files over subfolders")
	}
	return j.CheckShapes(ctx, oldTip, tree)
}

// CheckShapes refuses trees that nobody could check out. Like is zero, or a tree that passed and is much like the first.
func (j Judge) CheckShapes(ctx context.Context, like odb.ID, trees ...odb.ID) error {
	measurer := j.Store.Measurer(j.Limits.TreeDepth)
	for _, tree := range trees {
		shape, err := measurer.Measure(tree, like)
		like = tree
		switch err = errors.Join(err, ctx.Err()); {
		case errors.Is(err, odb.ErrTooDeep):
			return refusal.New(gitshelf.ErrTooLarge, "tree %s has a path more than %d folders deep", tree, j.Limits.TreeDepth).
				Fix("rewrite the commits with shallower folders, or start the server with a higher --max-tree-depth")
		case errors.Is(err, odb.ErrLongPath):
			return refusal.New(gitshelf.ErrTooLarge, "tree %s has a path of more than %d bytes", tree, odb.MaxPathBytes).
				Fix("rewrite the commits with shorter names")
		case errors.Is(err, odb.ErrLargeListings):
			return refusal.New(gitshelf.ErrTooLarge, "in tree %s, a folder and those above it list more than %s of names", tree, humanize.IBytes(odb.MaxListingBytes)).
				Fix("spread the folder's files over subfolders")
		case err != nil:
			return err
		case int(shape.Entries) > j.Limits.TreeEntries:
			return refusal.New(gitshelf.ErrTooLarge, "tree %s has more than %d files and folders", tree, j.Limits.TreeEntries).
				Fix("rewrite the commits with fewer files, or start the server with a higher --max-tree-entries")
		}
	}
	return nil
}

// CheckCommits bounds what reading the pack's new commits will take. Surveyed
// are those whose shapes were checked. The others are stored too, though no ref
// reaches them, and can be asked for by id. The pack may be nil.
func (j Judge) CheckCommits(ctx context.Context, pack *odb.Pack, surveyed map[odb.ID]bool) error {
	if pack == nil {
		return nil
	}
	commits, err := pack.Commits()
	if err != nil {
		return err
	}
	for _, id := range slices.DeleteFunc(commits, j.Store.IsStored) {
		commit, err := j.Store.Node(ctx, id)
		if err == nil && !surveyed[id] {
			err = j.CheckShapes(ctx, odb.ID{}, commit.Tree)
		}
		if err == nil && len(commit.Parents) > 2 {
			err = j.checkOctopus(commit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkOctopus holds a merge to the memory that one of two parents may take,
// since a folder is compared in all its parents at once.
func (j Judge) checkOctopus(merge *odb.Node) error {
	measurer, listings := j.Store.Measurer(j.Limits.TreeDepth), 0
	for _, parent := range merge.Parents {
		shape, err := measurer.Measure(parent.Tree, odb.ID{})
		if errors.Is(err, odb.ErrCorrupt) || errors.Is(err, odb.ErrBusy) {
			return err
		}
		listings += int(shape.Listings)
		if err != nil || listings > 2*odb.MaxListingBytes {
			return refusal.New(gitshelf.ErrTooLarge, "the parents of commit %s list more than %s of names together", merge.ID, humanize.IBytes(2*odb.MaxListingBytes)).
				Fix("merge the branches in several steps")
		}
	}
	return nil
}
