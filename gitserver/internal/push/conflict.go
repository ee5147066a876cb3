package push

import (
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/gitserver/internal/policy"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/journal"
)

const (
	keptRefs         = git.ServerRefs + "kept/"
	maxConflictPaths = 1000
)

func (s *decision) unresolvedConflicts(ctx context.Context) ([]journal.AttentionItem, error) {
	items, err := s.Journal.Attention(ctx, s.draft.Project.UID, journal.AttentionQuery{
		Owner:  s.judge.Caller.Owner(),
		States: []gitshelf.AttentionState{gitshelf.AttentionPending, gitshelf.AttentionOpen},
	})
	return slices.DeleteFunc(items, func(item journal.AttentionItem) bool { return item.Kind != gitshelf.AttentionConflict }), err
}

// keepConflict refuses the landing, and keeps its commits behind an attention
// item so that they outlive the sandbox.
func (s *decision) keepConflict(ctx context.Context, l policy.Landing, conflicts []string) (verdict, error) {
	if err := s.judge.CheckConflicts(l, conflicts); err != nil {
		return verdict{}, err
	}
	paths := conflicts[:min(len(conflicts), maxConflictPaths)]
	for i, path := range paths {
		paths[i] = strings.ToValidUTF8(path, "\uFFFD") // as they will read back
	}
	if s.judge.Importing {
		return verdict{}, s.judge.RefuseConflict(l.OldTip.ID, paths, "")
	}
	item, err := s.itemFor(ctx, paths)
	if err != nil {
		return verdict{}, err
	}
	refused := s.judge.RefuseConflict(l.OldTip.ID, paths, item.Ref)
	change := journal.RefChange{Name: item.Ref, Old: s.refs.Get(item.Ref), New: l.Gained.Tip.ID}
	if change.Old == change.New {
		return verdict{}, refused
	}
	item.Actor, item.Commit, item.Outstanding = s.draft.Actor, change.New.String(), paths
	return verdict{record: func() {
		s.draft.Attention = append(s.draft.Attention, item)
		s.draft.MoveRef(change, gitshelf.Event{Type: gitshelf.EventAttentionRaised, Attention: &item.AttentionItem})
	}}, refused
}

// itemFor finds or makes the one item of this pusher and these paths.
func (s *decision) itemFor(ctx context.Context, paths []string) (journal.AttentionItem, error) {
	items, err := s.unresolvedConflicts(ctx)
	if err != nil {
		return journal.AttentionItem{}, err
	}
	for _, item := range items {
		if slices.Equal(item.Paths, paths) {
			return item, nil
		}
	}
	id := uuid.Must(uuid.NewV7()).String()
	return journal.AttentionItem{
		Owner: s.judge.Caller.Owner(),
		AttentionItem: gitshelf.AttentionItem{
			ID: id, Kind: gitshelf.AttentionConflict, State: gitshelf.AttentionPending,
			Demand: s.draft.Actor.Demand, Paths: paths, Ref: keptRefs + id,
			CreatedAt: s.draft.Now, OpensAt: s.draft.Now.Add(s.ConflictGrace),
		},
	}, nil
}

// settleConflicts returns what records the landing's effect on the pusher's items.
func (s *decision) settleConflicts(ctx context.Context, l policy.Landing, landed odb.ID) (record func(), err error) {
	items, err := s.unresolvedConflicts(ctx)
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
				item.State, item.ResolvedAt, item.Ref = gitshelf.AttentionResolved, s.draft.Now, ""
				s.draft.MoveRef(change, gitshelf.Event{Type: gitshelf.EventAttentionResolved, Attention: &item.AttentionItem})
			}
			s.draft.Attention = append(s.draft.Attention, item)
		}
	}, nil
}

// stillOutstanding leaves out each path that the landing changes or that now
// is as the kept commit had it, and all of them if that commit itself lands.
func (s *decision) stillOutstanding(ctx context.Context, item journal.AttentionItem, l policy.Landing, landed odb.ID) ([]string, error) {
	kept, err := s.store.Node(ctx, plumbing.NewHash(item.Commit))
	if err != nil || l.Gained.Tip.Reaches(kept) {
		return nil, err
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
