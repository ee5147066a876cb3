package browse

import (
	"bytes"
	"errors"
	"hash/maphash"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Renames are found by git's measure: the share of the larger file's bytes that
// both have, counted in pieces that end with a line.
const (
	longestPiece = 64
	// leastAlike is the share that makes a rename. A file that kept its name
	// wins with sameNameAlike, even if another is more alike.
	leastAlike, sameNameAlike = 0.5, 0.75
	// maxRenamePairs bounds what a page of changes compares. Beyond it, only
	// files that moved unchanged or kept their name are paired.
	maxRenamePairs = 2500
	// maxSources then leaves out a content or a name that very many deleted files share.
	maxSources = 50
)

// formerFile returns where and what parent had of the file that commit has at
// name. If it has none, that is the same name and an empty entry.
func (w *walker) formerFile(parent, commit *odb.Node, name string) (string, odb.Entry, error) {
	before, err := w.entry(parent, name)
	if err != nil || parent == nil || before.Mode != filemode.Empty {
		return name, before, err
	}
	file, err := w.entry(commit, name)
	if err != nil || !odb.IsRegular(file) {
		return name, before, err
	}
	var gone []odb.Change
	err = w.Diff(parent.Tree, commit.Tree, func(change odb.Change) error {
		if change.Deleted() && odb.IsRegular(change.Old) {
			gone = append(gone, change)
		}
		return w.ctx.Err()
	})
	if err != nil {
		return name, before, err
	}
	at, err := w.sourceAmong(gone, name, file)
	if err != nil || at < 0 {
		return name, before, err
	}
	return gone[at].Path, gone[at].Old, nil
}

// sourceAmong returns the index of the deleted file that became file, or -1.
func (w *walker) sourceAmong(gone []odb.Change, name string, file odb.Entry) (int, error) {
	isNamesake := func(c odb.Change) bool { return path.Base(c.Path) == path.Base(name) }
	isSame := func(c odb.Change) bool { return c.Old.Hash == file.Hash }
	if at := slices.IndexFunc(gone, isSame); at >= 0 {
		return max(at, slices.IndexFunc(gone, func(c odb.Change) bool { return isSame(c) && isNamesake(c) })), nil
	}
	if len(gone) == 0 {
		return -1, nil
	}
	size, err := w.Size(file.Hash)
	if err != nil || size == 0 || size > maxTextBytes {
		return -1, err
	}
	pieces, err := w.piecesOf(file)
	if err != nil {
		return -1, err
	}
	if at := slices.IndexFunc(gone, isNamesake); at >= 0 && !slices.ContainsFunc(gone[at+1:], isNamesake) {
		if share, err := w.likeness(gone[at].Old, pieces, size); err != nil || share >= sameNameAlike {
			return at, err
		}
	}
	best, most := -1, 0.0
	for at, candidate := range gone {
		share, err := w.likeness(candidate.Old, pieces, size)
		if err != nil {
			return -1, err
		}
		if share >= leastAlike && (share > most || share == most && isNamesake(candidate)) {
			best, most = at, share
		}
	}
	return best, nil
}

// likeness compares a file with the pieces of another of that size.
func (w *walker) likeness(file odb.Entry, pieces map[uint64]int, size int64) (float64, error) {
	own, err := w.Size(file.Hash)
	larger := float64(max(own, size))
	if err != nil || float64(min(own, size)) < leastAlike*larger {
		return 0, err
	}
	w.effort--
	if err := w.check(); err != nil {
		return 0, err
	}
	ownPieces, err := w.piecesOf(file)
	shared := 0
	for piece, count := range ownPieces {
		shared += min(count, pieces[piece])
	}
	return float64(shared) / larger, err
}

var pieceSeed = maphash.MakeSeed()

// piecesOf counts a file's bytes by the hash of the piece that they are in.
func (w *walker) piecesOf(file odb.Entry) (map[uint64]int, error) {
	data, err := w.Blob(file.Hash)
	if errors.Is(err, odb.ErrUnreadable) {
		return nil, nil
	}
	pieces := map[uint64]int{}
	for line := range bytes.Lines(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))) {
		for piece := range slices.Chunk(line, longestPiece) {
			pieces[maphash.Bytes(pieceSeed, piece)] += len(piece)
		}
	}
	return pieces, err
}

// pairRenames makes one change of each added file and the deleted one that it
// came from. It looks only for the sources of the files that wanted accepts.
func (w *walker) pairRenames(changes []fileChange, wanted func(odb.Change) bool) ([]fileChange, error) {
	var gone []odb.Change
	var added []*fileChange
	byHash, byName := map[odb.ID][]odb.Change{}, map[string][]odb.Change{}
	for i, c := range changes {
		switch {
		case c.Deleted() && odb.IsRegular(c.Old):
			gone = append(gone, c.Change)
			byHash[c.Old.Hash] = append(byHash[c.Old.Hash], c.Change)
			byName[path.Base(c.Path)] = append(byName[path.Base(c.Path)], c.Change)
		case c.Added() && odb.IsRegular(c.New) && wanted(c.Change):
			added = append(added, &changes[i])
		}
	}
	moved, isLarge := map[odb.Change]bool{}, len(added)*len(gone) > maxRenamePairs
	// Unchanged files go first, so that none loses its source to one that only resembles it.
	for _, sourcesOf := range []func(*fileChange) []odb.Change{
		func(c *fileChange) []odb.Change { return byHash[c.New.Hash] },
		func(c *fileChange) []odb.Change {
			if isLarge {
				return byName[path.Base(c.Path)]
			}
			return gone
		},
	} {
		for _, c := range added {
			sources := sourcesOf(c)
			if c.from != "" || isLarge && len(sources) > maxSources || w.check() != nil {
				continue
			}
			free := slices.DeleteFunc(slices.Clone(sources), func(source odb.Change) bool { return moved[source] })
			switch at, err := w.sourceAmong(free, c.Path, c.New); {
			case errors.Is(err, errTired): // it stays an addition and a deletion
			case err != nil:
				return nil, err
			case at >= 0:
				c.from, c.Old, moved[free[at]] = free[at].Path, free[at].Old, true
			}
		}
	}
	return slices.DeleteFunc(changes, func(c fileChange) bool { return moved[c.Change] }), w.ctx.Err()
}
