package linediff

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	anchored "github.com/rogpeppe/go-internal/diff"
)

const contextLines = 3

// Kind says what became of a line.
type Kind string

// The kinds.
const (
	Kept    Kind = "kept"
	Added   Kind = "added"
	Removed Kind = "removed"
)

// Line is one row of a diff.
type Line struct {
	Kind Kind
	// Old and New count from 1, and are 0 on the side that lacks the line.
	Old, New int
	// The text is Lead, Changed and Tail, without its ending. Changed is the
	// part in which the line differs from the one that it replaces, if any.
	Lead, Changed, Tail string
	// Note names the line's ending where the change would not show without it.
	Note string
}

// Hunk is a run of changes with the lines around them.
type Hunk []Line

// Hunks compares two texts.
func Hunks(before, after string) (hunks []Hunk) {
	lines := align(Split(before), Split(after))
	start, end := 0, 0
	for i, line := range lines {
		if line.Kind == Kept {
			continue
		}
		if end == 0 || i-contextLines > end {
			if end > 0 {
				hunks = append(hunks, finish(lines[start:end]))
			}
			start = max(i-contextLines, 0)
		}
		end = min(i+1+contextLines, len(lines))
	}
	if end > 0 {
		hunks = append(hunks, finish(lines[start:end]))
	}
	return hunks
}

// align returns every line, with its whole text in Lead.
func align(before, after []string) []Line {
	lines := make([]Line, 0, max(len(before), len(after)))
	from, to := 0, 0
	changeUntil := func(oldEnd, newEnd int) {
		start, removed := len(lines), oldEnd-from
		for ; from < oldEnd; from++ {
			lines = append(lines, Line{Kind: Removed, Old: from + 1, Lead: before[from]})
		}
		for ; to < newEnd; to++ {
			lines = append(lines, Line{Kind: Added, New: to + 1, Lead: after[to]})
		}
		for i := range min(removed, len(lines)-start-removed) {
			markChange(&lines[start+i], &lines[start+removed+i])
		}
	}
	for i, match := range Match(before, after) {
		if match != New {
			changeUntil(match, i)
			from, to = from+1, to+1
			lines = append(lines, Line{Kind: Kept, Old: from, New: to, Lead: after[i]})
		}
	}
	changeUntil(len(before), len(after))
	return lines
}

// markChange singles out the words in which two lines differ, if they share much else.
func markChange(removed, added *Line) {
	a, b := removed.Lead, added.Lead
	if strings.HasSuffix(a, "\r\n") != strings.HasSuffix(b, "\r\n") {
		for _, line := range []*Line{removed, added} {
			if strings.HasSuffix(line.Lead, "\r\n") {
				line.Note = "CRLF"
			}
		}
		return
	}
	lead, tail, shorter := 0, 0, min(len(a), len(b))
	for lead < shorter && a[lead] == b[lead] {
		lead++
	}
	for lead > 0 && inWord(a[lead-1]) {
		lead--
	}
	for tail < shorter-lead && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && inWord(a[len(a)-tail]) {
		tail--
	}
	if tail == 0 || (lead+tail-1)*3 < shorter {
		return
	}
	for _, line := range []*Line{removed, added} {
		text := line.Lead
		line.Lead, line.Changed, line.Tail = text[:lead], text[lead:len(text)-tail], text[len(text)-tail:]
	}
}

func inWord(b byte) bool {
	return b >= utf8.RuneSelf || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b))
}

func finish(lines []Line) Hunk {
	hunk := slices.Clone(lines)
	for i := range hunk {
		line := &hunk[i]
		last := &line.Lead
		if line.Tail != "" {
			last = &line.Tail
		}
		text, ended := strings.CutSuffix(*last, "\n")
		*last = strings.TrimSuffix(text, "\r")
		if !ended && line.Kind != Kept {
			line.Note = "no newline at the end"
		}
	}
	return hunk
}

// Unified returns the hunks of a unified diff, without the lines that name the files.
func Unified(before, after string) string {
	_, hunks, found := strings.Cut(string(anchored.Diff("", []byte(before), "", []byte(after))), "\n@@")
	if !found {
		return ""
	}
	return "@@" + hunks
}
