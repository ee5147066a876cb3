package push

import (
	"context"
	"slices"
	"sort"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/gitserver/internal/policy"
	"github.com/gitshelf/gitshelf/internal/journal"
)

// checkPaths holds a demand token to its paths on a shelf's tags, and on its
// branches other than main. Before and after are nil where the ref has no commit.
func (s *decision) checkPaths(ctx context.Context, command Command, before, after *odb.Node) error {
	if !s.judge.Caller.IsDemand() || s.draft.Project.Kind != gitshelf.KindShelf || command.New.IsZero() {
		return nil
	}
	// The files of git notes are named after commits, and are none of the shelf's.
	name := plumbing.ReferenceName(command.Ref)
	if name.IsNote() {
		return nil
	}
	main, err := s.store.Node(ctx, s.refs.Get(policy.MainRef))
	if err != nil {
		return err
	}
	if after == nil {
		target, kind, err := s.store.Peel(command.New)
		if err != nil || kind != plumbing.TreeObject {
			return err
		}
		return s.judge.CheckTaggedTree(main, target)
	}
	move := policy.RefMove{Ref: command.Ref, Main: main, Landing: newestLanding(main, after)}
	if move.After, err = s.outlook(ctx, main, after); err != nil {
		return err
	}
	judgeFrom := func(start *odb.Node) (err error) {
		if move.Before, err = s.outlook(ctx, main, start); err != nil {
			return err
		}
		return s.judge.CheckRefPaths(move)
	}
	extends := before != nil && after.Reaches(before)
	if !extends || name.IsTag() {
		move.Replaces = command.Old
	}
	if extends {
		return judgeFrom(before)
	}
	// A rebase keeps what others added to the ref. If this refuses, the push is
	// judged below like that of a new ref, which its owner could make as well.
	if before != nil && judgeFrom(before) == nil {
		return nil
	}
	start, err := s.branchPoint(ctx, main, after)
	if err != nil {
		return err
	}
	return judgeFrom(start)
}

// outlook merges a commit into main, without landing it.
func (s *decision) outlook(ctx context.Context, main, commit *odb.Node) (policy.Outlook, error) {
	if commit == nil {
		return policy.Outlook{Tree: main.Tree}, nil
	}
	bases := s.store.Bases(main, commit)
	if len(bases) == 1 && bases[0].ID == commit.ID {
		return policy.Outlook{Commit: commit, Tree: main.Tree}, nil
	}
	merged, err := s.merge(ctx, main, commit, bases)
	if err != nil {
		return policy.Outlook{}, err
	}
	outlook := policy.Outlook{Commit: commit, Tree: merged.Tree, Conflicts: merged.Conflicts}
	if merged.Tree.IsZero() {
		outlook.Tree = merged.Marked
	}
	return outlook, nil
}

// branchPoint returns the commit of another branch from which a new ref starts,
// or nil. It must be or have been a ref's tip, as only tips are judged.
func (s *decision) branchPoint(ctx context.Context, main, tip *odb.Node) (*odb.Node, error) {
	start := tip
	for start != nil && s.fresh[start.ID] {
		start = start.FirstParent()
	}
	if start == nil || main.Reaches(start) {
		return nil, nil
	}
	if slices.ContainsFunc(s.refs.Under("refs/heads/"), func(ref journal.Ref) bool { return ref.ID == start.ID }) {
		return start, nil
	}
	origins, err := s.Journal.Origins(ctx, s.draft.Project.UID, []odb.ID{start.ID})
	if err != nil || len(origins) == 0 {
		return nil, err
	}
	arrival, _, err := s.Journal.Events(ctx, s.draft.Project.UID, journal.EventQuery{After: origins[start.ID].Seq - 1, Limit: 1})
	if err != nil || len(arrival) == 0 {
		return nil, err
	}
	event := arrival[0]
	if event.Type == gitshelf.EventPush && event.After == start.ID.String() && !plumbing.ReferenceName(event.Ref).IsNote() {
		return start, nil
	}
	return nil, nil
}

// newestLanding returns the newest of main's first parents that a commit has in
// its history, or nil if it has none.
func newestLanding(main, commit *odb.Node) *odb.Node {
	span := 1
	for !commit.Reaches(main.Back(span)) {
		if main.Back(span).FirstParent() == nil {
			return nil
		}
		span *= 2
	}
	return main.Back(sort.Search(span, func(distance int) bool { return commit.Reaches(main.Back(distance)) }))
}
