package lessons

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/document"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/events"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const pageSize = 25

// Group is a part of a shelf's lessons.
type Group string

// The groups. The stale, the duplicated and the unused are among those in force.
const (
	InForce    Group = ""
	Stale      Group = "stale"
	Duplicated Group = "duplicated"
	Unused     Group = "unused"
	Superseded Group = "superseded"
)

// Query selects a page of lessons.
type Query struct {
	Group Group
	// Demand, unless empty, keeps those that it wrote or revised.
	Demand string
	Offset int
}

// Page is some of a group's lessons: the last changed first, but the unused oldest first, and copies side by side.
type Page struct {
	Lessons []Lesson
	Counts  map[Group]int
	// Next is the offset of the next page, or 0.
	Next int
}

// Lesson is one as it is now.
type Lesson struct {
	Path, Blob string
	document.Description
	// Landing made its present text, which Writer wrote at Time.
	Landing string
	Time    time.Time
	Writer  events.Writer
	// Change is nil for a lesson that still has its first text.
	Change *Change
	// MovedFrom, Twin and SupersededBy are paths, or "".
	MovedFrom, Twin, SupersededBy string
	Sources                       []Source
	Stale                         bool
	journal.Use
	// Predecessors are the paths of the lessons that would go with it.
	Predecessors []string
	// AsRule is the text that a promotion would write, with unseen characters spelled out, or "" if it cannot be promoted.
	AsRule string
}

// Source is cited code, with what was reported of it if that is stale.
type Source struct {
	gitshelf.LessonSource
	State gitshelf.SourceState
}

// Change is what a lesson's last revision did to its text. A confirmation does nothing to it.
type Change struct {
	Added   []string
	Removed int
	// Confirmed says that only the versions of its sources changed.
	Confirmed bool
}

// survey is all that is known of a shelf's lessons at one moment.
type survey struct {
	tip
	catalog.View
	entries []catalog.Entry
	uses    map[odb.ID]journal.Use
}

// List returns a page of the lessons that main has.
func (s *Service) List(ctx context.Context, call access.Call, name string, query Query) (page Page, _ error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err != nil {
		return page, err
	}
	if !slices.Contains([]Group{InForce, Stale, Duplicated, Unused, Superseded}, query.Group) || query.Offset < 0 {
		return page, refusal.Invalid("the list of lessons has no such part").Fix("start again from its first page")
	}
	// Before the snapshot is taken, so that a project's history only moves forward.
	unlock, err := s.listLocks.Lock(ctx, project.UID)
	if err != nil {
		return page, err
	}
	defer unlock()
	err = s.look(ctx, call, name, auth.ReadProject, func(project journal.Project, at tip) error {
		all, err := s.survey(ctx, project, at)
		if err == nil && query.Demand != "" {
			all.entries, err = s.ofDemand(ctx, call, name, query.Demand, all.entries)
		}
		if err != nil {
			return err
		}
		var shown []catalog.Entry
		shown, page = all.page(query)
		page.Lessons, err = s.describeAll(ctx, call, project, all, shown)
		return err
	})
	return page, err
}

func (s *Service) survey(ctx context.Context, project journal.Project, at tip) (all survey, _ error) {
	all.tip, all.Catalog = at, at.lessons
	commit, err := at.store.Node(ctx, at.commit)
	if err != nil {
		return all, err
	}
	if all.entries, err = s.Catalogs.Entries(ctx, project, at.store, commit, at.lessons); err != nil {
		return all, err
	}
	if all.States, err = s.Journal.StaleSources(ctx, project.UID); err != nil {
		return all, err
	}
	all.uses, err = s.Uses.Uses(ctx, project.UID)
	return all, err
}

func (s *Service) ofDemand(ctx context.Context, call access.Call, name, demand string, entries []catalog.Entry) ([]catalog.Entry, error) {
	filter := events.Filter{Type: string(gitshelf.EventLessonRecorded), Demand: demand}
	recorded, err := s.Events.Timeline(ctx, call, name, events.TimelineQuery{EventFilter: filter, Limit: math.MaxInt})
	landings := map[string]bool{}
	for _, event := range recorded.Events {
		landings[event.Commit] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry catalog.Entry) bool {
		return !slices.ContainsFunc(entry.Versions, func(v catalog.Version) bool { return landings[v.Landing.String()] })
	}), err
}

// use counts every text that a lesson has had.
func (s survey) use(entry catalog.Entry) (sum journal.Use) {
	for _, blob := range entry.Blobs {
		sum = sum.Plus(s.uses[blob])
	}
	return sum
}

func (s survey) groupsOf(entry catalog.Entry) []Group {
	if s.IsRetired(entry.Path) {
		return []Group{Superseded}
	}
	groups := []Group{InForce}
	if s.IsStale(entry.Path) {
		groups = append(groups, Stale)
	}
	if entry.Twin != nil {
		groups = append(groups, Duplicated)
	}
	if s.use(entry).Count == 0 {
		groups = append(groups, Unused)
	}
	return groups
}

func (s survey) page(query Query) (shown []catalog.Entry, page Page) {
	page.Counts = map[Group]int{}
	place := map[*catalog.Lesson]int{}
	for i, entry := range s.entries {
		groups := s.groupsOf(entry)
		for _, group := range groups {
			page.Counts[group]++
		}
		if slices.Contains(groups, query.Group) {
			shown = append(shown, entry)
		}
		// A copy takes the place of its original, which came before it.
		if original, isCopy := place[entry.Twin]; isCopy {
			i = original
		}
		place[entry.Lesson] = i
	}
	switch query.Group {
	case Unused:
	case Duplicated:
		slices.SortStableFunc(shown, func(a, b catalog.Entry) int { return cmp.Compare(place[a.Lesson], place[b.Lesson]) })
	case InForce, Stale, Superseded:
		slices.SortStableFunc(shown, func(a, b catalog.Entry) int { return cmp.Compare(b.Present().Order, a.Present().Order) })
	}
	// Retiring the last lesson of the last page leads to the page before.
	from := min(query.Offset, max(len(shown)-1, 0)/pageSize*pageSize)
	if from+pageSize < len(shown) {
		page.Next = from + pageSize
	}
	return shown[from:min(from+pageSize, len(shown))], page
}

func (s *Service) describeAll(ctx context.Context, call access.Call, project journal.Project, all survey, shown []catalog.Entry) (lessons []Lesson, _ error) {
	var landings []odb.ID
	for _, entry := range shown {
		landings = append(landings, entry.Present().Landing)
	}
	writers, err := s.Events.WritersOf(ctx, call, project, landings)
	if err != nil {
		return nil, err
	}
	for _, entry := range shown {
		l, err := all.describeEntry(entry)
		if err != nil {
			return nil, err
		}
		if writer, known := writers.Of(entry.Present().Landing, entry.Present().Path); known {
			l.Writer = writer
		}
		lessons = append(lessons, l)
	}
	return lessons, nil
}

func (s survey) describeEntry(entry catalog.Entry) (l Lesson, err error) {
	l = Lesson{
		Path: entry.Path, Blob: entry.Blob.String(), Landing: entry.Present().Landing.String(),
		Stale: s.IsStale(entry.Path), Use: s.use(entry),
	}
	for _, older := range s.lessons.WithPredecessors(entry.Lesson)[1:] {
		l.Predecessors = append(l.Predecessors, older.Path)
	}
	if first := entry.Versions[0].Path; first != entry.Path {
		l.MovedFrom = first
	}
	if entry.Twin != nil {
		l.Twin = entry.Twin.Path
	}
	if successor := s.lessons.Successor(entry.Path); successor != nil {
		l.SupersededBy = successor.Path
	}
	for _, source := range entry.Sources {
		l.Sources = append(l.Sources, Source{source.LessonSource, s.States[source.ID]})
	}
	landing, err := s.store.Commit(entry.Present().Landing)
	if err != nil {
		return l, err
	}
	// The journal does not know who made the landings of the first releases.
	l.Time, l.Writer.Actor.Person = landing.Committer.When, gitshelf.Person{Name: landing.Author.Name}
	if l.Description, err = s.describe(entry.Lesson); err != nil {
		return l, err
	}
	text, err := catalog.Text(s.store, entry.Blob, math.MaxInt)
	if l.AsRule = textfile.Reveal(asRule(text)); err != nil || len(entry.Versions) == 1 {
		return l, err
	}
	before, err := catalog.Text(s.store, entry.Versions[len(entry.Versions)-2].Blob, math.MaxInt)
	l.Change = changeOf(before, text)
	return l, err
}

// changeOf goes by which lines are there, so a line that only moved is no change.
func changeOf(before, after string) *Change {
	oldMatter, before := lesson.Split(before)
	newMatter, after := lesson.Split(after)
	had := map[string]int{}
	for line := range strings.Lines(before) {
		had[strings.TrimSpace(line)]++
	}
	var change Change
	for line := range strings.Lines(after) {
		if line = strings.TrimSpace(line); had[line] > 0 {
			had[line]--
		} else if line != "" {
			change.Added = append(change.Added, line)
		}
	}
	delete(had, "")
	for _, count := range had {
		change.Removed += count
	}
	change.Confirmed = before == after && !slices.Equal(oldMatter.Sources, newMatter.Sources)
	return &change
}
