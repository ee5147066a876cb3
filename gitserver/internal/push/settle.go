package push

import (
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/gitserver/internal/policy"
	"github.com/gitshelf/gitshelf/internal/journal"
)

// settleConflicts returns what records the landing's effect on attention items.
func (s *decision) settleConflicts(ctx context.Context, l policy.Landing, landed, landing odb.ID) (record func(), err error) {
	items, err := s.itemsAtStake(ctx, l)
	if err != nil {
		return nil, err
	}
	var changed []journal.AttentionItem
	for _, item := range items {
		outstanding, err := s.stillOutstanding(ctx, item, l, landed)
		if err != nil {
			return nil, err
		}
		if len(outstanding) < len(item.Outstanding) {
			item.Outstanding = outstanding
			changed = append(changed, item)
		}
	}
	return func() {
		for _, item := range changed {
			if len(item.Outstanding) == 0 {
				// The commits stay fetchable by id: a copy never drops an object.
				change := journal.RefChange{Name: item.Ref, Old: s.refs.Get(item.Ref)}
				item.State, item.ResolvedAt, item.ResolvedBy = gitshelf.AttentionResolved, s.draft.Now, s.draft.Actor
				item.Ref, item.Landing, item.Dismissed = "", landing.String(), s.purpose.Dismiss
				s.draft.MoveRef(change, gitshelf.Event{Type: gitshelf.EventAttentionResolved, Attention: &item.AttentionItem})
			}
			s.draft.Attention = append(s.draft.Attention, item)
		}
	}, nil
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

// stillOutstanding leaves out each path that the landing changes or that now
// is as the kept commit had it, and all of them if that commit itself lands.
func (s *decision) stillOutstanding(ctx context.Context, item journal.AttentionItem, l policy.Landing, landed odb.ID) ([]string, error) {
	kept, err := s.store.Node(ctx, plumbing.NewHash(item.Commit))
	if err != nil || l.Gained.Tip.Reaches(kept) {
		return nil, err
	}
	if item.Key == setAside {
		// The checkout went on without that work, so its later edits do not replace it.
		return item.Outstanding, nil
	}
	var outstanding []string
	for _, path := range item.Outstanding {
		var entries [3]odb.Entry
		for i, tree := range []odb.ID{landed, l.OldTip.Tree, kept.Tree} {
			if entries[i], err = s.store.Find(tree, path); err != nil {
				return nil, err
			}
		}
		if now, before, wanted := entries[0], entries[1], entries[2]; now == before && now != wanted {
			outstanding = append(outstanding, path)
		}
	}
	return outstanding, nil
}
