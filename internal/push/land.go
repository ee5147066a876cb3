package push

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/push/merge"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// land judges a push to a shelf's main. The command's old value means nothing,
// since the client was not told the tip.
func (s *decision) land(ctx context.Context, pushed *odb.Node) (verdict, error) {
	tip, err := s.store.Node(ctx, s.refs.Get(policy.MainRef))
	if err != nil {
		return verdict{}, err
	}
	bases := s.store.Bases(tip, pushed)
	if len(bases) == 0 && !s.judge.Importing {
		return verdict{}, s.judge.RefuseUnrelated()
	}
	rewritten, err := s.findRewrite(ctx, tip, pushed, bases)
	if err != nil {
		return verdict{}, err
	}
	// The demand's last commit is only a hint, for when nothing better is known.
	var leftOut *odb.Node
	if rewritten == nil && s.declared.pushed != pushed.ID {
		if leftOut, err = s.leftOut(ctx, pushed); err != nil {
			return verdict{}, err
		}
	}
	if leftOut != nil && leftOut.Reaches(pushed) {
		if err := s.checkBehind(tip, pushed, leftOut); err != nil {
			return verdict{}, err
		}
	}
	if len(bases) == 1 && bases[0].ID == pushed.ID {
		if rewritten != nil {
			if err := s.checkRewind(*rewritten); err != nil {
				return verdict{}, err
			}
		}
		const note = "nothing new: main already has that commit. main is append-only; undo a commit with git revert"
		v, err := s.settleDropped(ctx, pushed)
		v.Base, v.Notes = pushed.ID, append([]string{note}, v.Notes...)
		return v, err
	}
	l := policy.Landing{OldTip: tip, Gained: policy.Range{
		Ref: policy.MainRef, Tip: pushed, Commits: s.store.Gained([]*odb.Node{pushed}, []*odb.Node{tip}),
	}}
	v, err := s.landNew(ctx, l, bases, rewritten)
	if leftOut != nil && (err == nil || errors.Is(err, gitshelf.ErrConflict)) {
		v.Notes = append(v.Notes, fmt.Sprintf("warning: this push leaves out %.12s, which this demand landed before. "+
			"It was taken for another thread's, so main keeps it; if you meant to drop it, undo it with git revert", leftOut.ID))
	}
	return v, err
}

// leftOut returns the demand's last landed commit if pushed does not build on it.
func (s *decision) leftOut(ctx context.Context, pushed *odb.Node) (*odb.Node, error) {
	if s.demand == nil || s.demand.LastLanded.IsZero() {
		return nil, nil
	}
	last, err := s.store.Node(ctx, s.demand.LastLanded)
	if err != nil || pushed.Reaches(last) {
		return nil, err
	}
	return last, nil
}

// checkBehind refuses a push of a commit behind the demand's last, which may be meant to undo that.
// It cannot be so meant if another thread landed the last.
func (s *decision) checkBehind(tip, pushed, last *odb.Node) error {
	for landing := range landingsSince(tip, []*odb.Node{pushed}) {
		if landing.Parents[1].ID != last.ID {
			continue
		}
		if by, err := s.landedBy(landing); err != nil || !by.sameWriter {
			return err
		}
		break
	}
	return s.judge.RefuseRewind(pushed, last)
}

func (s *decision) landNew(ctx context.Context, l policy.Landing, bases []*odb.Node, rewritten *rewrite) (verdict, error) {
	pushed := l.Gained.Tip
	editedManifests, err := s.judge.CheckContent(ctx, l.Gained)
	if err != nil {
		return verdict{}, err
	}
	if err := s.judge.CheckAuthors(s.freshRange(policy.MainRef, pushed)); err != nil {
		return verdict{}, err
	}
	if err := s.judge.CheckLFS(ctx, l.Gained); err != nil {
		return verdict{}, err
	}
	plain, err := s.merge(ctx, l.OldTip, pushed, bases)
	if err != nil {
		return verdict{}, err
	}
	if err := s.checkOrgFolder(ctx, l, plain); err != nil {
		return verdict{}, err
	}
	review, err := s.beginReview(ctx, l, bases)
	if err != nil {
		return verdict{}, err
	}
	merged, err := review.hold(ctx, plain)
	if err != nil {
		return verdict{}, err
	}
	var corrected []string
	if rewritten != nil {
		if merged, corrected, err = s.mergeRewrite(ctx, *rewritten, review, merged); err != nil {
			return verdict{}, err
		}
		if err := s.checkOrgFolder(ctx, l, merged); err != nil {
			return verdict{}, err
		}
	}
	if len(merged.Conflicts) > 0 {
		return s.keepConflict(ctx, l, plain)
	}
	if s.judge.Importing {
		// The source knew nothing of the shelf's .gitattributes.
		if merged.Tree, err = s.moveRawToLFS(ctx, l.OldTip.Tree, merged.Tree); err != nil {
			return verdict{}, err
		}
	}
	if err := review.checkMerged(ctx, merged.Tree); err != nil {
		if _, refused := errors.AsType[*gitshelf.Error](err); refused && rewritten != nil {
			// That refusal's fix starts with a pull, which would undo the rewrite.
			err = s.refuseRewrite(*rewritten, corrected)
		}
		return verdict{}, err
	}
	v, err := s.accept(ctx, l, review, merged.Tree)
	if len(bases) > 0 {
		v.Base = bases[0].ID
	}
	if len(corrected) > 0 {
		v.Notes = append(v.Notes, rewriteNote(*rewritten, corrected))
	}
	if len(editedManifests) > 0 && rewritten == nil && !s.judge.Importing {
		v.Notes = append(v.Notes, fmt.Sprintf("note: the server generates %.300q, so your edit to it was overwritten. "+
			"To change a line there, change that document's title or first paragraph", editedManifests[0]))
	}
	return v, err
}

func (p *Push) merge(ctx context.Context, ours, theirs *odb.Node, bases []*odb.Node) (merge.Result, error) {
	merger := merge.Merger{Store: p.store, Quarantine: p.quarantine, WithoutGit: p.tentative, Generated: func(path string) bool {
		return p.judge.Project.Kind == gitshelf.KindShelf && manifest.IsManifest(path)
	}}
	if len(bases) == 0 {
		return merger.Union(ours, theirs, isUntouchedStarter)
	}
	result, err := merger.Merge(ctx, ours, theirs, bases)
	if err != nil {
		return result, err
	}
	by := "process"
	if result.ByGit {
		by = "git"
	}
	p.Merges.WithLabelValues(by).Inc()
	if p.judge.Project.Kind != gitshelf.KindShelf {
		return result, nil
	}
	return p.joinConflicts(result, ours, theirs)
}

// accept makes the landing commit and the verdict that records it.
func (s *decision) accept(ctx context.Context, l policy.Landing, review *review, merged odb.ID) (verdict, error) {
	pushed := l.Gained.Tip
	tree, largestManifest, err := s.withManifests(s.store, l.OldTip.Tree, merged)
	if err == nil {
		err = s.judge.CheckLanded(ctx, l.OldTip.Tree, tree, largestManifest)
	}
	if err != nil {
		return verdict{}, err
	}
	commit := serverCommit(s.draft, landingSubject(s.draft.Actor), tree, l.OldTip.ID, pushed.ID)
	if approved := s.purpose.approves; approved != nil {
		commit.Message += approvalTrailers(approved.Actor, s.draft.Actor)
	}
	landing, err := s.store.PutCommit(commit)
	if err != nil {
		return verdict{}, err
	}
	event, err := s.describe(l.Gained.Commits, l.OldTip.Tree, tree)
	if err != nil {
		return verdict{}, err
	}
	event.Pushed, event.Demand, event.Reverts = pushed.ID.String(), s.purpose.Demand, s.purpose.reverts()
	proposed, err := review.propose(ctx, landing, tree)
	if err != nil {
		return verdict{}, err
	}
	if proposed.item != "" {
		event.Proposal, event.Held = proposed.item, review.heldPaths()
	}
	settled, err := s.settleConflicts(ctx, l, tree, landing, proposed.item)
	if err != nil {
		return verdict{}, err
	}
	notes := slices.Concat(s.landingNotes(tree, event.Paths), settled.Notes, proposed.notes)
	return verdict{Result: Result{Notes: notes}, record: func() {
		s.recordPush(policy.MainRef, l.OldTip.ID, landing, event)
		// No checkout has a commit that the API made.
		if s.demand != nil && !s.judge.NoCheckout {
			s.demand.LastLanded = pushed.ID
		}
		s.recordLesson(landing, event)
		settled.record()
		proposed.record()
		if approved := s.purpose.approves; approved != nil {
			approved.Landing = landing.String()
			closeProposal(s.draft, *approved, gitshelf.DecisionApproved)
		}
	}}, nil
}

func (s *decision) recordLesson(landing odb.ID, push gitshelf.Event) {
	lessons := slices.DeleteFunc(slices.Clone(push.Paths), func(p gitshelf.PathChange) bool {
		return !strings.HasPrefix(p.Path, "memory/") || lesson.IsHidden(p.Path) || p.Change == gitshelf.ChangeDeleted
	})
	if len(lessons) == 0 || s.purpose.Revert {
		return
	}
	s.draft.Emit(gitshelf.Event{Type: gitshelf.EventLessonRecorded, Commit: landing.String(), Paths: lessons, Truncated: push.Truncated, Demand: push.Demand})
	if s.demand != nil {
		s.demand.LeftLesson = true
	}
}

// An event that would list more commits keeps the newest, and says so.
const (
	commitsPerEvent = 1000
	commitsPerWrite = 5000
)

// describeUpdate makes the event of an ordinary ref. Either commit may be nil.
func (s *decision) describeUpdate(before, after *odb.Node) (gitshelf.Event, error) {
	switch {
	case after == nil:
		return s.describe(nil, odb.ID{}, odb.ID{})
	case before != nil:
		return s.describe(odb.Exclusive([]*odb.Node{after}, []*odb.Node{before}), before.Tree, after.Tree)
	case s.commitBudget == 0 && s.pathBudget < 0 && s.fresh[after.ID]:
		event, err := s.describe(nil, odb.ID{}, odb.ID{})
		event.Truncated = true
		return event, err
	}
	// A new ref is compared with the commit where it leaves known history.
	from := after
	for from != nil && s.fresh[from.ID] {
		from = from.FirstParent()
	}
	var fromTree odb.ID
	if from != nil {
		fromTree = from.Tree
	}
	commits := after.Within(s.fresh, min(commitsPerEvent, s.commitBudget)+1)
	return s.describe(commits, fromTree, after.Tree)
}

func (s *decision) describe(commits []*odb.Node, fromTree, toTree odb.ID) (gitshelf.Event, error) {
	listed := commits[max(len(commits)-min(commitsPerEvent, s.commitBudget), 0):]
	s.commitBudget -= len(listed)
	event := gitshelf.Event{Type: gitshelf.EventPush, Options: s.request.Options, Commits: make([]gitshelf.Commit, len(listed))}
	for i, node := range listed {
		commit, err := s.store.Commit(node.ID)
		if err != nil {
			return event, err
		}
		event.Commits[i] = browse.Describe(commit)
		event.Commits[i].Flagged = s.judge.IsForeign(commit.Author.Email)
	}
	paths, whole, err := browse.ChangedPaths(s.store, fromTree, toTree, &s.pathBudget, func(path string) bool {
		return s.draft.Project.Kind != gitshelf.KindShelf || !manifest.IsManifest(path)
	})
	event.Paths, event.Truncated = paths, !whole || len(listed) < len(commits)
	return event, err
}
