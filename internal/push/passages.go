package push

import (
	"maps"
	"strings"

	"github.com/gitshelf/gitshelf/internal/repo/linediff"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// passages are what a file says, in no order: its lines that have words, without
// the space around them. They follow text from one version or file to another.
// A file without such lines, such as a picture, has its id as its one passage.
type passages map[string]bool

func passagesAt(store *odb.Store, entry odb.Entry) (passages, error) {
	found := passages{}
	if !entry.Mode.IsFile() {
		return found, nil
	}
	file, _, err := linesAt(store, entry)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(file.text) {
		if linediff.HasWords(line) {
			found[strings.TrimSpace(line)] = true
		}
	}
	if len(found) == 0 {
		found[entry.Hash.String()] = true
	}
	return found, nil
}

// passagesChanged returns what going from one file to another adds and removes.
func passagesChanged(store *odb.Store, from, to odb.Entry) (added, removed passages, _ error) {
	before, err := passagesAt(store, from)
	if err != nil {
		return nil, nil, err
	}
	after, err := passagesAt(store, to)
	if err != nil {
		return nil, nil, err
	}
	return after.without(before), before.without(after), nil
}

func (p passages) without(other passages) passages {
	rest := maps.Clone(p)
	maps.DeleteFunc(rest, func(passage string, _ bool) bool { return other[passage] })
	return rest
}

func (p passages) within(other passages) passages {
	shared := passages{}
	for passage := range p {
		if other[passage] {
			shared[passage] = true
		}
	}
	return shared
}

// sharedWith counts the passages that both have.
func (p passages) sharedWith(other passages) (count int) {
	if len(other) < len(p) {
		p, other = other, p
	}
	for passage := range p {
		if other[passage] {
			count++
		}
	}
	return count
}

// isMove reports whether text went from one file to another. As for a rename in git, half of it must be
// the same: of what left or of what arrived, whichever is the smaller.
func isMove(shared, smaller int) bool { return shared > 0 && 2*shared >= smaller }

func (p passages) hasLine(line string) bool { return p[strings.TrimSpace(line)] }
