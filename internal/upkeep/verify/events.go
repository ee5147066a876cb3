package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	eventsPerPage = 1000
	// maxRefFindings keeps one lost entry from filling the report.
	maxRefFindings = 10
)

// refs are values by name.
type refs map[string]plumbing.Hash

func (r refs) move(name string, to plumbing.Hash) {
	r[name] = to
	if to.IsZero() {
		delete(r, name)
	}
}

func refsOf(checkpoint journal.Checkpoint) refs {
	found := refs{}
	for _, ref := range checkpoint.Refs {
		found[ref.Name] = ref.ID
	}
	return found
}

// story is what the events say.
type story struct {
	refs refs
	// purgeSeq is that of the last purge, which starts the refs anew.
	purgeSeq int64
	// jump describes the first move since then that starts where no move ended.
	jump string
}

func (s *story) add(event gitshelf.Event) {
	if event.Purge != nil {
		s.purgeSeq, s.jump = event.Seq, ""
		for _, move := range event.Purge.Refs {
			s.refs.move(move.Ref, plumbing.NewHash(move.After))
		}
	}
	if event.Ref == "" || event.After == "" {
		return
	}
	if was := s.refs[event.Ref]; was != plumbing.NewHash(event.Before) {
		s.jump = cmp.Or(s.jump, fmt.Sprintf("event %d moves %q from %s, and the events before it leave that at %s",
			event.Seq, event.Ref, value(plumbing.NewHash(event.Before)), value(was)))
	}
	s.refs.move(event.Ref, plumbing.NewHash(event.After))
}

func (c *check) readEvents(ctx context.Context) error {
	c.step("reading events")
	c.story = story{refs: refs{}}
	var last int64
	for more := true; more && last < c.project.Seq; {
		var page []gitshelf.Event
		var err error
		if page, more, err = c.Journal.Events(ctx, c.project.UID, journal.EventQuery{After: last, Limit: eventsPerPage}); err != nil {
			return unreadable{err}
		}
		for _, event := range page {
			if event.Seq <= last {
				c.find(gitshelf.DamageEvents, restoreFix, "event %d follows event %d", event.Seq, last)
				return nil
			}
			if event.Seq > c.project.Seq {
				more = false // it came after this check began
				break
			}
			// A restore skips numbers, and a project that is made after one starts at its epoch.
			if event.Restore != nil {
				c.checkNext(last, event.Restore.After+1)
			} else if last > 0 || event.Type != gitshelf.EventProjectCreated {
				c.checkNext(last, event.Seq)
			}
			c.story.add(event)
			last, c.result.Events = event.Seq, c.result.Events+1
		}
	}
	c.checkNext(last, c.project.Seq+1)
	if c.story.jump != "" {
		c.find(gitshelf.DamageRefs, restoreFix, "%s", c.story.jump)
	}
	return nil
}

func (c *check) checkNext(last, next int64) {
	switch {
	case next == last+2:
		c.find(gitshelf.DamageEvents, restoreFix, "event %d is missing", last+1)
	case next > last+2:
		c.find(gitshelf.DamageEvents, restoreFix, "events %d to %d are missing", last+1, next-1)
	}
}

func (r *rebuild) compareRefs(want refs, wantFrom string) {
	got := r.refs
	names := slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return got[name] == want[name] })
	for i, name := range names {
		if i == maxRefFindings {
			r.find(gitshelf.DamageRefs, r.fix(), "%d more refs differ between %s and %s", len(names)-i, r.name, wantFrom)
			return
		}
		r.find(gitshelf.DamageRefs, r.fix(), "%q is %s in %s, and %s in %s", name, value(got[name]), r.name, value(want[name]), wantFrom)
	}
}

func value(id plumbing.Hash) string {
	if id.IsZero() {
		return "absent"
	}
	return id.String()
}
