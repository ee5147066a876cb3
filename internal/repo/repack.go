package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// minRollUp is how many packs make a repack worth its while.
const minRollUp = 24

// rollUpCount takes pack sizes in ascending order, and says how many of the
// smallest to merge so that each other is at least twice all below it. Each
// byte is then rewritten a logarithmic number of times.
func rollUpCount(sizes []int64) int {
	var count int
	var below int64
	for i, size := range sizes {
		if size < 2*below {
			count = i + 1
		}
		below += size
	}
	return count
}

// weight is about the size that a pack will have once merged. A push's has whole copies of
// wide trees, and would otherwise soon outweigh the rest of a shelf, and have it rewritten.
func weight(pack *odb.Pack) int64 {
	const pushBytes, objectBytes = 8 << 20, 1 << 10
	if pack.Size > pushBytes {
		return pack.Size
	}
	return min(pack.Size, int64(pack.Objects())*objectBytes)
}

// splitForRollUp keeps the packs in their order, which is by age.
func splitForRollUp(packs []*odb.Pack) (small, large []*odb.Pack) {
	sizes := make([]int64, len(packs))
	for i, pack := range packs {
		sizes[i] = weight(pack)
	}
	slices.Sort(sizes)
	count := rollUpCount(sizes)
	for _, pack := range packs {
		if count > 0 && weight(pack) <= sizes[count-1] {
			small = append(small, pack)
		} else {
			large = append(large, pack)
		}
	}
	return small, large
}

// maxMergedWeight bounds the packs that are merged in process.
const maxMergedWeight = 16 << 20

// merger makes one pack in dir of some of a state's. It returns those, and the others.
type merger func(ctx context.Context, held *state, dir string) (merged *odb.Pack, small, large []*odb.Pack, err error)

// rollUp keeps the packs few.
func (c *bareCopy) rollUp(ctx context.Context, held *state, dir string) (merged *odb.Pack, small, large []*odb.Pack, err error) {
	small, large = splitForRollUp(held.packs)
	if merged, err = c.mergeInProcess(held, small, dir); merged == nil && err == nil {
		merged, err = c.mergeWithGit(ctx, small, large, dir)
	}
	return merged, small, large, err
}

// repack puts a merged pack in the place of those that went into it.
func (c *bareCopy) repack(ctx context.Context, merge merger) error {
	held := c.hold()
	if held == nil {
		return nil
	}
	defer held.release()
	scratch, err := c.Scratch()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	merged, small, large, err := merge(ctx, held, scratch)
	if err != nil {
		return err
	}
	defer merged.Release()
	// The old packs are about to be the only other place that has these objects
	// short of the journal, and a checkpoint will replace that too.
	if err := odb.CheckCovers(append(slices.Clone(large), merged), small); err != nil {
		return err
	}
	return c.swapPacks(small, merged)
}

func (c *bareCopy) swapPacks(old []*odb.Pack, merged *odb.Pack) error {
	unlock, err := c.lock(c.ctx)
	if err != nil {
		return err
	}
	defer unlock()
	next := c.hold()
	if next == nil {
		return nil
	}
	defer next.release()
	if len(old) == 0 || slices.ContainsFunc(old, func(p *odb.Pack) bool { return !slices.Contains(next.packs, p) }) {
		return nil // rebuilt or repacked meanwhile
	}
	if !next.hasPack(merged.Checksum) {
		moved, err := merged.MoveTo(packDir(c.gitDir))
		if err != nil {
			return err
		}
		next.packs = slices.Insert(next.packs, slices.Index(next.packs, old[0]), moved)
	}
	old = slices.DeleteFunc(slices.Clone(old), func(p *odb.Pack) bool { return p.Checksum == merged.Checksum })
	next.packs = slices.DeleteFunc(next.packs, func(p *odb.Pack) bool { return slices.Contains(old, p) })
	for _, pack := range old {
		pack.Release()
	}
	if err := next.save(c.gitDir, next.head); err != nil {
		return err
	}
	c.publish(next.clone())
	for _, pack := range old {
		err = errors.Join(err, pack.Retire())
	}
	return err
}

// mergeInProcess keeps the deltas that each push came with. It returns nil for packs that are work for git.
func (c *bareCopy) mergeInProcess(held *state, packs []*odb.Pack, dir string) (*odb.Pack, error) {
	var total int64
	for _, pack := range packs {
		total += weight(pack)
	}
	if total > maxMergedWeight {
		return nil, nil
	}
	merged, err := odb.NewStore(c.cache, held.facts, held.packs).Merge(packs...)
	switch {
	case errors.Is(err, odb.ErrUnreadable):
		return nil, nil
	case err != nil:
		return nil, err
	}
	defer merged.Recycle()
	return merged.Save(dir)
}

// mergeWithGit takes each object of small that large lacks, reachable or not, since a later push may lean on any.
func (c *bareCopy) mergeWithGit(ctx context.Context, small, large []*odb.Pack, dir string) (*odb.Pack, error) {
	var input strings.Builder
	for _, pack := range small {
		fmt.Fprintf(&input, "pack-%s.pack\n", pack.Checksum)
	}
	for _, pack := range large {
		fmt.Fprintf(&input, "^pack-%s.pack\n", pack.Checksum)
	}
	name, err := c.Git.Output(ctx, git.Command{
		GitDir: c.gitDir,
		// A short window finds the previous version of a tree or manifest, which is nearly all that there is to gain.
		Args:    []string{"pack-objects", "--quiet", "--delta-base-offset", "--threads=1", "--window=3", "--stdin-packs", filepath.Join(dir, "pack")},
		Stdin:   strings.NewReader(input.String()),
		Lengthy: true,
	})
	if err != nil {
		return nil, err
	}
	return odb.OpenPack(dir, plumbing.NewHash(strings.TrimSpace(string(name))))
}
