package odb

import (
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

// Measure returns the tree's shape.
func (m *Measurer) Measure(tree ID) (Shape, error) {
	shape, err := m.measure(tree, Shape{})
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

// measure gives up on the way down, before the folders above fill memory.
func (m *Measurer) measure(tree ID, above Shape) (Shape, error) {
	if shape, ok := m.seen[tree]; ok {
		return shape, nil
	}
	if shape, ok := m.store.shared.shapes.Get(tree); ok {
		return shape, nil
	}
	entries, err := m.store.Tree(tree)
	if err != nil {
		return Shape{}, err
	}
	own := listingBytes(entries)
	above.Depth, above.Listings = above.Depth+1, above.Listings+own
	if err := m.check(above); err != nil {
		return Shape{}, err
	}
	shape, count := Shape{Depth: 1, Listings: own}, int64(len(entries))
	for _, entry := range entries {
		path := int32(len(entry.Name))
		if entry.Mode == filemode.Dir {
			child, err := m.measure(entry.Hash, above)
			if err != nil {
				return Shape{}, err
			}
			shape.Depth, shape.Listings = max(shape.Depth, child.Depth+1), max(shape.Listings, child.Listings+own)
			path, count = path+1+child.Path, count+int64(child.Entries)
		}
		shape.Path = max(shape.Path, path)
	}
	shape.Entries = int32(min(count, math.MaxInt32))
	if err := m.check(shape); err != nil {
		return Shape{}, err
	}
	m.seen[tree] = shape
	m.store.shared.shapes.Add(tree, shape)
	return shape, nil
}

func listingBytes(entries []Entry) (size int32) {
	for _, entry := range entries {
		size += int32(len("100644 ") + len(entry.Name) + 1 + idSize)
	}
	return size
}
