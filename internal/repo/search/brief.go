package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// maxMatches keeps a large budget from filling with documents that barely match.
const maxMatches = 25

// Briefing is one demand's view of a tree.
type Briefing struct {
	Objects *odb.Store
	Tree    odb.ID
	Demand  string
	// Query is the zero value to go by the demand's id and titles.
	Query Query
}

// candidate is a document that a brief wants.
type candidate struct {
	gitshelf.BriefDocument
	entry odb.Entry
}

// Brief takes the rules, the demand's folder and the best matches, in that
// order, each whole or not at all.
func (x *Index) Brief(ctx context.Context, b Briefing, budget int) (gitshelf.Brief, error) {
	rules, err := b.folder("rules", gitshelf.BriefRule)
	if err != nil {
		return gitshelf.Brief{}, err
	}
	own, err := b.ownFolder()
	if err != nil {
		return gitshelf.Brief{}, err
	}
	if len(b.Query.terms) == 0 {
		if b.Query, err = b.impliedQuery(own); err != nil {
			return gitshelf.Brief{}, err
		}
	}
	matches, err := x.bestMatches(ctx, b)
	if err != nil {
		return gitshelf.Brief{}, err
	}
	return b.assemble(append(append(rules, own...), matches...), budget)
}

func (b Briefing) folder(name string, reason gitshelf.BriefReason) (found []candidate, err error) {
	entry, err := b.Objects.Find(b.Tree, name)
	if err != nil || entry.Mode != filemode.Dir {
		return nil, err
	}
	err = b.Objects.Diff(odb.ID{}, entry.Hash, func(change odb.Change) error {
		if odb.IsRegular(change.New) && !manifest.IsManifest(change.Path) {
			found = append(found, candidate{gitshelf.BriefDocument{Path: name + "/" + change.Path, Reason: reason}, change.New})
		}
		return nil
	})
	return found, err
}

// ownFolder ignores letter case, as demand ids do.
func (b Briefing) ownFolder() ([]candidate, error) {
	demands, err := b.Objects.Find(b.Tree, "demand")
	if err != nil || demands.Mode != filemode.Dir {
		return nil, err
	}
	entries, err := b.Objects.Tree(demands.Hash)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name, b.Demand) {
			return b.folder("demand/"+entry.Name, gitshelf.BriefDemand)
		}
	}
	return nil, err
}

func (b Briefing) impliedQuery(own []candidate) (Query, error) {
	words := strings.NewReplacer("-", " ", "_", " ", ".", " ").Replace(b.Demand)
	for _, file := range own[:min(len(own), maxTerms)] {
		content, err := b.Objects.Blob(file.entry.Hash)
		if err != nil && !errors.Is(err, odb.ErrUnreadable) {
			return Query{}, err
		}
		words += " " + document.Describe(document.KindOf(file.entry), content).Title
	}
	return termsOf(words), nil
}

func (x *Index) bestMatches(ctx context.Context, b Briefing) (best []candidate, _ error) {
	query, err := x.spellOut(ctx, b.Query)
	if err != nil {
		return nil, err
	}
	found, err := x.rank(ctx, query.some(), "index", "memory")
	if err != nil {
		return nil, err
	}
	for _, hit := range found[:min(len(found), maxMatches)] {
		entry, err := b.Objects.Find(b.Tree, hit.path)
		if err != nil {
			return nil, err
		}
		best = append(best, candidate{gitshelf.BriefDocument{Path: hit.path, Reason: gitshelf.BriefMatch}, entry})
	}
	return best, nil
}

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
