package push

import (
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/push/merge"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	keptRefs         = git.ServerRefs + "kept/"
	maxConflictPaths = 1000
	// setAside is the Key of a conflict that its pusher has left to a person.
	setAside = "set-aside"
)

func (s *decision) unresolvedConflicts(ctx context.Context) ([]journal.AttentionItem, error) {
	if len(s.refs.Under(keptRefs)) == 0 {
		return nil, nil // each has such a ref
	}
	items, err := s.Journal.Attention(ctx, s.draft.Project.UID, journal.AttentionQuery{
		Owner:  s.judge.Caller.Owner(),
		States: []gitshelf.AttentionState{gitshelf.AttentionPending, gitshelf.AttentionOpen},
	})
	return slices.DeleteFunc(items, func(item journal.AttentionItem) bool { return item.Kind != gitshelf.AttentionConflict }), err
}

// keepConflict refuses the landing, and keeps its commits behind an attention
// item so that they outlive the sandbox.
func (s *decision) keepConflict(ctx context.Context, l policy.Landing, merged merge.Result) (verdict, error) {
	paths := make([]string, min(len(merged.Conflicts), maxConflictPaths))
	for i := range paths {
		paths[i] = readable(merged.Conflicts[i])
	}
	if s.judge.Importing {
		return verdict{}, s.judge.RefuseConflict(l.OldTip.ID, paths, "")
	}
	if err := s.judge.CheckConflicts(l, merged.Conflicts, merged.Marked); err != nil {
		return verdict{}, err
	}
	item, kept, err := s.itemFor(ctx, l.Gained.Tip, paths)
	if err != nil {
		return verdict{}, err
	}
	refused := s.judge.RefuseConflict(l.OldTip.ID, paths, item.Ref)
	change := journal.RefChange{Name: item.Ref, Old: s.refs.Get(item.Ref), New: kept}
	if change.Old != change.New {
		item.Actor, item.Commit, item.Against = s.draft.Actor, kept.String(), l.OldTip.ID.String()
		item.Paths, item.Outstanding = paths, paths
	}
	setsAside := s.setsAside() && item.Key != setAside
	if setsAside {
		item.Key = setAside
	}
	return verdict{record: func() {
		if raised := item; change.Old != change.New {
			s.draft.MoveRef(change, gitshelf.Event{Type: gitshelf.EventAttentionRaised, Attention: &raised.AttentionItem})
		}
		switch {
		case setsAside && item.State == gitshelf.AttentionPending:
			s.draft.OpenAttention(item)
			return
		case setsAside && change.Old == change.New:
			s.draft.Emit(gitshelf.Event{Type: gitshelf.EventAttentionRaised, Attention: &item.AttentionItem})
		}
		s.draft.Attention = append(s.draft.Attention, item)
	}}, refused
}

// readable is a path as it reads back from JSON.
func readable(path string) string { return strings.ToValidUTF8(path, "\uFFFD") }

func (s *decision) setsAside() bool { return slices.Contains(s.request.Options, wire.SetAsideOption) }

// itemFor finds or makes the one item of this pusher and these paths, and says
// which commit it is to keep. Work that was set aside is in no checkout any
// more, so only a commit that contains it may take its place.
func (s *decision) itemFor(ctx context.Context, pushed *odb.Node, paths []string) (journal.AttentionItem, odb.ID, error) {
	items, err := s.unresolvedConflicts(ctx)
	if err != nil {
		return journal.AttentionItem{}, odb.ID{}, err
	}
	for _, item := range items {
		kept, err := s.store.Node(ctx, plumbing.NewHash(item.Commit))
		samePaths, wasSetAside := slices.Equal(item.Paths, paths), item.Key == setAside
		switch {
		case err != nil:
			return item, odb.ID{}, err
		case wasSetAside && kept.Reaches(pushed):
			return item, kept.ID, nil
		case samePaths && !wasSetAside, (samePaths || s.setsAside()) && pushed.Reaches(kept):
			return item, pushed.ID, nil
		}
	}
	if s.judge.Caller.IsDemand() && len(items) >= policy.MaxDemandConflicts {
		return journal.AttentionItem{}, odb.ID{}, s.judge.RefuseConflictUnkept(paths)
	}
	id := uuid.Must(uuid.NewV7()).String()
	return journal.AttentionItem{
		Owner: s.judge.Caller.Owner(),
		AttentionItem: gitshelf.AttentionItem{
			ID: id, Kind: gitshelf.AttentionConflict, State: gitshelf.AttentionPending,
			Demand: s.draft.Actor.Demand, Ref: keptRefs + id,
			CreatedAt: s.draft.Now, OpensAt: s.draft.Now.Add(s.ConflictGrace),
		},
	}, pushed.ID, nil
}
