package search

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// omissionRoom is the most that is kept back to name what was left out.
const omissionRoom = 1024

var reasonWords = map[gitshelf.BriefReason]string{
	gitshelf.BriefRule: "Rule", gitshelf.BriefDemand: "This demand", gitshelf.BriefMatch: "Related",
}

func (b Briefing) assemble(wanted []candidate, budget int) (gitshelf.Brief, error) {
	brief, err := b.fill(wanted, budget)
	if err != nil || len(brief.Omitted) == 0 {
		return brief, err
	}
	if brief, err = b.fill(wanted, budget-min(max(budget/8, wire.MinBudget/2), omissionRoom)); err == nil {
		brief.Text += omissions(brief.Omitted, budget-len(brief.Text))
	}
	return brief, err
}

func (b Briefing) fill(wanted []candidate, room int) (gitshelf.Brief, error) {
	brief := gitshelf.Brief{Demand: b.Demand, Documents: []gitshelf.BriefDocument{}, Omitted: []gitshelf.BriefDocument{}}
	var text strings.Builder
	fmt.Fprintf(&text, "# Brief for demand %s\n", b.Demand)
	for _, file := range wanted {
		section, err := b.section(&file, room-text.Len())
		switch {
		case err != nil:
			return brief, err
		case section == "":
			brief.Omitted = append(brief.Omitted, file.BriefDocument)
		default:
			text.WriteString(section)
			brief.Documents = append(brief.Documents, file.BriefDocument)
		}
	}
	brief.Text = text.String()
	return brief, nil
}

// section returns "" for a file that is no text, or does not fit. It marks one that is not UTF-8.
func (b Briefing) section(file *candidate, room int) (string, error) {
	// UTF-16 may halve.
	if size, err := b.Objects.Size(file.entry.Hash); err != nil || size > 2*int64(room) {
		return "", err
	}
	content, err := b.Objects.Blob(file.entry.Hash)
	if errors.Is(err, odb.ErrUnreadable) {
		return "", nil
	}
	text, form := textOf(file.entry, content, math.MaxInt)
	file.NotUTF8 = form == document.FormNotUTF8
	if err != nil || form != document.FormText {
		return "", err
	}
	text = strings.Map(dropControl, text)
	fence := fenceFor(text)
	section := fmt.Sprintf("\n## %s: %q\n\n%s\n%s\n%[3]s\n", reasonWords[file.Reason], file.Path, fence, strings.TrimSuffix(text, "\n"))
	if len(section) > room {
		return "", nil
	}
	return section, nil
}

// dropControl makes a brief safe to print as it is, which keeps it within its budget.
func dropControl(r rune) rune {
	if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
		return -1
	}
	return r
}

// fenceFor returns one that text cannot close, so that no lesson poses as a rule.
func fenceFor(text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return strings.Repeat("`", longest+1)
}

func omissions(omitted []gitshelf.BriefDocument, room int) string {
	rules := 0
	for _, file := range omitted {
		if file.Reason == gitshelf.BriefRule {
			rules++
		}
	}
	text := fmt.Sprintf("\n## Left out\n\nRead these on the shelf. Rules: %d. Other documents: %d.\n\n", rules, len(omitted)-rules)
	const more = "- …\n"
	for _, file := range omitted {
		line := fmt.Sprintf("- %q\n", file.Path)
		if file.NotUTF8 {
			line = fmt.Sprintf("- %q (%s)\n", file.Path, notUTF8)
		}
		if len(text)+len(line)+len(more) > room {
			return text + more
		}
		text += line
	}
	return text
}
