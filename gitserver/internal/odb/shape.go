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
}

// ErrTooDeep means that a tree is nested deeper than the Measurer's limit.
var ErrTooDeep = errors.New("the tree is too deep")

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
	shape, err := m.measure(tree, 1)
	if err == nil && int(shape.Depth) > m.maxDepth {
		err = ErrTooDeep
	}
	return shape, err
}

func (m *Measurer) measure(tree ID, level int) (Shape, error) {
	if shape, ok := m.seen[tree]; ok {
		return shape, nil
	}
	if shape, ok := m.store.shared.shapes.Get(tree); ok {
		return shape, nil
	}
	if level > m.maxDepth {
		return Shape{}, ErrTooDeep
	}
	entries, err := m.store.Tree(tree)
	if err != nil {
		return Shape{}, err
	}
	var below int32
	count := int64(len(entries))
	for _, entry := range entries {
		if entry.Mode == filemode.Dir {
			child, err := m.measure(entry.Hash, level+1)
			if err != nil {
				return Shape{}, err
			}
			below, count = max(below, child.Depth), count+int64(child.Entries)
		}
	}
	shape := Shape{Depth: below + 1, Entries: int32(min(count, math.MaxInt32))}
	m.seen[tree] = shape
	m.store.shared.shapes.Add(tree, shape)
	return shape, nil
}
