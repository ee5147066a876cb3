package policy

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

// A token's paths bind on a shelf's other branches and its tags too, because
// someone with wider paths may check one out or land it. Such a ref also holds
// what main brought it, so it is not judged by its own diff. It is judged by
// what it would do to main, before and after the push. Its commits are also
// judged one by one, since a rebase replays them and a new branch can start from any.

// Outlook is what landing a commit would make of main.
type Outlook struct {
	// Commit is nil for main as it is.
	Commit *odb.Node
	// Tree is the merge with main. It has markers in the files of Conflicts.
	Tree      odb.ID
	Conflicts []string
}

// RefMove is a push to a branch other than a shelf's main, or to a tag.
type RefMove struct {
	Ref string
	// Replaces is the ref's old value if the push is a forced one.
	Replaces odb.ID
	Main     *odb.Node
	// Before is what the push builds on, which was judged when it arrived.
	Before, After Outlook
	// Landing is the newest state of main that the pushed commit has taken in, or nil.
	Landing *odb.Node
	// Gained are the pushed commit and its ancestors that neither main nor Before has.
	Gained []*odb.Node
	// Merges are the merges in Gained, other than the pushed commit.
	Merges []Merge
}

// Merge is a merge commit, with what it and each of its parents would land.
type Merge struct {
	Result  Outlook
	Parents []Outlook
	// Landing is the newest state of main that the merge has taken in, or nil.
	Landing *odb.Node
}

// CheckRefPaths refuses a move that changes files which the caller may not write.
func (j Judge) CheckRefPaths(m RefMove) error {
	var forbidden offenders
	if err := j.findTipChanges(m, &forbidden); err != nil {
		return err
	}
	if err := j.findReplayedChanges(m, &forbidden); err != nil {
		return err
	}
	for _, merge := range m.Merges {
		if err := j.findMergeChanges(merge, &forbidden); err != nil {
			return err
		}
	}
	if len(forbidden) == 0 {
		return nil
	}
	return j.refuseRefPaths(m, forbidden)
}

func (j Judge) findTipChanges(m RefMove, forbidden *offenders) error {
	if err := j.findLandingChanges(m, forbidden); err != nil {
		return err
	}
	return j.findCheckoutChanges(m, forbidden)
}

// eachForbidden visits the files that differ between two trees and that the caller may not write.
func (j Judge) eachForbidden(from, to odb.ID, visit func(path string) error) error {
	return j.Store.Diff(from, to, func(change odb.Change) error {
		if change.IsFolder() || j.Caller.MayWrite(change.Path) {
			return nil
		}
		return visit(change.Path)
	})
}

// sameFile reports whether two trees have the same entry at a path, or both have none.
func (j Judge) sameFile(path string, one, other odb.ID) (bool, error) {
	first, err := j.Store.Find(one, path)
	if err != nil {
		return false, err
	}
	second, err := j.Store.Find(other, path)
	if err != nil {
		return false, err
	}
	return first == second, nil
}

// findLandingChanges finds the files that would land otherwise than before the push.
func (j Judge) findLandingChanges(m RefMove, forbidden *offenders) error {
	check := func(path string) error {
		// A landing writes its own manifests.
		if manifest.IsManifest(path) {
			return nil
		}
		if slices.Contains(m.Before.Conflicts, path) && slices.Contains(m.After.Conflicts, path) {
			// The markers name the commit, so they differ even when the file does not.
			untouched, err := j.sameFile(path, m.Before.Commit.Tree, m.After.Commit.Tree)
			if err != nil || untouched {
				return err
			}
		}
		forbidden.add(path)
		return nil
	}
	// A conflict between a change and a deletion may leave no mark in the tree.
	for _, path := range slices.Concat(m.Before.Conflicts, m.After.Conflicts) {
		if j.Caller.MayWrite(path) {
			continue
		}
		if err := check(path); err != nil {
			return err
		}
	}
	return j.eachForbidden(m.Before.Tree, m.After.Tree, check)
}

// findCheckoutChanges finds the files that a checkout would get, though neither
// main nor the ref had them. They would not land if they come from a commit in
// main's history that a later commit of the same push undid.
func (j Judge) findCheckoutChanges(m RefMove, forbidden *offenders) error {
	var landed odb.ID
	if m.Landing != nil {
		landed = m.Landing.Tree
	}
	from := landed
	if m.Before.Commit != nil {
		from = m.Before.Commit.Tree
	}
	pushed, landings := m.After.Commit.Tree, sync.OnceValue(m.landingTrees)
	return j.eachForbidden(from, pushed, func(path string) error {
		trusted := []odb.ID{landed, m.Before.Tree}
		if manifest.IsManifest(path) {
			trusted = landings()
		}
		known, err := j.sameInAny(path, pushed, trusted)
		if !known {
			forbidden.add(path)
		}
		return err
	})
}

// landingTrees returns every state of main that the pushed commit has taken in. A
// merge may keep either side's manifest, so that of an older landing is no forgery.
func (m RefMove) landingTrees() []odb.ID {
	var trees []odb.ID
	for landing := m.Landing; landing != nil; landing = landing.FirstParent() {
		trees = append(trees, landing.Tree)
	}
	return trees
}

// sameInAny reports whether one of others has at a path what tree has there.
func (j Judge) sameInAny(path string, tree odb.ID, others []odb.ID) (bool, error) {
	for _, other := range others {
		if same, err := j.sameFile(path, tree, other); err != nil || same {
			return same, err
		}
	}
	return false, nil
}

// findReplayedChanges finds the files that single commits change. A rebase drops
// merges and replays the rest, so it brings back a change that a merge had hidden.
func (j Judge) findReplayedChanges(m RefMove, forbidden *offenders) error {
	rebased, landings := m.rebasedTrees(), sync.OnceValue(m.landingTrees)
	for _, commit := range m.Gained {
		if isMerge(commit) {
			continue
		}
		var parent odb.ID
		if first := commit.FirstParent(); first != nil {
			parent = first.Tree
		}
		err := j.eachForbidden(parent, commit.Tree, func(path string) error {
			copied, err := j.sameInAny(path, commit.Tree, rebased)
			if err == nil && !copied && manifest.IsManifest(path) {
				copied, err = j.sameInAny(path, commit.Tree, landings())
			}
			if !copied {
				forbidden.add(path)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func isMerge(commit *odb.Node) bool { return len(commit.Parents) > 1 }

// rebasedTrees returns the trees whose files a rebase of the ref may repeat, since
// it copies the commits that others made there. It is empty for any other push.
func (m RefMove) rebasedTrees() []odb.ID {
	old := m.Before.Commit
	if old == nil || m.After.Commit.Reaches(old) || slices.ContainsFunc(m.Gained, isMerge) {
		return nil
	}
	trees := []odb.ID{m.Before.Tree}
	for _, commit := range odb.Exclusive([]*odb.Node{old}, []*odb.Node{m.Main}) {
		trees = append(trees, commit.Tree)
	}
	return trees
}

// findMergeChanges passes a merge that could have been pushed on top of one of its parents.
func (j Judge) findMergeChanges(merge Merge, forbidden *offenders) error {
	var fewest offenders
	for _, parent := range merge.Parents {
		var found offenders
		err := j.findTipChanges(RefMove{Before: parent, After: merge.Result, Landing: merge.Landing}, &found)
		if err != nil || len(found) == 0 {
			return err
		}
		if fewest == nil || len(found) < len(fewest) {
			fewest = found
		}
	}
	for _, path := range fewest {
		forbidden.add(path)
	}
	return nil
}

// CheckTaggedTree judges a tag of a tree, which has no history to compare by.
func (j Judge) CheckTaggedTree(main *odb.Node, tree odb.ID) error {
	var forbidden offenders
	err := j.eachForbidden(main.Tree, tree, func(path string) error {
		forbidden.add(path)
		return nil
	})
	if err != nil || len(forbidden) == 0 {
		return err
	}
	return j.refusePaths(forbidden, "tag a commit instead of a tree", nil)
}

// refuseRefPaths gives commands that rewrite the commits. A further commit that
// undid the changes would leave them in the history, for a rebase to replay.
func (j Judge) refuseRefPaths(m RefMove, forbidden []string) error {
	push := pushTo(m.Ref)
	if !m.Replaces.IsZero() {
		push += " " + shell.Quote("--force-with-lease="+m.Ref+":"+m.Replaces.String())
	}
	before, pushed := m.Before.Commit, m.After.Commit
	mergesMain := before != nil && m.Landing != nil && !before.Reaches(m.Landing)
	if mergesMain && slices.ContainsFunc(m.Before.Conflicts, func(path string) bool { return !j.Caller.MayWrite(path) }) {
		const advice = "leave that merge to someone who may write them, and push only your own commits"
		own := fmt.Sprintf("%s ^%s ^%s", pushed.ID, before.ID, m.Main.ID)
		return j.refusePaths(forbidden, advice, []string{
			"git fetch origin main",
			"git reset --keep " + before.ID.String(),
			"git rev-list --reverse --no-merges " + own + " | xargs -r git cherry-pick --keep-redundant-commits",
			push,
		})
	}
	needsMain, err := j.isCarriedByMain(m, forbidden)
	if err != nil {
		return err
	}
	var unwind []string
	switch base := cmp.Or(before, m.Landing); {
	case base == nil:
		unwind = []string{"git checkout -q --orphan redo-" + short(pushed.ID)}
	case needsMain:
		unwind = append([]string{"git fetch origin main"}, squashOntoMerge(pushed, base, m.Main)...)
	case mergesMain:
		unwind = squashOntoMerge(pushed, base, m.Landing)
	default:
		unwind = []string{"git reset --soft " + base.ID.String()}
	}
	commit := "git commit --allow-empty --reset-author -C " + pushed.ID.String()
	return j.refusePaths(forbidden, "redo your commits as one without those changes, which stay on disk",
		append(unwind, leaveOut(forbidden), commit, push))
}

// squashOntoMerge stages the pushed work on a new merge of base and a landing. The
// work stays out of the merge commit itself, which a later rebase would drop.
func squashOntoMerge(pushed, base, landing *odb.Node) []string {
	return []string{
		"git reset --keep " + base.ID.String(),
		"git merge --ff --no-edit -X ours " + landing.ID.String(),
		"git merge --ff --squash -X theirs " + pushed.ID.String(),
	}
}

// isCarriedByMain reports whether a forbidden file changes only once main is
// merged, as when main has moved a file that the push edits.
func (j Judge) isCarriedByMain(m RefMove, forbidden []string) (bool, error) {
	if m.Landing == nil || m.Landing.ID == m.Main.ID {
		return false, nil
	}
	base := cmp.Or(m.Before.Commit, m.Landing)
	for _, path := range forbidden {
		landsAlike, err := j.sameFile(path, m.Before.Tree, m.After.Tree)
		if err != nil {
			return false, err
		}
		if landsAlike || manifest.IsManifest(path) {
			continue
		}
		if untouched, err := j.sameFile(path, base.Tree, m.After.Commit.Tree); err != nil || untouched {
			return untouched, err
		}
	}
	return false, nil
}
