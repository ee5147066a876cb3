package push

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/manifest"
)

// settleConflicts returns what records the landing's effect on attention items.
// That must run right after the landing's own events are recorded. Proposal is the
// item in which some of its changes wait, or "".
func (s *decision) settleConflicts(ctx context.Context, l policy.Landing, landed, landing odb.ID, proposal string) (verdict, error) {
	items, err := s.itemsAtStake(ctx, l)
	if err != nil {
		return verdict{}, err
	}
	var changed []journal.AttentionItem
	var credits []credit
	var notes []string
	for _, item := range items {
		kept, err := s.store.Node(ctx, plumbing.NewHash(item.Commit))
		if err != nil {
			return verdict{}, err
		}
		var outstanding []string
		if !l.Gained.Tip.Reaches(kept) {
			if outstanding, err = s.undecided(item, kept, l, landed); err != nil {
				return verdict{}, err
			}
		} else if item.Owner != s.judge.Caller.Owner() {
			c, err := s.creditFor(ctx, item.AttentionItem, kept, l.OldTip)
			if err != nil {
				return verdict{}, err
			}
			credits = append(credits, c)
		}
		if len(outstanding) > 0 && s.wasToldOf(item) && !s.judge.NoCheckout {
			notes = append(notes, fmt.Sprintf("note: your conflict in %s still waits for a person. If you have decided it, run: "+
				"git commit --allow-empty -m 'Decide a conflict' --trailer %s:%s && git push",
				policy.ListPaths(outstanding), itemTrailer, item.ID))
		}
		if len(outstanding) == len(item.Outstanding) {
			continue
		}
		item.Outstanding = outstanding
		if len(outstanding) == 0 {
			item.Proposal = proposal
			if item.Landed, err = s.landedBefore(kept, l.OldTip); err != nil {
				return verdict{}, err
			}
		}
		changed = append(changed, item)
	}
	hadLesson := s.demand != nil && s.demand.LeftLesson
	return verdict{Result: Result{Notes: notes}, record: func() {
		s.giveCredit(credits, landing, hadLesson)
		for _, item := range changed {
			s.recordItem(item, landing)
		}
	}}, nil
}

// settleDropped closes the conflicts of a writer who has taken main's side of everything. A rebase
// drops a commit that this leaves empty, so all that arrives is a commit that main has already.
func (s *decision) settleDropped(ctx context.Context, pushed *odb.Node) (verdict, error) {
	// sync declares what it pushes, and moves to main without choosing a side.
	if s.judge.NoCheckout || s.declared.pushed == pushed.ID && s.declared.replaced.IsZero() {
		return verdict{}, nil
	}
	items, err := s.unresolvedConflicts(ctx)
	if err != nil {
		return verdict{}, err
	}
	var dropped []journal.AttentionItem
	var notes []string
	for _, item := range items {
		against, err := s.store.Node(ctx, plumbing.NewHash(item.Against))
		if err != nil {
			return verdict{}, err
		}
		if s.wasToldOf(item) && pushed.Reaches(against) {
			item.Outstanding = nil
			dropped = append(dropped, item)
			notes = append(notes, fmt.Sprintf("note: you kept main's side of %s, which closes your conflict. "+
				"To get your commit back, run: git fetch origin %s", policy.ListPaths(item.Paths), item.Commit))
		}
	}
	return verdict{Result: Result{Notes: notes}, record: func() {
		for _, item := range dropped {
			s.recordItem(item, pushed.ID)
		}
	}}, nil
}

// wasToldOf reports whether the pusher is the very thread that was refused and left to mend the conflict.
func (s *decision) wasToldOf(item journal.AttentionItem) bool {
	actor := s.draft.Actor
	return item.Key != setAside && item.Actor.Token == actor.Token && item.Actor.Agent == actor.Agent
}

// recordItem stores an item, as resolved by the landing if it has no outstanding path.
func (s *decision) recordItem(item journal.AttentionItem, landing odb.ID) {
	if len(item.Outstanding) == 0 {
		// The commits stay fetchable by id: a copy never drops an object.
		change := journal.RefChange{Name: item.Ref, Old: s.refs.Get(item.Ref)}
		item.State, item.ResolvedAt, item.ResolvedBy = gitshelf.AttentionResolved, s.draft.Now, s.draft.Actor
		item.Ref, item.Landing, item.Dismissed = "", landing.String(), s.purpose.Dismiss
		s.draft.MoveRef(change, gitshelf.Event{Type: gitshelf.EventAttentionResolved, Attention: &item.AttentionItem})
	}
	s.draft.Attention = append(s.draft.Attention, item)
}

// itemsAtStake are the pusher's own conflicts, and anyone's whose commit lands.
func (s *decision) itemsAtStake(ctx context.Context, l policy.Landing) ([]journal.AttentionItem, error) {
	items, err := s.unresolvedConflicts(ctx)
	if err != nil {
		return nil, err
	}
	for _, ref := range s.refs.Under(keptRefs) {
		id := strings.TrimPrefix(ref.Name, keptRefs)
		lands := id == s.purpose.Item || slices.ContainsFunc(l.Gained.Commits, func(commit *odb.Node) bool { return commit.ID == ref.ID })
		if !lands || slices.ContainsFunc(items, func(item journal.AttentionItem) bool { return item.ID == id }) {
			continue
		}
		item, err := journal.FindAttention(ctx, s.Journal, s.draft.Project.UID, id)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// landedBefore returns what sync landed of the kept work when it set the rest aside.
//
// sync pushes that part as a commit of its own, and merges it into the work
// without changing the tree. So it is the second parent both of such a merge and
// of a landing.
func (p *Push) landedBefore(kept, main *odb.Node) ([]gitshelf.PathChange, error) {
	var landed []gitshelf.PathChange
	budget := browse.PathBudget
	for _, commit := range odb.Exclusive([]*odb.Node{kept}, []*odb.Node{main}) {
		if len(commit.Parents) != 2 || commit.Tree != commit.Parents[0].Tree {
			continue
		}
		landing := landingOf(commit.Parents[1], main)
		if landing == nil {
			continue
		}
		changes, _, err := browse.ChangedPaths(p.store, landing.Parents[0].Tree, landing.Tree, &budget, func(path string) bool {
			return !manifest.IsManifest(path)
		})
		if err != nil {
			return nil, err
		}
		landed = append(landed, changes...)
	}
	slices.SortStableFunc(landed, func(a, b gitshelf.PathChange) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(landed, func(a, b gitshelf.PathChange) bool { return a.Path == b.Path }), nil
}

// landingOf returns the landing that a push of the commit made, or nil.
func landingOf(pushed, main *odb.Node) *odb.Node {
	for landing := main; landing.IsNewerThan(pushed); landing = landing.FirstParent() {
		if len(landing.Parents) > 1 && landing.Parents[1].ID == pushed.ID {
			return landing
		}
	}
	return nil
}
