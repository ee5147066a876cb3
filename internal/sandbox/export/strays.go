package export

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Stray is commits that the agent made somewhere else than on the run's branch.
type Stray struct {
	// Ref is the branch or tag that holds them, by its full name. Without one,
	// they are on the detached HEAD of the worktree Dir.
	Ref string `json:"ref,omitempty"`
	Dir string `json:"dir,omitempty"`
	Tip string `json:"tip"`
	// Commits are in the order in which they were made.
	Commits []string `json:"commits"`
	// Current is set when the branch's own folder has them checked out.
	Current bool `json:"current,omitempty"`
	// OtherBase is set when a merge of Tip would bring upstream's commits along.
	OtherBase bool `json:"otherBase,omitempty"`
}

// String describes the commits and their place.
func (s Stray) String() string {
	noun := "commits"
	if len(s.Commits) == 1 {
		noun = "commit"
	}
	return fmt.Sprintf("%d %s %s", len(s.Commits), noun, place{ref: s.Ref, dir: s.Dir})
}

// strays returns the agent's commits that the branch at tip lacks, each once.
func (c clone) strays(tip string, trees []worktree) (found []Stray, err error) {
	own, err := c.ownCommits(trees)
	if err != nil || len(own) == 0 {
		return nil, err
	}
	places, err := c.places(trees)
	if err != nil {
		return nil, err
	}
	current, hasCurrent := c.checkedOut(trees)
	if hasCurrent {
		places = slices.Insert(places, 0, current)
	}
	listed := map[string]bool{}
	for i, at := range places {
		if at.tip == tip || own.from(at.tip) == 0 {
			continue
		}
		// A commit that was cherry-picked onto the branch is not left behind.
		lacking, err := c.git.Lines(nil, "rev-list", "--cherry-pick", "--right-only", "--topo-order", "--reverse", tip+"..."+at.tip, "--")
		if err != nil {
			return nil, err
		}
		stray := Stray{Ref: at.ref, Dir: at.dir, Tip: at.tip, Current: hasCurrent && i == 0}
		for _, id := range lacking {
			parents, isOwn := own[id]
			stray.OtherBase = stray.OtherBase || !isOwn
			// Elsewhere, a merge is a pull or a trial and holds no work of its own.
			if isOwn && !listed[id] && (len(parents) < 2 || stray.Current) {
				listed[id] = true
				stray.Commits = append(stray.Commits, id)
			}
		}
		if len(stray.Commits) > 0 {
			found = append(found, stray)
		}
	}
	return found, nil
}

// checkedOut returns what the branch's own folder has at HEAD.
func (c clone) checkedOut(trees []worktree) (place, bool) {
	folder, err := os.Stat(c.spec.BranchDir(c.slot))
	for _, tree := range trees {
		if info, statErr := os.Stat(tree.dir); err == nil && statErr == nil && os.SameFile(folder, info) {
			return place{ref: tree.branch, dir: tree.dir, tip: tree.head}, true
		}
	}
	return place{}, false
}

// isRebasing reports whether the branch's folder is in the middle of a rebase.
func (c clone) isRebasing() bool {
	paths, _ := gitIn(c.ctx, c.spec.BranchDir(c.slot)).Text(nil, "rev-parse", "--path-format=absolute",
		"--git-path", "rebase-merge/head-name", "--git-path", "rebase-apply/head-name")
	return slices.ContainsFunc(strings.Split(paths, "\n"), func(path string) bool { return path != "" && !isAbsent(path) })
}
