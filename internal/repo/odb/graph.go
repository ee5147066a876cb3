package odb

import (
	"context"
	"slices"
	"sync/atomic"
)

// Node is a commit's place in history. It never changes. Two nodes are the
// same commit when their IDs are equal, whatever their addresses.
type Node struct {
	ID, Tree ID
	Parents  []*Node

	// generation is greater than that of every ancestor.
	generation uint32
	// height counts first parents down to a root, and jump is one of them,
	// chosen so that any other is reached in a logarithmic number of steps.
	height uint32
	jump   *Node
	// mergedBy is a stored merge that has this commit as a later parent, if one is known.
	mergedBy atomic.Pointer[Node]
}

// Node returns the node of a commit that exists. The first call on a
// repository reads its whole history; later ones read only what is new.
func (s *Store) Node(ctx context.Context, id ID) (*Node, error) {
	type pending struct {
		id, tree ID
		parents  []ID
		linked   []*Node
	}
	var stack []pending
	for {
		node := s.knownNode(id)
		if node == nil {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			tree, parents, err := s.Links(id)
			if err != nil {
				return nil, err
			}
			stack = append(stack, pending{id, tree, parents, make([]*Node, 0, len(parents))})
		}
		// Finish every commit whose parents are all known, then go on to the
		// next parent of the first that is not.
		for {
			if len(stack) == 0 {
				return node, nil
			}
			top := &stack[len(stack)-1]
			if node != nil {
				top.linked = append(top.linked, node)
			}
			if len(top.linked) < len(top.parents) {
				id = top.parents[len(top.linked)]
				break
			}
			node = s.addNode(top.id, top.tree, top.linked)
			stack = stack[:len(stack)-1]
		}
	}
}

func (s *Store) knownNode(id ID) *Node {
	if node := s.shared.node(id); node != nil {
		return node
	}
	return s.local.node(id)
}

func (s *Store) addNode(id, tree ID, parents []*Node) *Node {
	node := &Node{ID: id, Tree: tree, Parents: parents}
	node.jump = node
	for _, parent := range parents {
		node.generation = max(node.generation, parent.generation+1)
	}
	if len(parents) > 0 {
		first := parents[0]
		node.height, node.jump = first.height+1, first
		if first.height-first.jump.height == first.jump.height-first.jump.jump.height {
			node.jump = first.jump.jump
		}
	}
	if s.IsStored(id) {
		s.shared.addNode(node)
		for _, merged := range parents[min(1, len(parents)):] {
			merged.mergedBy.Store(node)
		}
	} else {
		s.local.addNode(node)
	}
	return node
}

// Back returns the commit that lies distance first parents behind, or the root
// if history is shorter.
func (n *Node) Back(distance int) *Node {
	target := uint32(max(int(n.height)-distance, 0))
	for n.height > target {
		if n.jump.height >= target {
			n = n.jump
		} else {
			n = n.Parents[0]
		}
	}
	return n
}

// Height counts the first parents down to a root.
func (n *Node) Height() int { return int(n.height) }

// FirstParent returns nil for a root commit.
func (n *Node) FirstParent() *Node {
	if len(n.Parents) == 0 {
		return nil
	}
	return n.Parents[0]
}

// IsNewerThan reports whether n has the longer history.
func (n *Node) IsNewerThan(other *Node) bool { return n.generation > other.generation }

// A writer who never pulls stays far behind, and a walk from the tip would pass
// every landing since. These shortcuts keep its push as cheap as any other.

// Gained is Exclusive for an exclude that the repository holds.
func (s *Store) Gained(include, exclude []*Node) []*Node {
	unstored, edge := s.unstored(include)
	for _, node := range edge {
		if !slices.ContainsFunc(exclude, func(n *Node) bool { return n.plainlyReaches(node) }) {
			return Exclusive(include, exclude)
		}
	}
	return unstored
}

// Bases is MergeBases for a tip that the repository holds.
func (s *Store) Bases(tip, pushed *Node) []*Node {
	if _, edge := s.unstored([]*Node{pushed}); len(edge) == 1 && tip.plainlyReaches(edge[0]) {
		return edge
	}
	return MergeBases(tip, pushed)
}

// unstored returns the commits that the repository lacks, parents before their
// children, and the stored ones at their edge.
func (s *Store) unstored(tips []*Node) (found, edge []*Node) {
	w := newWalk()
	for _, tip := range tips {
		w.paint(tip, left)
	}
	for len(w.queue) > 0 {
		if node, colour := w.next(); s.IsStored(node.ID) {
			edge = append(edge, node)
		} else {
			found = append(found, node)
			w.paintParents(node, colour)
		}
	}
	slices.Reverse(found)
	return found, edge
}

// plainlyReaches takes logarithmic time. It may miss an ancestor, and never invents one.
func (n *Node) plainlyReaches(other *Node) bool {
	merge := other.mergedBy.Load()
	return n.HasFirstAncestor(other) || merge != nil && n.HasFirstAncestor(merge)
}

// HasFirstAncestor reports whether other is n, or is reached from it by first parents alone.
func (n *Node) HasFirstAncestor(other *Node) bool {
	return n.height >= other.height && n.Back(int(n.height-other.height)).ID == other.ID
}
