package repo

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Refs are a repository's refs, sorted by name. They are never changed in place.
type Refs []journal.Ref

func compareRef(ref journal.Ref, name string) int { return strings.Compare(ref.Name, name) }

// Get returns a ref's value, or the zero id.
func (r Refs) Get(name string) odb.ID {
	if at, ok := slices.BinarySearchFunc(r, name, compareRef); ok {
		return r[at].ID
	}
	return plumbing.ZeroHash
}

// Under returns the refs whose names start with prefix.
func (r Refs) Under(prefix string) Refs {
	start, _ := slices.BinarySearchFunc(r, prefix, compareRef)
	end := start
	for end < len(r) && strings.HasPrefix(r[end].Name, prefix) {
		end++
	}
	return r[start:end]
}

// After returns the refs whose names sort after name.
func (r Refs) After(name string) Refs {
	at, found := slices.BinarySearchFunc(r, name, compareRef)
	if found {
		at++
	}
	return r[at:]
}

// with returns the refs after changes, of which the last for a name wins.
func (r Refs) with(changes []journal.RefChange) Refs {
	final := make(map[string]odb.ID, len(changes))
	for _, change := range changes {
		final[change.Name] = change.New
	}
	next := slices.DeleteFunc(slices.Clone(r), func(ref journal.Ref) bool {
		_, changed := final[ref.Name]
		return changed
	})
	for name, id := range final {
		if !id.IsZero() {
			next = append(next, journal.Ref{Name: name, ID: id})
		}
	}
	slices.SortFunc(next, func(a, b journal.Ref) int { return compareRef(a, b.Name) })
	return next
}

// A copy keeps every ref in packed-refs, so one rename moves them all at once.
const packedRefsHeader = "# pack-refs with: sorted \n"

var errBadPackedRefs = errors.New("packed-refs is damaged")

func (r Refs) encode() []byte {
	text := bytes.NewBufferString(packedRefsHeader)
	for _, ref := range r {
		text.WriteString(ref.ID.String() + " " + ref.Name + "\n")
	}
	return text.Bytes()
}

func decodeRefs(data []byte) (Refs, error) {
	text, ok := strings.CutPrefix(string(data), packedRefsHeader)
	if !ok {
		return nil, errBadPackedRefs
	}
	var refs Refs
	for line := range strings.Lines(text) {
		line, whole := strings.CutSuffix(line, "\n")
		id, name, _ := strings.Cut(line, " ")
		if !whole || !plumbing.IsHash(id) {
			return nil, errBadPackedRefs
		}
		refs = append(refs, journal.Ref{Name: name, ID: plumbing.NewHash(id)})
	}
	return refs, nil
}
