package document

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// This file chooses a title and a summary from an outline. Where it is in doubt
// it gives no title, since the file's name then stands in and misleads nobody.

// sectionWords make up the headings that any document might have, such as "Project overview".
var sectionWords = strings.Fields(`a about and architecture assistant background basics cause code codebase coding concepts
	configuration content contents context conventions core definition description details example examples expertise
	features fix general get getting goal goals guidelines how installation instruction instructions intro
	introduction key motivation note notes objective objectives of overview persona perspective principles
	problem project prompt purpose quick references requirements role rules scope setup solution stack standards start
	started steps structure style summary symptom synopsis system table task tasks tech the this to do todo usage use when your`)

func (h heading) isGeneric() bool {
	words := strings.FieldsFunc(strings.ToLower(h.text), func(r rune) bool { return !unicode.IsLetter(r) })
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(sectionWords, word) })
}

func (o *outline) describe() Description {
	if !o.opensWithTitle() {
		return Description{Summary: o.summary(0)}
	}
	return Description{Title: o.headings[0].text, Summary: o.summary(1)}
}

// opensWithTitle reports whether the first heading names the document, and not just its first section.
func (o *outline) opensWithTitle() bool {
	if len(o.headings) == 0 {
		return false
	}
	first, rest := o.headings[0], o.headings[1:]
	hasPeer := slices.ContainsFunc(rest, func(h heading) bool { return h.level <= first.level })
	isLabel := first.isGeneric() || strings.HasSuffix(first.text, ":") || strings.HasPrefix(first.text, ".")
	switch {
	case first.level == 1:
		// A notice or a prompt's first lines may precede a title.
		return first.paragraphs < maxParagraphs && (!hasPeer || !isLabel && first.paragraphs == 0)
	case first.paragraphs > 0 || isLabel || strings.HasSuffix(first.text, "…"):
		return false
	case hasPeer:
		// A section would have some content before its peer.
		return rest[0].level <= first.level && rest[0].content == first.content
	}
	// A heading over nothing but a wiki's embeds labels those.
	return len(o.paragraphs) > 0 || !o.embeds
}

// summary prefers a paragraph that introduces the document. One from further in
// tells of a detail, and then the names of the sections say more. titles is how
// many headings are no sections.
func (o *outline) summary(titles int) string {
	sections := o.headings[titles:]
	var detail string
	for i, p := range o.paragraphs {
		before := sections[:max(p.headings-titles, 0)]
		if !p.aside && p.introduces(before, i) {
			return p.text
		}
		detail = cmp.Or(detail, p.text)
	}
	return cmp.Or(listSections(sections), detail, o.linksOnly)
}

// leastWords tells a sentence from a list's item or a label.
const leastWords = 4

// introduces reports whether a paragraph stands before all sections, or is a statement
// that opens the first. index is its place among the paragraphs.
func (p paragraph) introduces(before []heading, index int) bool {
	if len(before) == 0 {
		return true
	}
	last := before[len(before)-1]
	isStatement := !strings.HasSuffix(p.text, ":") && len(strings.Fields(p.text)) >= leastWords
	opensFirst := last.content == before[0].content && last.paragraphs == index
	return opensFirst && (isStatement || last.isGeneric()) || last.isOpening()
}

// isOpening finds the introduction that follows a table of contents.
func (h heading) isOpening() bool {
	return slices.Contains([]string{"overview", "introduction", "summary", "about"}, strings.ToLower(h.text))
}

// listSections names the sections of the highest level that has several, or returns "".
func listSections(sections []heading) string {
	const deepest = 6
	if len(sections) == 0 {
		return ""
	}
	for level := sections[0].level; level <= deepest; level++ {
		var names []string
		for _, h := range sections {
			if h.level <= level && h.text != "" && !h.isGeneric() {
				names = append(names, h.text)
			}
		}
		if len(names) > 1 {
			return oneLine("Sections: "+strings.Join(names, ", "), maxSummary)
		}
	}
	return ""
}
