package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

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
