package odb

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"unicode"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Listing is a tree's bytes with the place of each entry. A wide folder is searched, compared
// and edited in this form, since parsing it would cost more than all else that a push does.
// It never changes, and its zero value is empty.
type Listing struct {
	// data has every mode as git writes it, so equal entries have equal bytes.
	data []byte
	// starts ends with the length of data.
	starts []uint32
}

// keptListingBytes bounds the listings that a store keeps for the next rule of a push. The shared
// cache may drop them meanwhile, and does not take the largest.
const keptListingBytes = 8 << 20

// Listing returns that of a tree. The zero id is an empty tree.
func (s *Store) Listing(id ID) (Listing, error) {
	if listing, ok := s.listings[id]; ok || id.IsZero() || id == EmptyTree {
		return listing, nil
	}
	object, err := s.typed(id, plumbing.TreeObject)
	if err != nil {
		return Listing{}, err
	}
	_, made := s.made[id]
	if object.listing.starts == nil {
		var ok bool
		if object.listing, ok = listTree(object.data); !ok {
			return Listing{}, fmt.Errorf("%w: tree %s is malformed", ErrCorrupt, id)
		}
		if made {
			s.made[id] = object
		} else {
			s.cache.add(s.shared.key(id), object)
		}
	}
	if size := object.cost(); !made && size <= keptListingBytes {
		if s.listingBytes += size; s.listingBytes > keptListingBytes {
			s.listings, s.listingBytes = map[ID]Listing{}, size
		}
		s.listings[id] = object.listing
	}
	return object.listing, nil
}

// PutListing makes a tree in memory.
func (s *Store) PutListing(listing Listing) ID {
	id := plumbing.ComputeHash(plumbing.TreeObject, listing.data)
	s.made[id] = rawObject{kind: plumbing.TreeObject, data: listing.data, listing: listing}
	return id
}

const regularMode, folderMode = "100644 ", "40000 "

func listTree(data []byte) (_ Listing, ok bool) {
	starts := make([]uint32, 0, len(data)/36+2)
	for at := 0; at < len(data); {
		rest := data[at:]
		length := bytes.IndexByte(rest, 0) + 1 + idSize
		if length == idSize || length > len(rest) {
			return Listing{}, false
		}
		switch string(rest[:len(regularMode)]) {
		case regularMode, "100755 ", "120000 ", "160000 ":
		default:
			if string(rest[:len(folderMode)]) != folderMode {
				return listOddTree(data)
			}
		}
		starts, at = append(starts, uint32(at)), at+length
	}
	return Listing{data: data, starts: append(starts, uint32(len(data)))}, true
}

// listOddTree is for one with a mode that git reads and does not write.
func listOddTree(data []byte) (_ Listing, ok bool) {
	entries, ok := parseTree(string(data))
	if !ok {
		return Listing{}, false
	}
	return listTree(encodeTree(entries))
}

// Len counts the entries.
func (l Listing) Len() int { return max(len(l.starts)-1, 0) }

// from leaves out the first entries.
func (l Listing) from(i int) Listing { return Listing{data: l.data, starts: l.starts[i:]} }

// span returns the bytes of the entries from i up to end.
func (l Listing) span(i, end int) []byte {
	if i == end {
		return nil
	}
	return l.data[l.starts[i]:l.starts[end]]
}

// key is what orders entries.
type key struct {
	name     []byte
	isFolder bool
}

func keyOf(entry Entry) key { return key{[]byte(entry.Name), entry.Mode == filemode.Dir} }

func (l Listing) key(i int) key {
	raw := l.data[l.starts[i] : l.starts[i+1]-uint32(1+idSize)]
	if raw[0] == folderMode[0] {
		return key{raw[len(folderMode):], true}
	}
	return key{raw[len(regularMode):], false}
}

// compare is git's order, in which a folder's name ends with a slash.
func (k key) compare(other key) int {
	shared := min(len(k.name), len(other.name))
	if order := bytes.Compare(k.name[:shared], other.name[:shared]); order != 0 {
		return order
	}
	return k.byteAt(shared) - other.byteAt(shared)
}

func (k key) byteAt(at int) int {
	switch {
	case at < len(k.name):
		return int(k.name[at])
	case k.isFolder:
		return '/'
	}
	return 0
}

func compareEntries(a, b Entry) int { return keyOf(a).compare(keyOf(b)) }

func (l Listing) id(i int) ID { return ID(l.data[l.starts[i+1]-uint32(idSize):]) }

func (l Listing) entry(i int, name string) Entry {
	mode, _, _ := cutMode(string(l.span(i, i+1)[:len(regularMode)]))
	return Entry{Name: name, Mode: mode, Hash: l.id(i)}
}

// Names yields them in git's order. The caller must not change one.
func (l Listing) Names() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := 0; i < l.Len() && yield(l.key(i).name); i++ {
		}
	}
}

// NamesLike yields each name that starts with an ASCII prefix in any letter case, or departs
// from it with a character outside ASCII. It passes over nearly all others unseen.
func (l Listing) NamesLike(prefix string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) { l.like(prefix, 0, yield) }
}

// like is for a listing whose names all have the same bytes up to depth.
func (l Listing) like(prefix string, depth int, yield func([]byte) bool) bool {
	within := func(lowest, highest int) Listing {
		from := sort.Search(l.Len(), func(i int) bool { return l.key(i).byteAt(depth) >= lowest })
		to := sort.Search(l.Len(), func(i int) bool { return l.key(i).byteAt(depth) > highest })
		return Listing{data: l.data, starts: l.starts[from : to+1]}
	}
	rest := l
	if depth < len(prefix) && l.Len() > 1 {
		letter := rune(prefix[depth])
		for _, c := range slices.Compact([]rune{unicode.ToUpper(letter), unicode.ToLower(letter)}) {
			if !within(int(c), int(c)).like(prefix, depth+1, yield) {
				return false
			}
		}
		rest = within(utf8.RuneSelf, math.MaxUint8)
	}
	for name := range rest.Names() {
		if !yield(name) {
			return false
		}
	}
	return true
}

func (l Listing) search(wanted key) (at int, found bool) {
	return sort.Find(l.Len(), func(i int) int { return wanted.compare(l.key(i)) })
}

// Lookup finds a folder of that name if like is filemode.Dir, and otherwise anything else.
// It returns the zero Entry if there is none.
func (l Listing) Lookup(name string, like filemode.FileMode) Entry {
	if at, found := l.search(key{[]byte(name), like == filemode.Dir}); found {
		return l.entry(at, name)
	}
	return Entry{}
}

// Namesake returns the folder that has a file's name, or the reverse. A sound tree has none.
func (l Listing) Namesake(entry Entry) Entry {
	if entry.Mode == filemode.Dir {
		return l.Lookup(entry.Name, filemode.Regular)
	}
	return l.Lookup(entry.Name, filemode.Dir)
}

func (l Listing) isSorted() bool {
	for i := 1; i < l.Len(); i++ {
		if l.key(i-1).compare(l.key(i)) >= 0 {
			return false
		}
	}
	return true
}

// With returns the listing without the removed entries, and with the added ones in place of any
// of their name and kind. It passes over zero entries.
func (l Listing) With(removed, added []Entry) Listing {
	type edit struct {
		Entry
		adds bool
	}
	var edits []edit
	size := len(l.data)
	for i, entry := range slices.Concat(removed, added) {
		if entry.Mode != filemode.Empty {
			edits, size = append(edits, edit{entry, i >= len(removed)}), size+len(regularMode)+len(entry.Name)+1+idSize
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return compareEntries(a.Entry, b.Entry) })
	next := Listing{data: make([]byte, 0, size), starts: make([]uint32, 0, l.Len()+len(added)+1)}
	for _, e := range edits {
		before, found := l.search(keyOf(e.Entry))
		next.copyStart(l, before)
		if l = l.from(before); found {
			l = l.from(1)
		}
		if e.adds {
			next.starts, next.data = append(next.starts, uint32(len(next.data))), appendEntry(next.data, e.Entry)
		}
	}
	next.copyStart(l, l.Len())
	next.starts = append(next.starts, uint32(len(next.data)))
	return next
}

func (l *Listing) copyStart(from Listing, count int) {
	if count == 0 {
		return
	}
	l.starts = append(l.starts, from.starts[:count]...)
	copied, shift := l.starts[len(l.starts)-count:], uint32(len(l.data))-from.starts[0]
	for i := range copied {
		copied[i] += shift
	}
	l.data = append(l.data, from.span(0, count)...)
}

// sharedEntries counts those with which all the listings start.
func sharedEntries(listings ...Listing) int {
	shared := listings[0].span(0, listings[0].Len())
	for _, l := range listings[1:] {
		shared = shared[:sharedBytes(shared, l.span(0, l.Len()))]
	}
	if len(shared) <= idSize {
		return 0
	}
	// Each entry is longer than an id, which bounds the search.
	starts := listings[0].starts
	after, _ := slices.BinarySearch(starts[:min(len(starts), len(shared)/idSize+1)], starts[0]+uint32(len(shared))+1)
	return after - 1
}

// sharedBytes is the length of the texts' common prefix. It compares whole blocks, which is many times faster than a loop.
func sharedBytes(a, b []byte) (length int) {
	for _, block := range [...]int{1024, 64, 8, 1} {
		for length+block <= min(len(a), len(b)) && bytes.Equal(a[length:length+block], b[length:length+block]) {
			length += block
		}
	}
	return length
}

// align calls visit for each name on which the listings do not all agree.
func align(rests []Listing, visit func(name string, entries []Entry) error) error {
	row := make([]Entry, len(rests))
	for {
		shared := sharedEntries(rests...)
		var first key
		for i := range rests {
			if rests[i] = rests[i].from(shared); rests[i].Len() > 0 && (first.name == nil || rests[i].key(0).compare(first) < 0) {
				first = rests[i].key(0)
			}
		}
		if first.name == nil {
			return nil
		}
		name := string(first.name)
		for i, rest := range rests {
			row[i] = Entry{}
			if rest.Len() > 0 && rest.key(0).compare(first) == 0 {
				row[i], rests[i] = rest.entry(0, name), rest.from(1)
			}
		}
		if err := visit(name, row); err != nil {
			return err
		}
	}
}
