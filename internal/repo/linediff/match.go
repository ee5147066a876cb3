// Package linediff compares texts line by line, in time that no input can make
// quadratic.
package linediff

import (
	"fmt"
	"slices"
	"strings"

	anchored "github.com/rogpeppe/go-internal/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// exactLines is the most lines, of both sides, that get a shortest diff. Longer
// stretches are first split at the lines that occur once on each side.
const exactLines = 800

// New stands for a line that has no match.
const New = -1

// Split returns the lines of a text, each with its ending.
func Split(text string) []string { return slices.Collect(strings.Lines(text)) }

// Match gives, for each line of after, its index in before, or New. The indexes rise.
func Match(before, after []string) []int {
	m := matcher{before, after, slices.Repeat([]int{New}, len(after))}
	rest := m.trim(stretch{0, len(before), 0, len(after)})
	if rest.size() <= exactLines {
		m.exact(rest)
		return m.matches
	}
	m.anchor(rest)
	gap := rest
	for to := rest.newStart; to < rest.newEnd; to++ {
		if from := m.matches[to]; from != New {
			m.exact(stretch{gap.oldStart, from, gap.newStart, to})
			gap.oldStart, gap.newStart = from+1, to+1
		}
	}
	m.exact(gap)
	return m.matches
}

type matcher struct {
	before, after []string
	matches       []int
}

// stretch is a range of lines on each side.
type stretch struct{ oldStart, oldEnd, newStart, newEnd int }

func (s stretch) size() int      { return s.oldEnd - s.oldStart + s.newEnd - s.newStart }
func (s stretch) oneSided() bool { return s.oldStart == s.oldEnd || s.newStart == s.newEnd }

func (m matcher) trim(s stretch) stretch {
	for !s.oneSided() && m.before[s.oldStart] == m.after[s.newStart] {
		m.matches[s.newStart] = s.oldStart
		s.oldStart, s.newStart = s.oldStart+1, s.newStart+1
	}
	for !s.oneSided() && m.before[s.oldEnd-1] == m.after[s.newEnd-1] {
		s.oldEnd, s.newEnd = s.oldEnd-1, s.newEnd-1
		m.matches[s.newEnd] = s.oldEnd
	}
	return s
}

func (m matcher) exact(s stretch) {
	if s.oneSided() || s.size() > exactLines {
		return
	}
	numbers := numbering{}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0
	from, to := s.oldStart, s.newStart
	for _, run := range differ.DiffMainRunes(numbers.of(m.before[from:s.oldEnd]), numbers.of(m.after[to:s.newEnd]), false) {
		for range run.Text {
			switch run.Type {
			case diffmatchpatch.DiffDelete:
				from++
			case diffmatchpatch.DiffInsert:
				to++
			case diffmatchpatch.DiffEqual:
				m.matches[to] = from
				from, to = from+1, to+1
			}
		}
	}
}

// anchor reads the matches out of a unified diff of the lines' numbers.
func (m matcher) anchor(s stretch) {
	if s.oneSided() {
		return
	}
	numbers := numbering{}
	patch := anchored.Diff("", numbers.text(m.before[s.oldStart:s.oldEnd]), "", numbers.text(m.after[s.newStart:s.newEnd]))
	from, to := s.oldStart, s.newStart
	keepUntil := func(end int) {
		for ; to < end; from, to = from+1, to+1 {
			m.matches[to] = from
		}
	}
	const headerLines = 3
	for _, line := range Split(string(patch))[headerLines:] {
		switch line[0] {
		case '@':
			var ignored, start int
			_, _ = fmt.Sscanf(line, "@@ -%d,%d +%d", &ignored, &ignored, &start) // the form is fixed
			keepUntil(s.newStart + start - 1)
		case '-':
			from++
		case '+':
			to++
		default:
			keepUntil(to + 1)
		}
	}
	keepUntil(s.newEnd)
}

// numbering gives equal lines equal numbers.
type numbering map[string]rune

func (n numbering) of(lines []string) []rune {
	numbers := make([]rune, len(lines))
	for i, line := range lines {
		if n[line] == 0 {
			n[line] = rune(len(n) + 1)
		}
		numbers[i] = n[line]
	}
	return numbers
}

func (n numbering) text(lines []string) (text []byte) {
	for _, number := range n.of(lines) {
		text = fmt.Appendln(text, number)
	}
	return text
}
