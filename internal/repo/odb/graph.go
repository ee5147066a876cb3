package odb

import (
	"context"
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

// FirstParent returns nil for a root commit.
func (n *Node) FirstParent() *Node {
	if len(n.Parents) == 0 {
		return nil
	}
	return n.Parents[0]
}

// IsNewerThan reports whether n has the longer history.
func (n *Node) IsNewerThan(other *Node) bool { return n.generation > other.generation }
