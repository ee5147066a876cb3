package push

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/push/merge"
	"github.com/gitshelf/gitshelf/internal/push/policy"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Every way to write ends in a landing, so that is the one place where review happens. It compares
// main's old tip with the merged tree, and so does not care how the commits came to their result.
// What must wait is put back as the old tip has it, and proposal.go makes an item of it.

// review holds back the changes of one landing that need a person's yes.
type review struct {
	*decision
	landing policy.Landing
	// byDemand says that a demand's token lands it.
	byDemand bool
	// instructions is nil where nothing waits, as when the project's rules are open.
	instructions *instructions
	// from is the tree that the pusher's changes start from.
	from odb.ID
	// held are the changes that wait, by path.
	held map[string]odb.Change
	// history is nil until a change needs it: one that the pusher could make directly.
	history *history
}

func (s *decision) beginReview(ctx context.Context, l policy.Landing, bases []*odb.Node) (r *review, err error) {
	r = &review{decision: s, landing: l, byDemand: s.judge.Caller.IsDemand(), held: map[string]odb.Change{}}
	if len(bases) > 0 {
		r.from = bases[0].Tree
	}
	// An organisation's rules were reviewed in its own shelf.
	if s.draft.Project.Rules != gitshelf.RulesOpen && s.judge.Caller.Actor.Token != inheritor {
		r.instructions, err = s.instructionsOn(ctx, l.OldTip)
	}
	return r, err
}

// hold returns the merge without the changes that wait. A conflict in those is none any more, since
// the person who reviews them sees what they would replace.
func (r *review) hold(ctx context.Context, merged merge.Result) (merge.Result, error) {
	r.held = map[string]odb.Change{}
	if r.instructions == nil {
		return merged, nil
	}
	changes, err := r.changesOf(merged)
	if err != nil {
		return merged, err
	}
	// The landing is refused for a path that the pusher may not write.
	changes = slices.DeleteFunc(changes, func(change odb.Change) bool { return !r.judge.Caller.MayWrite(change.Path) })
	if err := r.choose(ctx, changes); err != nil || len(r.held) == 0 {
		return merged, err
	}
	var undo []odb.Edit
	for name, change := range r.held {
		undo = append(undo, editTo(name, change.Old))
	}
	return merged.Settle(r.store, undo)
}

// choose adds to held those of the changes that wait.
func (r *review) choose(ctx context.Context, changes []odb.Change) error {
	var others []odb.Change
	for _, change := range changes {
		waits, err := r.waits(ctx, change.Path)
		switch {
		case err != nil:
			return err
		case waits:
			r.held[change.Path] = change
		default:
			others = append(others, change)
		}
	}
	if len(r.held) == 0 {
		return nil
	}
	if err := r.holdMoved(others); err != nil {
		return err
	}
	r.holdOverlapping(others)
	return nil
}

// heldFrom returns the changes that would wait if a person resolved a conflict for its kept commit.
func (p *Push) heldFrom(ctx context.Context, d dispute) (map[string]odb.Change, error) {
	s := &decision{Push: p, draft: new(journal.Draft)}
	s.draft.Project.Project = p.judge.Project
	gained := policy.Range{Tip: d.kept, Commits: p.store.Gained([]*odb.Node{d.kept}, []*odb.Node{d.main})}
	r, err := s.beginReview(ctx, policy.Landing{OldTip: d.main, Gained: gained}, d.bases)
	if err != nil || r.instructions == nil {
		return nil, err
	}
	// A demand may look at its conflict, but it is never the one who resolves it.
	r.byDemand = false
	changes, err := r.changesOf(d.merged)
	if err == nil {
		err = r.choose(ctx, changes)
	}
	return r.held, err
}

// holdRewrite is hold for the merge that a rewrite means. Where the rewrite is certain, that merge is
// also the one to propose from.
func (r *review) holdRewrite(ctx context.Context, rewritten rewrite, meant merge.Result) (merge.Result, error) {
	if rewritten.proof == resemblance {
		aside := *r
		return aside.hold(ctx, meant)
	}
	if rewritten.replaced.Reaches(rewritten.bases[0]) {
		r.from = rewritten.replaced.Tree
	}
	return r.hold(ctx, meant)
}

// changesOf lists what a merge does to main's files. In a conflict, it takes the pusher's side.
func (r *review) changesOf(merged merge.Result) ([]odb.Change, error) {
	changes, err := r.instructions.diff(r.landing.OldTip.Tree, merged.Files())
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(change odb.Change) bool {
		_, conflicts := merged.Stages[change.Path]
		return conflicts
	})
	for _, name := range merged.Conflicts {
		change, stages := odb.Change{Path: name}, merged.Stages[name]
		if change.Old, err = r.fileAt(r.landing.OldTip.Tree, name); err != nil {
			return nil, err
		}
		if change.New, _, err = (versions{base: stages.Base, main: stages.Ours, kept: stages.Theirs}).overlay(r.store); err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func (r *review) waits(ctx context.Context, name string) (bool, error) {
	switch {
	case !r.instructions.has(name), slices.Contains(r.supplied, name):
		return false, nil
	case r.byDemand && !writesDirectly(r.judge.Caller.Paths, name):
		return true, nil
	}
	if r.history == nil {
		var err error
		if r.history, err = r.readHistory(ctx); err != nil {
			return false, err
		}
	}
	return r.history.needsReview(name), nil
}

// writesDirectly reports whether a token's paths name rules/, or name instructions that take in the file.
func writesDirectly(granted []string, name string) bool {
	return slices.ContainsFunc(granted, func(named string) bool {
		folder := strings.TrimSuffix(named, "/") + "/"
		return folder == rule.Folder || strings.HasPrefix(name+"/", folder) && rule.Instructs(strings.TrimSuffix(named, "/"))
	})
}

// holdMoved also holds each file whose text went into a held one, or that text would be nowhere on
// main.
func (r *review) holdMoved(others []odb.Change) error {
	// arrived has, for each passage, the size of the smallest addition that brings it.
	arrived, newNames := map[string]int{}, map[string]bool{}
	for name, change := range r.held {
		added, _, err := passagesChanged(r.store, change.Old, change.New)
		if err != nil {
			return err
		}
		for passage := range added {
			if size, known := arrived[passage]; !known || len(added) < size {
				arrived[passage] = len(added)
			}
		}
		if change.Added() {
			newNames[path.Base(name)] = true
		}
	}
	for _, change := range others {
		if change.Added() {
			continue
		}
		_, removed, err := passagesChanged(r.store, change.Old, change.New)
		if err != nil {
			return err
		}
		shared, smallest := 0, len(removed)
		for passage := range removed {
			if size, moved := arrived[passage]; moved {
				shared, smallest = shared+1, min(smallest, size)
			}
		}
		// A lesson is often reworded as it becomes a rule, and then only its name shows the move.
		if isMove(shared, smallest) || change.Deleted() && newNames[path.Base(change.Path)] {
			r.held[change.Path] = change
		}
	}
	return nil
}

// holdOverlapping also holds a file that takes the place of a held file's folder, and the reverse.
func (r *review) holdOverlapping(others []odb.Change) {
	folders := map[string]bool{}
	for name := range r.held {
		for _, folder := range foldersOf(name) {
			folders[folder] = true
		}
	}
	for _, change := range others {
		if folders[change.Path] {
			r.held[change.Path] = change
		}
	}
	isHeld := func(name string) bool {
		_, held := r.held[name]
		return held
	}
	for _, change := range others {
		if slices.ContainsFunc(foldersOf(change.Path), isHeld) {
			r.held[change.Path] = change
		}
	}
}

// checkMerged judges the tree that lands. It first judges that tree with the held changes, so that
// nobody is asked to approve what could not land.
func (r *review) checkMerged(ctx context.Context, merged odb.ID) error {
	if len(r.held) > 0 {
		var edits []odb.Edit
		for name, change := range r.held {
			edits = append(edits, editTo(name, change.New))
		}
		whole, err := r.overwrite(merged, edits)
		if err == nil {
			err = r.judge.CheckMerged(ctx, r.landing, whole)
		}
		if err != nil {
			return err
		}
	}
	return r.judge.CheckMerged(ctx, r.landing, merged)
}

// history says who wrote the commits that a landing gains. A demand's commit is still a demand's when
// someone else lands it, from a branch, a conflict or parked work.
type history struct {
	// proposer brought the last commit that needs review. It is zero if there is none.
	proposer gitshelf.Actor
	// proposed are the paths that such commits change, and direct those that others do.
	proposed, direct map[string]bool
}

// needsReview also holds for a change that no commit makes by itself: a merge may have carried it
// across a rename, or have taken an older version.
func (h *history) needsReview(name string) bool {
	return h.proposer.Demand != "" && (h.proposed[name] || !h.direct[name])
}

func (r *review) readHistory(ctx context.Context) (*history, error) {
	h := &history{proposed: map[string]bool{}, direct: map[string]bool{}}
	var stored []odb.ID
	for _, commit := range r.landing.Gained.Commits {
		if r.store.IsStored(commit.ID) {
			stored = append(stored, commit.ID)
		}
	}
	if len(stored) == 0 {
		return h, nil
	}
	origins, err := r.Journal.Origins(ctx, r.draft.Project.UID, stored)
	if err != nil {
		return nil, err
	}
	grants := map[string][]string{}
	for origin := range maps.Values(origins) {
		if _, known := grants[origin.Actor.Token]; !known && origin.Actor.Demand != "" {
			token, err := r.Journal.Token(ctx, origin.Actor.Token)
			if err != nil && !errors.Is(err, journal.ErrNotFound) {
				return nil, err
			}
			grants[origin.Actor.Token] = token.Paths
		}
	}
	var changesInstructions bool
	for _, commit := range r.landing.Gained.Commits {
		origin, known := origins[commit.ID]
		// The oldest commits of a very long push have no origin, so they vouch for nothing.
		by, vouches := origin.Actor, len(commit.Parents) < 2 && (known || !r.store.IsStored(commit.ID))
		isReviewed := func(name string) bool { return by.Demand != "" && !writesDirectly(grants[by.Token], name) }
		if isReviewed(rule.Folder) && !changesInstructions {
			h.proposer = by
		}
		err := r.store.Introduced(commit, func(change odb.Change) error {
			switch {
			case change.IsFolder() || !r.instructions.has(change.Path):
			case isReviewed(change.Path):
				h.proposed[change.Path], h.proposer, changesInstructions = true, by, true
			case vouches:
				h.direct[change.Path] = true
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return h, nil
}
