package search

import (
	"strings"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
)

const (
	// In bytes: a passage, and the part of it before its first match.
	passageLength = 240
	passageLead   = 60
	// weighedMatches are those at which a passage may start.
	weighedMatches = 200
)

// span is a match's place in a text.
type span struct{ start, end int }

// snippet returns the passage that has the most different matches.
func snippet(marked string) []gitshelf.SnippetPart {
	text, matches := unmark(marked)
	from, to := passage(text, matches)
	parts := []gitshelf.SnippetPart{}
	add := func(text string, match bool) {
		if text != "" {
			parts = append(parts, gitshelf.SnippetPart{Text: text, Match: match})
		}
	}
	lead, tail := ellipsisIf(from > 0), ellipsisIf(to < len(text))
	for _, match := range matches {
		if match.start >= from && match.start < to {
			add(lead+text[from:match.start], false)
			lead, from = "", min(match.end, to)
			add(text[match.start:from], true)
		}
	}
	add(lead+text[from:to]+tail, false)
	return parts
}

func ellipsisIf(cut bool) string {
	if cut {
		return "…"
	}
	return ""
}

func unmark(marked string) (string, []span) {
	marked = strings.ReplaceAll(restore.Replace(marked), matchEnd+matchStart, "")
	var text strings.Builder
	var matches []span
	for rest := strings.Join(strings.Fields(marked), " "); rest != ""; {
		var before, match string
		before, rest, _ = strings.Cut(rest, matchStart)
		match, rest, _ = strings.Cut(rest, matchEnd)
		text.WriteString(before)
		text.WriteString(match)
		if match != "" {
			matches = append(matches, span{text.Len() - len(match), text.Len()})
		}
	}
	return text.String(), matches
}

func passage(text string, matches []span) (from, to int) {
	var best span
	most := 0
	for i, first := range matches[:min(len(matches), weighedMatches)] {
		different := map[string]bool{}
		for _, match := range matches[i:] {
			if match.start >= first.start+passageLength-passageLead {
				break
			}
			different[strings.ToLower(text[match.start:match.end])] = true
		}
		if len(different) > most {
			best, most = first, len(different)
		}
	}
	from = runeStart(text, max(best.start-passageLead, 0))
	to = runeStart(text, min(from+passageLength, len(text)))
	// Whole words, where that keeps the match.
	if space := strings.IndexByte(text[from:best.start], ' '); from > 0 && space >= 0 {
		from += space + 1
	}
	if space := strings.LastIndexByte(text[:to], ' '); to < len(text) && space >= max(best.end, to-passageLead) {
		to = space
	}
	return from, to
}

func runeStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}
