package repo

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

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

// weight is about the size that a pack will have once merged. A push's has whole copies of
// wide trees, and would otherwise soon outweigh the rest of a shelf, and have it rewritten.
func weight(pack *odb.Pack) int64 {
	const pushBytes, objectBytes = 4 << 20, 1 << 10
	if pack.Size > pushBytes {
		return pack.Size
	}
	return min(pack.Size, int64(pack.Objects())*objectBytes)
}

func splitForRollUp(packs []*odb.Pack) (small, large []*odb.Pack) {
	packs = slices.SortedFunc(slices.Values(packs), func(a, b *odb.Pack) int { return cmp.Compare(weight(a), weight(b)) })
	sizes := make([]int64, len(packs))
	for i, pack := range packs {
		sizes[i] = weight(pack)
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

const (
	// maxListedBytes bounds the packs whose objects are listed in process.
	maxListedBytes = 32 << 20
	// maxWalkedBytes leaves larger trees and commits unread, which only costs deltas.
	maxWalkedBytes = 1 << 20
	maxNamedPath   = 200
)

// repackInput tells git pack-objects to take each object of small that large
// lacks, reachable or not, since a later push may lean on any.
//
// With --stdin-packs git walks the whole history to learn paths, so that is
// kept for the large merges, which are rare.
func repackInput(small, large []*odb.Pack) (flags []string, input string) {
	var size int64
	var packs strings.Builder
	for _, pack := range small {
		size += pack.Size
		fmt.Fprintf(&packs, "pack-%s.pack\n", pack.Checksum)
	}
	if size <= maxListedBytes {
		return nil, listObjects(small, large)
	}
	for _, pack := range large {
		fmt.Fprintf(&packs, "^pack-%s.pack\n", pack.Checksum)
	}
	return []string{"--stdin-packs"}, packs.String()
}

// lister names each object by its path, so that git tries the versions of one
// file or folder against each other. What it cannot read only goes without a name.
type lister struct {
	store    *odb.Store
	unlisted map[odb.ID]bool
	lines    strings.Builder
}

func listObjects(small, large []*odb.Pack) string {
	cache, facts := odb.NewCache(4*maxWalkedBytes), odb.NewFacts()
	l, except := lister{store: odb.NewStore(cache, facts, small), unlisted: map[odb.ID]bool{}}, odb.NewStore(cache, facts, large)
	var all []odb.ID
	for _, pack := range small {
		for id := range pack.IDs() {
			if !except.IsStored(id) {
				all, l.unlisted[id] = append(all, id), true
			}
		}
	}
	for _, id := range all {
		l.listIfCommit(id)
	}
	for _, id := range all {
		l.list(id, "")
	}
	return l.lines.String()
}

// list reports whether the object was still to be listed. A checksum stands for
// the path, of which git would heed only the end.
func (l *lister) list(id odb.ID, path string) bool {
	if !l.unlisted[id] {
		return false
	}
	delete(l.unlisted, id)
	fmt.Fprintf(&l.lines, "%s %08x\n", id, crc32.ChecksumIEEE([]byte(path)))
	return true
}

func (l *lister) isSmall(id odb.ID) bool {
	size, err := l.store.Size(id)
	return err == nil && size <= maxWalkedBytes
}

func (l *lister) listIfCommit(id odb.ID) {
	if kind, _ := l.store.Kind(id); kind != plumbing.CommitObject || !l.list(id, "") || !l.isSmall(id) {
		return
	}
	if tree, _, err := l.store.Links(id); err == nil {
		l.listTree(tree, "/")
	}
}

func (l *lister) listTree(id odb.ID, path string) {
	if len(path) > maxNamedPath || !l.list(id, path) || !l.isSmall(id) {
		return
	}
	entries, _ := l.store.Tree(id)
	for _, entry := range entries {
		switch {
		case !l.unlisted[entry.Hash]:
		case entry.Mode == filemode.Dir:
			l.listTree(entry.Hash, path+entry.Name+"/")
		default:
			l.list(entry.Hash, path+entry.Name)
		}
	}
}
