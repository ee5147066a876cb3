package odb

import (
	"container/heap"
	"slices"
)

// Exclusive returns the commits that include reaches and exclude does not,
// parents before their children.
func Exclusive(include, exclude []*Node) []*Node {
	w := newWalk()
	for _, node := range include {
		w.paint(node, left)
	}
	for _, node := range exclude {
		w.paint(node, right)
	}
	var found []*Node
	for w.queued[left] > 0 {
		node, colour := w.next()
		if colour == left {
			found = append(found, node)
		}
		w.paintParents(node, colour)
	}
	slices.Reverse(found)
	return found
}

// Within returns the commits that n reaches through members of set, parents
// before their children. It returns the newest limit of them.
func (n *Node) Within(set map[ID]bool, limit int) []*Node {
	w := newWalk()
	w.paint(n, left)
	var found []*Node
	for len(w.queue) > 0 && len(found) < limit {
		if node, colour := w.next(); set[node.ID] {
			found = append(found, node)
			w.paintParents(node, colour)
		}
	}
	slices.Reverse(found)
	return found
}

// MergeBases returns the common ancestors that no other common ancestor reaches.
func MergeBases(a, b *Node) []*Node {
	w := newWalk()
	w.paint(a, left)
	w.paint(b, right)
	var bases []*Node
	for w.queued[left|right] > 0 || w.queued[left] > 0 && w.queued[right] > 0 {
		node, colour := w.next()
		if colour == left|right {
			bases = append(bases, node)
			colour |= behindBase
		}
		w.paintParents(node, colour)
	}
	return bases
}

// Reaches reports whether ancestor is n or one of its ancestors.
func (n *Node) Reaches(ancestor *Node) bool {
	w := newWalk()
	w.paint(n, left)
	for len(w.queue) > 0 && w.queue[0].generation >= ancestor.generation {
		node, colour := w.next()
		if node.plainlyReaches(ancestor) {
			return true
		}
		w.paintParents(node, colour)
	}
	return false
}

type colour uint8

const (
	left colour = 1 << iota
	right
	behindBase
)

// walk visits commits from the highest generation down. A commit therefore has
// its final colour when it is visited, whatever the commits' dates say, and a
// walk can end as soon as no queued commit has a colour that matters.
type walk struct {
	queue   byGeneration
	colours map[ID]colour
	queued  [behindBase << 1]int
}

func newWalk() *walk { return &walk{colours: map[ID]colour{}} }

func (w *walk) paint(node *Node, c colour) {
	old := w.colours[node.ID]
	if old == 0 {
		heap.Push(&w.queue, node)
	} else {
		w.queued[old]--
	}
	w.colours[node.ID] = old | c
	w.queued[old|c]++
}

func (w *walk) paintParents(node *Node, c colour) {
	for _, parent := range node.Parents {
		w.paint(parent, c)
	}
}

func (w *walk) next() (*Node, colour) {
	node := heap.Pop(&w.queue).(*Node)
	c := w.colours[node.ID]
	delete(w.colours, node.ID)
	w.queued[c]--
	return node, c
}

type byGeneration []*Node

func (q byGeneration) Len() int           { return len(q) }
func (q byGeneration) Less(i, j int) bool { return q[i].generation > q[j].generation }
func (q byGeneration) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *byGeneration) Push(node any)     { *q = append(*q, node.(*Node)) }

func (q *byGeneration) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
