package policy

import (
	"fmt"
	"slices"

	"github.com/gitshelf/gitshelf/gitserver/internal/manifest"
	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
	"github.com/gitshelf/gitshelf/internal/shell"
)

// A token's paths bind on a shelf's other branches and its tags too, because
// someone with wider paths may check one out or land it. Such a ref also holds
// what main brought it, so it is not judged by its own diff. It is judged by
// what it would do to main, before and after the push.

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
}

// CheckRefPaths refuses a move that changes files which the caller may not write.
func (j Judge) CheckRefPaths(m RefMove) error {
	var forbidden offenders
	if err := j.findLandingChanges(m, &forbidden); err != nil {
		return err
	}
	if err := j.findCheckoutChanges(m, &forbidden); err != nil {
		return err
	}
	if len(forbidden) == 0 {
		return nil
	}
	return j.refuseRefPaths(m, forbidden)
}

// eachForbidden visits the files that differ between two trees and that the caller may not write.
func (j Judge) eachForbidden(from, to odb.ID, visit func(path string) error) error {
	return j.Store.Diff(from, to, func(change odb.Change) error {
		if change.IsFolder() || manifest.IsManifest(change.Path) || j.Caller.MayWrite(change.Path) {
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
	pushed := m.After.Commit.Tree
	return j.eachForbidden(from, pushed, func(path string) error {
		for _, trusted := range []odb.ID{landed, m.Before.Tree} {
			if same, err := j.sameFile(path, trusted, pushed); err != nil || same {
				return err
			}
		}
		forbidden.add(path)
		return nil
	})
}

// pathRepair sorts forbidden files by the commit from which they can be restored.
type pathRepair struct {
	// fromRef are those that the ref had changed before the push.
	fromRef, fromMain []string
	// needsMain says that restoring from the state of main that the pusher has would not do.
	needsMain bool
	// mixed says that both the ref and main changed a file, so that no commit has it right.
	mixed bool
}

func (j Judge) planRepair(m RefMove, forbidden []string) (pathRepair, error) {
	var repair pathRepair
	for _, path := range forbidden {
		asMain, err := j.sameFile(path, m.Before.Tree, m.Main.Tree)
		if err != nil {
			return pathRepair{}, err
		}
		if !asMain || slices.Contains(m.Before.Conflicts, path) {
			onlyByRef, err := j.sameFile(path, m.Before.Tree, m.Before.Commit.Tree)
			if err != nil {
				return pathRepair{}, err
			}
			mergesMain := m.Landing != nil && !m.Before.Commit.Reaches(m.Landing)
			repair.fromRef = append(repair.fromRef, path)
			repair.mixed = repair.mixed || mergesMain && !onlyByRef
			continue
		}
		repair.fromMain = append(repair.fromMain, path)
		if m.Landing != nil {
			unchanged, err := j.sameFile(path, m.Landing.Tree, m.After.Commit.Tree)
			if err != nil {
				return pathRepair{}, err
			}
			repair.needsMain = repair.needsMain || unchanged
		}
	}
	return repair, nil
}

func (j Judge) refuseRefPaths(m RefMove, forbidden []string) error {
	repair, err := j.planRepair(m, forbidden)
	if err != nil {
		return err
	}
	push := pushTo(m.Ref)
	if !m.Replaces.IsZero() {
		push += " " + shell.Quote("--force-with-lease="+m.Ref+":"+m.Replaces.String())
	}
	if repair.mixed {
		const advice = "leave that merge to someone who may write them, and push only your own commits"
		before := m.Before.Commit.ID
		own := fmt.Sprintf("%s ^%s ^%s", m.After.Commit.ID, before, m.Main.ID)
		return j.refusePaths(forbidden, advice, []string{
			"git fetch origin main",
			"git switch --detach " + before.String(),
			"git rev-list --reverse --no-merges " + own + " | xargs -r git cherry-pick --keep-redundant-commits",
			push,
		})
	}
	var commands []string
	source := m.Landing
	if repair.needsMain {
		source = m.Main
		commands = append(commands, "git fetch origin main", "git merge --no-edit "+m.Main.ID.String())
	}
	if len(repair.fromRef) > 0 {
		commands = append(commands, restoreFrom(m.Before.Commit, repair.fromRef))
	}
	if len(repair.fromMain) > 0 {
		commands = append(commands, restoreFrom(source, repair.fromMain))
	}
	commands = append(commands, "git commit --allow-empty -m 'Undo changes outside my paths'", push)
	return j.refusePaths(forbidden, "undo those changes", commands)
}

// restoreFrom removes the files when there is no commit to take them from.
func restoreFrom(source *odb.Node, paths []string) string {
	if source == nil {
		return "git rm -q -- " + pathspecs(paths)
	}
	return "git restore --source " + source.ID.String() + " --staged --worktree -- " + pathspecs(paths)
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
