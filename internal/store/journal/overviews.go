package journal

import (
	"context"
	"time"

	"github.com/gitshelf/gitshelf"
)

// Overviews answers what a person asks of the journal: newest first, filtered,
// and across projects.
type Overviews interface {
	// FindEvents returns, newest first, where the matching events are. Its work
	// is bounded by the search's Effort, however long the journal is.
	FindEvents(ctx context.Context, uid string, search EventSearch) (EventMatches, error)
	// EventsAt returns the events with these numbers, which either rise or fall,
	// in that order. It may stop short to bound the bytes, but never before the first.
	EventsAt(ctx context.Context, uid string, seqs []int64) ([]gitshelf.Event, error)
	// RecentDemands lists demands by [ActiveAt] and then id, both falling.
	RecentDemands(ctx context.Context, uid string, query DemandQuery) ([]Demand, error)

	// Inbox lists the attention items of live projects, by falling id.
	Inbox(ctx context.Context, query InboxQuery) ([]InboxItem, error)
	// CountAttention counts the items in one state, by the name of their live project.
	CountAttention(ctx context.Context, reach Reach, state gitshelf.AttentionState) (map[string]int, error)
}

// EventFilter keeps the events that match each field that is set.
type EventFilter struct {
	// Type is a whole type, or the part before its dot.
	Type string
	// Demand is as in [EventQuery].
	Demand string
	// Person is the name or email, in any letter case, of the actor's person or the grant's.
	Person string
	// Path is a file or folder that the event, its attention item or its purge lists.
	Path string
}

// EventSearch looks for events with numbers in (After, Through].
type EventSearch struct {
	EventFilter
	After, Through int64
	// Effort is how many events it may look at. They are those that match the
	// rarest field of the filter.
	Effort int
}

// EventMatches is what a search found.
type EventMatches struct {
	Marks []EventMark
	// Unsearched is the newest number that the effort did not reach, or 0.
	Unsearched int64
}

// EventMark is an event's place in sequence and in time.
type EventMark struct {
	Seq  int64
	Time time.Time
}

// DemandQuery selects a page of demands.
type DemandQuery struct {
	State gitshelf.DemandState
	// BeforeTime and BeforeID are those of the last demand already seen.
	BeforeTime time.Time
	BeforeID   string
	Limit      int
}

// ActiveAt is when a demand last opened, pushed or closed.
func ActiveAt(demand gitshelf.Demand) time.Time {
	latest := demand.OpenedAt
	for _, at := range []time.Time{demand.LastPushAt, demand.ClosedAt} {
		if at.After(latest) {
			latest = at
		}
	}
	return latest
}

// Reach is a set of projects: all, or those in any of Scopes.
type Reach struct {
	All    bool
	Scopes []Scope
}

// InboxQuery selects a page of attention items in one state.
type InboxQuery struct {
	Reach
	State gitshelf.AttentionState
	// Before is the id of the last item already seen.
	Before string
	Limit  int
}

// InboxItem is an attention item with the name of its project.
type InboxItem struct {
	gitshelf.AttentionItem
	Project string
}
