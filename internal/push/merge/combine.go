package merge

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// combiner merges trees entry by entry, reading only folders that both sides changed.
type combiner struct {
	Merger
	// bothChanged decides a file that both sides changed, or a name that would
	// be a file and a folder.
	bothChanged func(path string, ours, theirs odb.Entry) (odb.Entry, error)
}

func (c combiner) folder(prefix string, base, ours, theirs odb.ID) (odb.ID, error) {
	var merged []odb.Entry
	decided := map[string]odb.Entry{}
	keep := func(entry odb.Entry) { merged = append(merged, entry) }
	err := c.Store.AlignAll([]odb.ID{base, ours, theirs}, keep, func(name string, sides []odb.Entry) error {
		entry, err := c.entry(prefix+name, sides[0], sides[1], sides[2])
		if err != nil || entry.Mode == filemode.Empty {
			return err
		}
		if other, taken := decided[name]; taken {
			_, err := c.bothChanged(prefix+name, other, entry)
			return err
		}
		entry.Name = name
		decided[name] = entry
		keep(entry)
		return nil
	})
	if err != nil {
		return odb.ID{}, err
	}
	return c.Store.PutTree(merged), nil
}

func (c combiner) entry(path string, base, ours, theirs odb.Entry) (odb.Entry, error) {
	switch {
	case base == ours:
		return theirs, nil
	case base == theirs:
		return ours, nil
	case slices.Contains([]filemode.FileMode{base.Mode, ours.Mode, theirs.Mode}, filemode.Dir):
		id, err := c.folder(path+"/", base.Hash, ours.Hash, theirs.Hash)
		if err != nil || id == odb.EmptyTree {
			return odb.Entry{}, err
		}
		return odb.Entry{Mode: filemode.Dir, Hash: id}, nil
	case c.Generated(path):
		return ours, nil
	}
	return c.bothChanged(path, ours, theirs)
}
