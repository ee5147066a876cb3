package catalog

import (
	"slices"

	"github.com/gitshelf/gitshelf/internal/base/lesson"
)

// succession is what the lessons' supersedes come to. Only a lesson can be retired so, and
// only by another. Lessons that supersede each other in a cycle all stay, since none is the last word.
type succession struct {
	// retires has the claims that count, and successors one of them for each retired lesson.
	retires    map[*Lesson][]*Lesson
	successors map[string]*Lesson
	// claimed has every path that some lesson names.
	claimed map[string]bool
}

// Named returns the lesson that a name stands for in the lesson at from, or nil.
func (c *Catalog) Named(from, name string) *Lesson {
	for _, candidate := range lesson.Candidates(from, name) {
		if l := c.Find(candidate); l != nil {
			return l
		}
	}
	return nil
}

func (c *Catalog) resolve() succession {
	s := succession{retires: map[*Lesson][]*Lesson{}, successors: map[string]*Lesson{}, claimed: map[string]bool{}}
	for _, l := range c.lessons {
		for _, name := range l.supersedes {
			if older := c.Named(l.Path, name); older != nil {
				s.retires[l] = append(s.retires[l], older)
				continue
			}
			for _, candidate := range lesson.Candidates(l.Path, name) {
				s.claimed[candidate] = true
			}
		}
	}
	if len(s.retires) == 0 {
		return s
	}
	cycle := components(s.retires)
	for _, l := range c.lessons {
		if claims := s.retires[l]; claims != nil {
			s.retires[l] = slices.DeleteFunc(claims, func(older *Lesson) bool { return cycle[older] == cycle[l] })
		}
		for _, older := range s.retires[l] {
			s.successors[older.Path] = l
		}
	}
	return s
}

// components gives the same number to lessons that reach each other, by Tarjan's algorithm.
func components(edges map[*Lesson][]*Lesson) map[*Lesson]int {
	component, order := map[*Lesson]int{}, map[*Lesson]int{}
	var open []*Lesson
	var visit func(*Lesson) int
	visit = func(l *Lesson) (lowest int) {
		if component[l] != 0 {
			return len(order) + 1
		}
		if order[l] != 0 {
			return order[l]
		}
		order[l] = len(order) + 1
		lowest, start := order[l], len(open)
		open = append(open, l)
		for _, next := range edges[l] {
			lowest = min(lowest, visit(next))
		}
		if lowest == order[l] {
			for _, member := range open[start:] {
				component[member] = lowest
			}
			open = open[:start]
		}
		return lowest
	}
	for l := range edges {
		visit(l)
	}
	return component
}

// Successor returns the lesson in force that has taken the place of the one at a path, or nil.
func (c *Catalog) Successor(name string) (last *Lesson) {
	successors := c.succession().successors
	for next := successors[name]; next != nil; next = successors[next.Path] {
		last = next
	}
	return last
}

func (c *Catalog) isRetired(l *Lesson) bool { return c.succession().successors[l.Path] != nil }

// WithPredecessors returns a lesson and all that it retires, which would come back if it went alone.
func (c *Catalog) WithPredecessors(l *Lesson) []*Lesson {
	all, seen := []*Lesson{l}, map[*Lesson]bool{l: true}
	for i := 0; i < len(all); i++ {
		for _, older := range c.succession().retires[all[i]] {
			if !seen[older] {
				seen[older], all = true, append(all, older)
			}
		}
	}
	return all
}

// IsClaimed reports whether a new lesson at a path would be retired from the start, for
// an earlier one of that name.
func (c *Catalog) IsClaimed(name string) bool { return c.succession().claimed[name] }
