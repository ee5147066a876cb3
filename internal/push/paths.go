package push

import (
	"context"
	"slices"
	"sort"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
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
		known := []*odb.Node{main}
		if start != nil {
			known = append(known, start)
		}
		move.Gained = s.store.Gained([]*odb.Node{after}, known)
		if move.Merges, err = s.earlierMerges(ctx, move); err != nil {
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
	return policy.Outlook{Commit: commit, Tree: merged.Files(), Conflicts: merged.Conflicts}, nil
}

// earlierMerges returns the merges that a move brings below its tip.
func (s *decision) earlierMerges(ctx context.Context, move policy.RefMove) ([]policy.Merge, error) {
	var merges []policy.Merge
	for _, commit := range move.Gained {
		if len(commit.Parents) < 2 || commit.ID == move.After.Commit.ID {
			continue
		}
		result, err := s.outlook(ctx, move.Main, commit)
		if err != nil {
			return nil, err
		}
		merge := policy.Merge{Result: result, Landing: newestLanding(move.Main, commit)}
		for _, parent := range commit.Parents {
			side, err := s.outlook(ctx, move.Main, parent)
			if err != nil {
				return nil, err
			}
			merge.Parents = append(merge.Parents, side)
		}
		merges = append(merges, merge)
	}
	return merges, nil
}

// branchPoint returns the commit from which a new ref starts, if the caller need
// not answer for what it holds. It is nil for a ref that starts from a landing.
func (s *decision) branchPoint(ctx context.Context, main, tip *odb.Node) (*odb.Node, error) {
	// Each step reads the journal. Past this many, the caller answers for the whole ref.
	const mostSteps = 200
	start := tip
	for start != nil && s.fresh[start.ID] {
		start = start.FirstParent()
	}
	for range mostSteps {
		if start == nil || main.HasFirstAncestor(start) {
			break
		}
		if accepted, err := s.isAcceptedStart(ctx, main, start); err != nil || accepted {
			return start, err
		}
		start = start.FirstParent()
	}
	return nil, nil
}

// isAcceptedStart reports whether a stored commit is or was a ref's tip, or is
// someone else's and in the history of a branch. That leaves out parked work, which
// nobody judged, and a change that the caller got into main by undoing it at once.
func (s *decision) isAcceptedStart(ctx context.Context, main, commit *odb.Node) (bool, error) {
	branches := s.refs.Under("refs/heads/")
	if slices.ContainsFunc(branches, func(ref journal.Ref) bool { return ref.ID == commit.ID }) {
		return true, nil
	}
	arrival, err := s.arrival(ctx, commit)
	if err != nil {
		return false, err
	}
	wasTip := arrival.Type == gitshelf.EventPush && arrival.After == commit.ID.String()
	switch {
	case wasTip && !plumbing.ReferenceName(arrival.Ref).IsNote():
		return true, nil
	case arrival.Actor.Demand == s.judge.Caller.Actor.Demand:
		return false, nil
	case main.Reaches(commit):
		return true, nil
	}
	for _, branch := range branches {
		tip, err := s.store.Node(ctx, branch.ID)
		if err != nil {
			return false, err
		}
		if tip.Reaches(commit) {
			return true, nil
		}
	}
	return false, nil
}

// arrival returns the event of the write that brought a commit, or the zero event if none is known.
func (s *decision) arrival(ctx context.Context, commit *odb.Node) (gitshelf.Event, error) {
	uid := s.draft.Project.UID
	origins, err := s.Journal.Origins(ctx, uid, []odb.ID{commit.ID})
	if err != nil || len(origins) == 0 {
		return gitshelf.Event{}, err
	}
	events, _, err := s.Journal.Events(ctx, uid, journal.EventQuery{After: origins[commit.ID].Seq - 1, Limit: 1})
	if err != nil || len(events) == 0 {
		return gitshelf.Event{}, err
	}
	return events[0], nil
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
