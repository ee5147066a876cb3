package push

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/manifest"
)

// credit is the part of a landing that the writer of a kept commit made, when
// someone else lands that commit.
type credit struct {
	writer gitshelf.Actor
	// demand is the writer's, or nil.
	demand         *journal.Demand
	commits, paths map[string]bool
}

var errNeedsStoredTip = errors.New("git must see the tip to follow renames")

func (s *decision) creditFor(ctx context.Context, item gitshelf.AttentionItem, kept, main *odb.Node) (credit, error) {
	if s.tentative {
		return credit{}, errNeedsStoredTip
	}
	c := credit{writer: item.Actor, commits: map[string]bool{}, paths: map[string]bool{}}
	for _, commit := range odb.Exclusive([]*odb.Node{kept}, []*odb.Node{main}) {
		c.commits[commit.ID.String()] = true
	}
	for _, base := range odb.MergeBases(main, kept) {
		byMain, err := s.renamesBetween(ctx, base.Tree, main.Tree)
		if err != nil {
			return c, err
		}
		err = s.store.Diff(base.Tree, kept.Tree, func(change odb.Change) error {
			c.paths[change.Path], c.paths[byMain.after(change.Path)] = true, true
			return nil
		})
		if err != nil {
			return c, err
		}
	}
	if item.Demand == "" {
		return c, nil
	}
	if s.demand != nil && s.demand.ID == item.Demand {
		c.demand = s.demand
		return c, nil
	}
	demand, err := s.Journal.Demand(ctx, s.draft.Project.UID, item.Demand)
	c.demand = &demand
	return c, err
}

// giveCredit corrects the events just recorded for a landing, which put all of it
// down to the pusher. hadLesson is whether s.demand had left a lesson before.
func (s *decision) giveCredit(credits []credit, landing odb.ID, hadLesson bool) {
	if len(credits) == 0 {
		return
	}
	// Where a later item's commit contains an earlier one's, the earlier has its own commits and paths.
	slices.SortStableFunc(credits, func(a, b credit) int { return len(a.commits) - len(b.commits) })
	at := slices.IndexFunc(s.draft.Events, func(e gitshelf.Event) bool { return e.Type == gitshelf.EventPush && e.After == landing.String() })
	commits := s.draft.Events[at].Commits
	for i, commit := range commits {
		if by := slices.IndexFunc(credits, func(c credit) bool { return c.commits[commit.ID] }); by >= 0 {
			email := credits[by].writer.Person.Email
			commits[i].Flagged = email != "" && !strings.EqualFold(commit.Author.Email, email)
		}
	}
	last := len(s.draft.Events) - 1
	if lesson := s.draft.Events[last]; last > at && lesson.Type == gitshelf.EventLessonRecorded {
		s.draft.Events = s.draft.Events[:last]
		if s.demand != nil {
			s.demand.LeftLesson = hadLesson
		}
		s.splitLesson(lesson, credits)
	}
}

// splitLesson records a lesson for each writer, and one for the files that only the pusher changed.
func (s *decision) splitLesson(lesson gitshelf.Event, credits []credit) {
	own := lesson.Paths
	for _, c := range credits {
		theirs := lesson
		theirs.Paths = slices.DeleteFunc(slices.Clone(own), func(change gitshelf.PathChange) bool { return !c.paths[change.Path] })
		own = slices.DeleteFunc(own, func(change gitshelf.PathChange) bool { return c.paths[change.Path] })
		if len(theirs.Paths) == 0 {
			continue
		}
		theirs.Demand, theirs.ResolvedBy = c.writer.Demand, s.draft.Actor
		s.draft.Emit(theirs)
		s.draft.Events[len(s.draft.Events)-1].Actor = c.writer
		s.markLesson(c.demand)
	}
	if len(own) == 0 {
		return
	}
	lesson.Paths, lesson.Demand = own, ""
	s.draft.Emit(lesson)
	if s.draft.Actor.Demand != "" {
		s.markLesson(s.demand)
	}
}

// markLesson notes that a demand has left a lesson. Decide stores s.demand, and any other is stored here.
func (s *decision) markLesson(demand *journal.Demand) {
	if demand == nil {
		return
	}
	demand.LeftLesson = true
	stored := slices.ContainsFunc(s.draft.Demands, func(other journal.Demand) bool { return other.ID == demand.ID })
	if demand != s.demand && !stored {
		s.draft.Demands = append(s.draft.Demands, *demand)
	}
}

// renames maps the old paths of files to their new ones.
type renames map[string]string

// after is where the file is that was at path.
func (r renames) after(path string) string {
	if to, renamed := r[path]; renamed {
		return to
	}
	return path
}

// before is where the file was that is at path.
func (r renames) before(path string) string {
	for from, to := range r {
		if to == path {
			return from
		}
	}
	return path
}

// renamesBetween finds renames as git's merge does, between two stored trees.
func (p *Push) renamesBetween(ctx context.Context, from, to odb.ID) (renames, error) {
	var added, deleted bool
	err := p.store.Diff(from, to, func(change odb.Change) error {
		if !change.IsFolder() && !manifest.IsManifest(change.Path) {
			added, deleted = added || change.Added(), deleted || change.Deleted()
		}
		return nil
	})
	if err != nil || !added || !deleted {
		return nil, err
	}
	output, err := p.quarantine.Git(ctx, nil,
		"diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", from.String(), to.String())
	if err != nil {
		return nil, fmt.Errorf("find renames: %w", err)
	}
	found := renames{}
	// Each record is a status, the old path and the new path.
	fields := strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 })
	for record := range slices.Chunk(fields, 3) {
		if !manifest.IsManifest(record[1]) && !manifest.IsManifest(record[2]) {
			found[record[1]] = record[2]
		}
	}
	return found, nil
}
