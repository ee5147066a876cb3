package repo

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// minRollUp is how many packs make a repack worth its process.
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

func splitForRollUp(packs []*odb.Pack) (small, large []*odb.Pack) {
	packs = slices.SortedFunc(slices.Values(packs), func(a, b *odb.Pack) int { return cmp.Compare(a.Size, b.Size) })
	sizes := make([]int64, len(packs))
	for i, pack := range packs {
		sizes[i] = pack.Size
	}
	count := rollUpCount(sizes)
	return packs[:count], packs[count:]
}

// repack merges the small packs. A short window finds the previous version of a
// tree or manifest, which is nearly all that there is to gain.
func (c *bareCopy) repack() error {
	held := c.hold()
	if held == nil {
		return nil
	}
	defer held.release()
	small, large := splitForRollUp(held.packs)
	flags, input := repackInput(small, large)
	scratch, err := c.Scratch()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	name, err := c.Git.Output(c.ctx, git.Command{
		GitDir:  c.gitDir,
		Args:    slices.Concat([]string{"pack-objects", "--quiet", "--delta-base-offset", "--threads=1", "--window=3"}, flags, []string{filepath.Join(scratch, "pack")}),
		Stdin:   strings.NewReader(input),
		Lengthy: true,
	})
	if err != nil {
		return err
	}
	merged, err := odb.OpenPack(scratch, plumbing.NewHash(strings.TrimSpace(string(name))))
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
	if len(old) == 0 || !slices.Contains(next.packs, old[0]) {
		return nil // rebuilt meanwhile
	}
	if !next.hasPack(merged.Checksum) {
		moved, err := merged.MoveTo(packDir(c.gitDir))
		if err != nil {
			return err
		}
		next.packs = append(next.packs, moved)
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
