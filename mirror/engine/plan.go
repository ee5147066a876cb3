package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/purged"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

// refsPerPush is within what forges take at once.
const refsPerPush = 500

// plan returns the moves that destroy nobody's work, and stops the other refs.
// A ref that only the remote has, and that the mirror never put there, is not
// looked at.
func (s *sender) plan(ctx context.Context) (moves []remote.Command, _ error) {
	local := s.snapshot.Refs()
	names := slices.Collect(maps.Keys(s.claims.ours))
	for _, ref := range slices.Concat(local.Under("refs/heads/"), local.Under("refs/tags/")) {
		names = append(names, ref.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		move := remote.Command{Ref: name, Old: s.theirs[name], New: local.Get(name)}
		if move.Old == move.New {
			s.claims.settle(name, move.New)
			continue
		}
		why, err := s.objection(ctx, move)
		if err != nil {
			return nil, err
		}
		switch futile, err := s.wouldBeRefused(ctx, move); {
		case err != nil:
			return nil, err
		case why != nil:
			s.stop(move, why, nil)
		case futile:
			s.stopped = append(s.stopped, s.stoppedBefore[name])
		default:
			moves = append(moves, move)
		}
	}
	return moves, nil
}

// objection is nil for a move that may go ahead.
func (s *sender) objection(ctx context.Context, move remote.Command) (*remote.Failure, error) {
	past, err := s.pastOf(ctx, move.Old)
	if err != nil {
		return nil, err
	}
	if past.SeqOf(move.Old) > s.mirror.RewriteThrough && !slices.Contains(s.mirror.Overwrite, journal.Ref{Name: move.Ref, ID: move.Old}) {
		return &remote.Failure{Cause: causePurged, Message: "a purge rewrote it, and the remote still has the old history with what was purged"}, nil
	}
	if safe, err := s.isSafe(ctx, move, past); safe || err != nil {
		return nil, err
	}
	return diverged(move), nil
}

// pastOf reads the purges only when one may have taken the object.
func (s *sender) pastOf(ctx context.Context, id odb.ID) (_ purged.Past, err error) {
	if id.IsZero() || s.store.Has(id) {
		return purged.Past{}, nil
	}
	if s.past.IsEmpty() {
		s.past, err = purged.Load(ctx, s.Journal, s.project.UID)
	}
	return s.past, err
}

func (s *sender) isSafe(ctx context.Context, move remote.Command, past purged.Past) (bool, error) {
	if move.Old.IsZero() || slices.Contains(s.claims.ours[move.Ref], move.Old) {
		return true, nil
	}
	if !isBranch(move.Ref) {
		return false, nil
	}
	old, err := s.commitOf(ctx, past.Current(move.Old))
	if old == nil {
		return false, err
	}
	tip, err := s.commitOf(ctx, move.New)
	return tip != nil && tip.Reaches(old), err
}

func isBranch(ref string) bool { return plumbing.ReferenceName(ref).IsBranch() }

// commitOf returns nil unless the project has the object, and it leads to a commit.
func (s *sender) commitOf(ctx context.Context, id odb.ID) (*odb.Node, error) {
	if id.IsZero() || !s.store.Has(id) {
		return nil, nil
	}
	id, kind, err := s.store.Peel(id)
	if err != nil || kind != plumbing.CommitObject {
		return nil, err
	}
	return s.store.Node(ctx, id)
}

func diverged(move remote.Command) *remote.Failure {
	message := "the remote has commits on it that the project lacks"
	switch {
	case move.New.IsZero():
		message = "the project deleted it, but someone has moved it on the remote"
	case !isBranch(move.Ref):
		message = "the remote has another tag of that name"
	}
	return &remote.Failure{Cause: causeDiverged, Message: message}
}

// batches groups moves into pushes, in the order that they must go.
func (s *sender) batches(moves []remote.Command) (batches [][]remote.Command) {
	var first, deletions, others, doubtful []remote.Command
	for _, move := range moves {
		switch {
		case move.Ref == s.snapshot.Head() && move.Old.IsZero():
			// A forge makes its first branch the default.
			first = append(first, move)
		case move.New.IsZero():
			// The name may be in the way: a and a/b cannot both exist.
			deletions = append(deletions, move)
		case s.stoppedBefore[move.Ref].Ref != "":
			doubtful = append(doubtful, move)
		default:
			others = append(others, move)
		}
	}
	for _, group := range [][]remote.Command{first, deletions, others, doubtful} {
		batches = slices.AppendSeq(batches, slices.Chunk(group, refsPerPush))
	}
	return batches
}

// halfway returns a commit between what the remote has and a branch's new
// value, or nil if there is none that the branch can pass through.
func (s *sender) halfway(ctx context.Context, move remote.Command) (*odb.Node, error) {
	tip, err := s.commitOf(ctx, move.New)
	if tip == nil || !isBranch(move.Ref) {
		return nil, err
	}
	old, err := s.commitOf(ctx, move.Old)
	if err != nil {
		return nil, err
	}
	lacking, err := s.lacking(ctx, []remote.Command{move})
	if err != nil {
		return nil, err
	}
	isLacking := map[odb.ID]bool{}
	for _, commit := range lacking {
		isLacking[commit.ID] = true
	}
	var line []*odb.Node
	for commit := tip.FirstParent(); commit != nil && isLacking[commit.ID]; commit = commit.FirstParent() {
		line = append(line, commit)
	}
	// A fast-forward must be one at every step.
	mustReach := old != nil && tip.Reaches(old)
	for ; len(line) > 0; line = line[:len(line)/2] {
		if middle := line[len(line)/2]; !mustReach || middle.Reaches(old) {
			return middle, nil
		}
	}
	return nil, nil
}

// maxClaims bounds the values of a ref whose pushes keep failing.
const maxClaims = 16

// claims are the values from which a mirror may move each remote ref.
type claims struct {
	ours    map[string][]plumbing.Hash
	changed map[string]bool
}

func newClaims(refs []journal.MirrorRef) claims {
	c := claims{ours: map[string][]plumbing.Hash{}, changed: map[string]bool{}}
	for _, ref := range refs {
		c.ours[ref.Name] = ref.Ours
	}
	return c
}

func (c claims) add(ref string, id plumbing.Hash) {
	if ids := c.ours[ref]; !id.IsZero() && !slices.Contains(ids, id) {
		if len(ids) == maxClaims {
			ids = slices.Delete(ids, 1, 2) // the first is the one last seen there
		}
		c.ours[ref], c.changed[ref] = append(ids, id), true
	}
}

// settle notes that the remote ref is at the project's value, or gone if that is zero.
func (c claims) settle(ref string, id plumbing.Hash) {
	if id.IsZero() {
		delete(c.ours, ref)
		c.changed[ref] = true
	} else if only := []plumbing.Hash{id}; !slices.Equal(c.ours[ref], only) {
		c.ours[ref], c.changed[ref] = only, true
	}
}

func (c claims) unsaved() (refs []journal.MirrorRef) {
	for name := range c.changed {
		refs = append(refs, journal.MirrorRef{Name: name, Ours: c.ours[name]})
	}
	return refs
}
