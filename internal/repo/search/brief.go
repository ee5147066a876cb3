package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// This file chooses what a brief wants, and budget.go fits that into its text.

const (
	// These keep a large budget from filling with documents that barely match.
	maxMatches      = 25
	maxMatchedRules = 5
	// leastRuleScore is the part of the best match's score that a rule for other
	// work needs. It is high, since the rule would be read as an instruction.
	leastRuleScore = 0.5
	// maxRecent is how many of the newest lessons a brief without a query has.
	maxRecent = 5
)

// Briefing is one demand's view of a tree.
type Briefing struct {
	Objects  *odb.Store
	Tree     odb.ID
	Landings browse.Landings
	// Demand has only its id if it is not open yet.
	Demand gitshelf.Demand
	// Query is the zero value to go by the demand.
	Query Query

	lessons catalog.View
}

// candidate is a document that a brief wants.
type candidate struct {
	gitshelf.BriefDocument
	entry odb.Entry
	// rule is what a rule's front matter says. Its body is not kept, since there may be thousands.
	rule rule.Rule
	// bytes is the least that the whole text takes.
	bytes int
	// score is 0 unless it matches the query.
	score float64
	// excerpt is a match's best passage, for when the whole does not fit.
	excerpt string
	// focus is where in the excerpt the most matches start.
	focus int
	// origin says when it was written and for which demand, once that is known.
	origin string
}

// wishes are a brief's candidates, each list with its best first.
type wishes struct {
	own, always, matchedRules, related []*candidate
	// otherRules are for other work or cannot be read, and are only named.
	otherRules []*candidate
}

// Brief gives the demand's own folder, the rules that always apply, the other
// rules that match, and related lessons and index entries.
func (x *Index) Brief(ctx context.Context, b Briefing, budget int) (gitshelf.Brief, error) {
	b.lessons = x.Lessons
	rules, skills, err := b.rules()
	if err != nil {
		return gitshelf.Brief{}, err
	}
	var w wishes
	if w.own, err = b.ownFolder(); err != nil {
		return gitshelf.Brief{}, err
	}
	query, implied := b.Query, len(b.Query.terms) == 0
	if implied {
		if query, err = b.impliedQuery(w.own); err != nil {
			return gitshelf.Brief{}, err
		}
	}
	r, found, err := x.rank(ctx, query, func(name string) bool {
		return isRelated(name) || rule.Candidate(name)
	})
	if err != nil {
		return gitshelf.Brief{}, err
	}
	w.sortRules(rules, skills, found)
	if w.related, err = b.related(r, found); err == nil && implied {
		w.related, err = b.withRecent(w.related)
	}
	if err != nil {
		return gitshelf.Brief{}, err
	}
	// Whatever its score, a stale lesson is the first to give way in a small budget.
	slices.SortStableFunc(w.related, func(a, b *candidate) int { return cmp.Compare(staleness(a), staleness(b)) })
	return b.assemble(w, budget)
}

func staleness(file *candidate) int {
	if file.Stale {
		return 1
	}
	return 0
}

// isRelated leaves out the README that says how to write a lesson.
func isRelated(name string) bool {
	return (isWithin(name, "index") || isWithin(name, "memory")) && name != "memory/README.md" && !manifest.IsManifest(name) &&
		!lesson.IsHidden(name)
}

func (b Briefing) candidate(name string, entry odb.Entry, reason gitshelf.BriefReason) (*candidate, error) {
	size, err := b.Objects.Size(entry.Hash)
	listed := gitshelf.BriefDocument{Path: name, Reason: reason, Stale: b.lessons.IsStale(name)}
	// UTF-16 may halve.
	return &candidate{BriefDocument: listed, entry: entry, bytes: int(size / 2)}, err
}

func (b Briefing) file(name string, reason gitshelf.BriefReason) (*candidate, error) {
	entry, err := b.Objects.Find(b.Tree, name)
	if err != nil || !odb.IsRegular(entry) {
		return nil, err
	}
	return b.candidate(name, entry, reason)
}

func (b Briefing) folder(name string, reason gitshelf.BriefReason) (found []*candidate, err error) {
	entry, err := b.Objects.Find(b.Tree, name)
	if err != nil || entry.Mode != filemode.Dir {
		return nil, err
	}
	err = b.Objects.Diff(odb.ID{}, entry.Hash, func(change odb.Change) error {
		if !odb.IsRegular(change.New) || manifest.IsManifest(change.Path) {
			return nil
		}
		file, err := b.candidate(name+"/"+change.Path, change.New, reason)
		found = append(found, file)
		return err
	})
	return found, err
}

// text returns a file's whole text, and marks one that is not UTF-8. ok is false if it has none.
func (b Briefing) text(file *candidate) (text string, ok bool, _ error) {
	content, err := b.Objects.Blob(file.entry.Hash)
	if errors.Is(err, odb.ErrUnreadable) {
		return "", false, nil
	}
	text, form := textOf(file.entry, content, math.MaxInt)
	file.NotUTF8 = form == document.FormNotUTF8
	return text, form == document.FormText, err
}

// rules returns the root's first. It leaves out lock files, a skill's other files, and copies.
func (b Briefing) rules() (rules []*candidate, _ rule.Skills, _ error) {
	files, err := b.folder(strings.TrimSuffix(rule.Folder, "/"), gitshelf.BriefRule)
	if err != nil {
		return nil, nil, err
	}
	var names []string
	for _, file := range files {
		names = append(names, file.Path)
	}
	for _, name := range []string{"CLAUDE.md", "AGENTS.md"} {
		if file, err := b.file(name, gitshelf.BriefRule); err != nil {
			return nil, nil, err
		} else if file != nil {
			files = slices.Insert(files, 0, file)
		}
	}
	skills, seen := rule.FindSkills(names), map[odb.ID]bool{}
	for _, file := range files {
		if !rule.Candidate(file.Path) || seen[file.entry.Hash] || skills.Of(file.Path) != "" && path.Base(file.Path) != rule.SkillFile {
			continue
		}
		seen[file.entry.Hash] = true
		text, _, err := b.text(file)
		if err != nil {
			return nil, nil, err
		}
		parsed := rule.Parse(file.Path, []byte(text))
		file.rule, file.bytes = rule.Rule{Kind: parsed.Kind, Globs: parsed.Globs}, len(parsed.Body)
		if parsed.Kind != rule.None || file.NotUTF8 {
			rules = append(rules, file)
		}
	}
	return rules, skills, nil
}

// sortRules orders the rules by how well they match, so that a small budget keeps those that matter.
func (w *wishes) sortRules(rules []*candidate, skills rule.Skills, found []*match) {
	scores, best := map[string]float64{}, 0.0
	for _, m := range found {
		name := m.path
		if skill := skills.Of(name); skill != "" {
			name = skill + "/" + rule.SkillFile
		}
		best = max(best, m.score)
		scores[name] = max(scores[name], m.standing())
	}
	for _, file := range rules {
		file.score = scores[file.Path]
	}
	slices.SortStableFunc(rules, func(a, b *candidate) int { return cmp.Compare(b.score, a.score) })
	for _, file := range rules {
		switch {
		case file.rule.Kind == rule.Always:
			w.always = append(w.always, file)
		case !file.NotUTF8 && file.score > 0 && file.score >= leastRuleScore*best && len(w.matchedRules) < maxMatchedRules:
			w.matchedRules = append(w.matchedRules, file)
		default:
			w.otherRules = append(w.otherRules, file)
		}
	}
	// Only the best match goes before the root's rules.
	if len(w.always) > 1 {
		slices.SortStableFunc(w.always[1:], func(a, b *candidate) int { return cmp.Compare(depth(a), depth(b)) })
	}
}

func depth(file *candidate) int { return min(strings.Count(file.Path, "/"), 1) }

// ownFolder returns the plan first, and what is no Markdown last. It ignores letter case, as demand ids do.
func (b Briefing) ownFolder() ([]*candidate, error) {
	demands, err := b.Objects.Find(b.Tree, "demand")
	if err != nil || demands.Mode != filemode.Dir {
		return nil, err
	}
	entries, err := b.Objects.Tree(demands.Hash)
	at := slices.IndexFunc(entries, func(entry odb.Entry) bool { return strings.EqualFold(entry.Name, b.Demand.ID) })
	if at < 0 {
		return nil, err
	}
	own, err := b.folder("demand/"+entries[at].Name, gitshelf.BriefDemand)
	slices.SortStableFunc(own, func(a, b *candidate) int { return cmp.Compare(distanceFromPlan(a), distanceFromPlan(b)) })
	return own, err
}

func distanceFromPlan(file *candidate) int {
	name := strings.ToLower(file.entry.Name)
	isMarkdown := document.KindOf(file.entry) == document.Markdown
	return slices.Index([]bool{
		strings.TrimSuffix(name, path.Ext(name)) == "plan" && isMarkdown,
		strings.Contains(name, "plan") && isMarkdown,
		name == "readme.md",
		isMarkdown,
		true,
	}, true)
}

var ticketID = regexp.MustCompile(`^[A-Z][A-Z0-9]*-\d+$`)

// impliedQuery is made of the demand's id, title and description, and of the titles and summaries in its folder.
func (b Briefing) impliedQuery(own []*candidate) (Query, error) {
	words := []string{b.Demand.ID}
	// The letters of a ticket's id are those of every other ticket.
	if !ticketID.MatchString(b.Demand.ID) {
		words[0] = strings.NewReplacer("-", " ", "_", " ", ".", " ").Replace(b.Demand.ID)
	}
	words = append(words, b.Demand.Title)
	for i, file := range own[:min(len(own), maxTerms)] {
		text, ok, err := b.text(file)
		if err != nil {
			return Query{}, err
		}
		if ok && document.KindOf(file.entry) == document.Markdown {
			found := document.Describe(document.Markdown, []byte(text))
			if words = append(words, found.Title); i == 0 && strings.TrimSpace(text) != "" {
				words = append(words, found.Summary)
			}
		}
	}
	// The description goes last, since it alone may have more words than a query takes.
	return termsOf(strings.Join(append(words, b.Demand.Description), "\n")), nil
}

func (b Briefing) related(r *ranking, found []*match) (related []*candidate, _ error) {
	found = slices.DeleteFunc(slices.Clone(found), func(m *match) bool { return !isRelated(m.path) })
	found = found[:min(len(found), maxMatches)]
	if err := r.completePassages(found); err != nil {
		return nil, err
	}
	for _, m := range found {
		file, err := b.file(m.path, gitshelf.BriefMatch)
		if err != nil || file == nil {
			return nil, cmp.Or(err, fmt.Errorf("the index has %q, and the tree does not", m.path))
		}
		marked, err := r.markedPassage(m)
		if err != nil {
			return nil, err
		}
		text, matches := unmark(marked)
		file.excerpt = text
		file.focus, _ = passage(text, matches)
		related = append(related, file)
	}
	return related, nil
}

// withRecent adds the newest lessons, since a demand may have no word to search by.
func (b Briefing) withRecent(related []*candidate) ([]*candidate, error) {
	newest, err := b.Landings.Newest("memory", maxRecent, func(name string) bool {
		return lesson.Is(name) && browse.IsMarkdown(name) && !b.lessons.IsRetired(name)
	})
	if err != nil {
		return nil, err
	}
	for _, name := range newest {
		if slices.ContainsFunc(related, func(file *candidate) bool { return file.Path == name }) {
			continue
		}
		file, err := b.file(name, gitshelf.BriefRecent)
		if err != nil {
			return nil, err
		}
		if _, isText, err := b.text(file); err != nil {
			return nil, err
		} else if isText {
			related = append(related, file)
		}
	}
	return related, nil
}
