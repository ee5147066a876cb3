package odb

import "slices"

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
