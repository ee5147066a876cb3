package odb

import (
	"cmp"
	"errors"
	"math"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Shape is what a tree comes to when it is checked out. A few small trees that
// name each other many times can have a huge one.
type Shape struct {
	// Depth is the most segments in any path.
	Depth int32
	// Entries counts files and folders, up to math.MaxInt32.
	Entries int32
	// Path is the bytes of the longest path.
	Path int32
	// Listings is the most bytes of trees on the way to any one file, which is
	// what a walk holds at once.
	Listings int32
}

const (
	// MaxPathBytes is the longest path that Linux can open.
	MaxPathBytes = 4096
	// MaxListingBytes bounds a Shape's Listings.
	MaxListingBytes = 16 << 20
)

// These name the bound that a tree broke.
var (
	ErrTooDeep       = errors.New("the tree is too deep")
	ErrLongPath      = errors.New("the tree has too long a path")
	ErrLargeListings = errors.New("the tree's listings are too large")
)

// Measurer finds the shapes of trees, reading each tree once.
type Measurer struct {
	store    *Store
	maxDepth int
	seen     map[ID]Shape
}

// Measurer returns one that gives up on trees deeper than maxDepth.
func (s *Store) Measurer(maxDepth int) *Measurer {
	return &Measurer{store: s, maxDepth: maxDepth, seen: map[ID]Shape{}}
}

// Measure returns the tree's shape. Like is zero, or a tree that was measured before and
// has most of the same entries, which then need not be looked at.
func (m *Measurer) Measure(tree, like ID) (Shape, error) {
	shape, err := m.measure(tree, like, Shape{})
	if err == nil {
		err = m.check(shape)
	}
	return shape, err
}

func (m *Measurer) check(shape Shape) error {
	switch {
	case int(shape.Depth) > m.maxDepth:
		return ErrTooDeep
	case shape.Path > MaxPathBytes:
		return ErrLongPath
	case shape.Listings > MaxListingBytes:
		return ErrLargeListings
	}
	return nil
}

func (m *Measurer) known(tree ID) (Shape, bool) {
	if shape, ok := m.seen[tree]; ok {
		return shape, true
	}
	return m.store.shared.shapes.Get(tree)
}

// measure gives up on the way down, before the folders above fill memory.
func (m *Measurer) measure(tree, like ID, above Shape) (Shape, error) {
	if shape, ok := m.known(tree); ok {
		return shape, nil
	}
	listing, err := m.store.Listing(tree)
	if err != nil {
		return Shape{}, err
	}
	own := int32(len(listing.data))
	above.Depth, above.Listings = above.Depth+1, above.Listings+own
	if err := m.check(above); err != nil {
		return Shape{}, err
	}
	shape, exact, err := m.revise(tree, like, above)
	if err == nil && !exact {
		shape, err = m.sum(listing, above)
	}
	shape.Listings += own
	if err = cmp.Or(err, m.check(shape)); err != nil {
		return Shape{}, err
	}
	m.seen[tree] = shape
	m.store.shared.shapes.Add(tree, shape)
	return shape, nil
}

// sum returns the shape of a listing's entries, without its own bytes.
func (m *Measurer) sum(listing Listing, above Shape) (Shape, error) {
	shape := Shape{Depth: 1}
	for i := range listing.Len() {
		var child Shape
		name := listing.key(i)
		if name.isFolder {
			var err error
			if child, err = m.measure(listing.id(i), ID{}, above); err != nil {
				return Shape{}, err
			}
		}
		shape = shape.with(child.under(len(name.name)))
	}
	return shape, nil
}

// revise is sum from the shape of a similar tree. It is not exact if an entry that set one of the bounds has gone.
func (m *Measurer) revise(tree, like ID, above Shape) (shape Shape, exact bool, _ error) {
	before, exact := m.known(like)
	if !exact || !m.store.Has(like) {
		return Shape{}, false, nil
	}
	old, err := m.store.Listing(like)
	if err != nil {
		return Shape{}, false, err
	}
	before.Listings -= int32(len(old.data))
	shape = before
	err = m.store.Align([]ID{like, tree}, func(name string, entries []Entry) (err error) {
		var was, is Shape
		known := true
		if entries[0].Mode == filemode.Dir {
			was, known = m.known(entries[0].Hash)
		}
		if entries[1].Mode == filemode.Dir {
			is, err = m.measure(entries[1].Hash, entries[0].Hash, above)
		}
		if entries[0].Mode != filemode.Empty {
			was = was.under(len(name))
		}
		if entries[1].Mode != filemode.Empty {
			is = is.under(len(name))
		}
		lowers := func(was, is, bound int32) bool { return was == bound && is < was }
		exact = exact && known && shape.Entries < math.MaxInt32 &&
			!lowers(was.Depth, is.Depth, before.Depth) && !lowers(was.Path, is.Path, before.Path) && !lowers(was.Listings, is.Listings, before.Listings)
		shape.Entries -= was.Entries
		shape = shape.with(is)
		return err
	})
	return shape, exact, err
}

// under is what a folder of this shape adds to its parent's under a name. A file has the zero shape.
func (s Shape) under(nameBytes int) Shape {
	s.Path += int32(nameBytes) + min(s.Depth, 1)
	return s.with(Shape{Depth: s.Depth + 1, Entries: 1})
}

func (s Shape) with(part Shape) Shape {
	return Shape{
		Depth: max(s.Depth, part.Depth), Path: max(s.Path, part.Path), Listings: max(s.Listings, part.Listings),
		Entries: int32(min(int64(s.Entries)+int64(part.Entries), math.MaxInt32)),
	}
}
