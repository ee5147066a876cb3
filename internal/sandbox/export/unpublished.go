package export

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/git/gitquery"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// Kind is a way in which work is unpublished.
type Kind string

// The kinds of Work.
const (
	Commits Kind = "commits"
	Stashes Kind = "stashes"
	Files   Kind = "files"
	// Submodule is commits that were made in one, and that its remote lacks.
	Submodule Kind = "submodule"
)

// Work is something that only the sandbox has.
type Work struct {
	Slot  string `json:"slot"`
	Kind  Kind   `json:"kind"`
	Count int    `json:"count"`
	// Ref is the branch or tag that holds commits, by its full name.
	Ref string `json:"ref,omitempty"`
	// Dir is the worktree that holds files or commits on a detached HEAD, or the submodule.
	Dir string `json:"dir,omitempty"`
}

// String describes the work in one line.
func (w Work) String() string {
	counted := func(one, many string) string {
		if w.Count != 1 {
			one = many
		}
		return fmt.Sprintf("slot %s: %d %s", w.Slot, w.Count, one)
	}
	switch w.Kind {
	case Stashes:
		return counted("stash", "stashes")
	case Files:
		return fmt.Sprintf("%s in %q", counted("uncommitted file", "uncommitted files"), w.Dir)
	case Submodule:
		return fmt.Sprintf("%s in the submodule %q, which no push takes along", counted("commit", "commits"), w.Dir)
	}
	return fmt.Sprint(counted("unpublished commit", "unpublished commits"), " ", place{ref: w.Ref, dir: w.Dir})
}

// place is a branch or tag by its full name, or else the detached HEAD of a worktree.
type place struct{ ref, dir, tip string }

func (p place) String() string {
	switch tag, isTag := strings.CutPrefix(p.ref, "refs/tags/"); {
	case p.ref == "":
		return fmt.Sprintf("on the detached HEAD of %q", p.dir)
	case isTag:
		return fmt.Sprintf("under the tag %q", tag)
	}
	return fmt.Sprintf("on the branch %q", strings.TrimPrefix(p.ref, "refs/heads/"))
}

// Unpublished lists what would be lost with the slots' folders.
func Unpublished(ctx context.Context, spec sandbox.Spec) ([]Work, error) {
	var all []Work
	for _, slot := range spec.Slots {
		found, err := UnpublishedIn(ctx, spec, slot)
		if err != nil {
			return nil, fmt.Errorf("look for unpublished work in slot %s: %w", slot.Name, err)
		}
		all = append(all, found...)
	}
	return all, nil
}

// UnpublishedIn is Unpublished for one slot.
func UnpublishedIn(ctx context.Context, spec sandbox.Spec, slot sandbox.Slot) (all []Work, _ error) {
	if isAbsent(spec.CloneDir(slot)) && isAbsent(spec.BranchDir(slot)) {
		return nil, nil
	}
	found, err := open(ctx, spec, slot).unpublished()
	for _, work := range found {
		work.Slot = slot.Name
		if work.Count > 0 {
			all = append(all, work)
		}
	}
	return all, err
}

func (c clone) unpublished() ([]Work, error) {
	trees, err := c.worktrees()
	if err != nil {
		return nil, err
	}
	found, err := c.unpublishedCommits(trees)
	if err != nil {
		return nil, err
	}
	stashes, err := c.git.Lines(nil, "stash", "list", "--format=%H")
	if err != nil {
		return nil, err
	}
	found = append(found, Work{Kind: Stashes, Count: len(stashes)})
	for _, tree := range trees {
		count, err := uncommitted(c.ctx, tree.dir)
		if err != nil {
			return nil, err
		}
		inside, err := inSubmodules(c.ctx, tree.dir)
		if err != nil {
			return nil, err
		}
		found = append(append(found, Work{Kind: Files, Count: count, Dir: tree.dir}), inside...)
	}
	return found, nil
}

func (c clone) unpublishedCommits(trees []worktree) (found []Work, err error) {
	own, err := c.ownCommits(trees)
	if err != nil || len(own) == 0 {
		return nil, err
	}
	places, err := c.places(trees)
	for _, at := range places {
		found = append(found, Work{Kind: Commits, Count: own.from(at.tip), Ref: at.ref, Dir: at.dir})
	}
	return found, err
}

func (c clone) places(trees []worktree) (places []place, err error) {
	refs, err := c.git.Lines(nil, "for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/heads", "refs/tags")
	for _, line := range refs {
		fields := strings.Fields(line)
		places = append(places, place{ref: fields[0], tip: fields[len(fields)-1]})
	}
	for _, tree := range trees {
		if tree.branch == "" {
			places = append(places, place{dir: tree.dir, tip: tree.head})
		}
	}
	return places, err
}

// graph maps commits to their parents.
type graph map[string][]string

// from counts the graph's commits that tip reaches.
func (g graph) from(tip string) int {
	seen := map[string]bool{}
	for next := []string{tip}; len(next) > 0; next = next[1:] {
		if parents, ok := g[next[0]]; ok && !seen[next[0]] {
			seen[next[0]] = true
			next = append(next, parents...)
		}
	}
	return len(seen)
}

// ownCommits returns those that were neither published nor borrowed. It asks
// the cache and not refs/remotes, which a push to any other folder can move.
func (c clone) ownCommits(trees []worktree) (graph, error) {
	var heads []string
	for _, tree := range trees {
		heads = append(heads, tree.head)
	}
	heads, err := c.git.Commits(heads...)
	if err != nil {
		return nil, err
	}
	published, err := c.git.Commits(publishedRef)
	if err != nil {
		return nil, err
	}
	lines, err := c.git.Lines(append(heads, gitquery.Not(published...)...),
		"rev-list", "--parents", "--stdin", "--branches", "--tags", "--not", "--alternate-refs", "--glob="+copiedRefs)
	if err != nil || len(lines) == 0 {
		return nil, err
	}
	own, ids := graph{}, []string(nil)
	for _, line := range lines {
		fields := strings.Fields(line)
		own[fields[0]], ids = fields[1:], append(ids, fields[0])
	}
	borrowed, err := c.borrowed(ids)
	for _, id := range borrowed {
		delete(own, id)
	}
	return own, err
}

// borrowed returns the commits that the cache holds. It keeps those that
// upstream has since dropped, and they are not the agent's work either.
func (c clone) borrowed(ids []string) ([]string, error) {
	objects := filepath.Join(c.slot.Cache, "objects")
	if isAbsent(objects) {
		return nil, nil
	}
	return gitIn(c.ctx, c.spec.CloneDir(c.slot), "GIT_OBJECT_DIRECTORY="+objects).Commits(ids...)
}
