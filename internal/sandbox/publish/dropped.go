package publish

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
)

// rewrite is the move of the branch from a published commit to one that lacks it.
type rewrite struct{ before, after string }

// rewriteOf prefers the sandbox's own commits to the copies that upstream has,
// since a squashed one does not show that a part of it was dropped.
func (p *push) rewriteOf(old, tip string) rewrite {
	if slices.Contains(p.record.Copies[p.header.Published], old) {
		return rewrite{p.header.Published, p.header.Commit}
	}
	return rewrite{old, tip}
}

// checkKept refuses to replace old with tip if published work would vanish.
func (p *push) checkKept(up upstream, tip string) error {
	dropped, err := p.dropped(up, up.branch, tip)
	if err != nil || len(dropped) == 0 {
		return err
	}
	var names []string
	for _, c := range dropped {
		name := c.id[:12]
		// The message of a commit that was squashed may never have been published.
		if !secretscan.Holds([]byte(c.subject())) {
			name += fmt.Sprintf(" %.72q", c.subject())
		}
		names = append(names, name)
	}
	return refusal.New(gitshelf.ErrConflict, "the push would drop the work of %s from %s of %s: %s",
		counted(len(dropped), "published commit"), p.Branch, p.remote.URL, listed(names)).Fix("%s", p.forceOrMerge(up, tip))
}

// checkForced holds the agent's push to git's rule, that only a forced one replaces anything.
// It names its commit before it gets the lock, so a later one may have been published meanwhile.
func (p *push) checkForced(up upstream, tip string) error {
	if p.Asked == nil || p.Force {
		return nil
	}
	return refusal.New(gitshelf.ErrConflict, "the push is no fast-forward: it would replace commits that this sandbox published to %s of %s",
		p.Branch, p.remote.URL).Fix("%s", p.forceOrMerge(up, tip))
}

func (p *push) forceOrMerge(up upstream, tip string) string {
	merge := p.gitCommand("merge", "--no-edit", "--autostash", "--ff", p.rewriteOf(up.branch, tip).before)
	return fmt.Sprintf("if you mean that, run: %s --force\notherwise take the work back, resolve any conflict, and push again:%s",
		p.pushCommand(), p.onBranch(p.fetchCommand(p.Branch), merge))
}

// dropped returns the commits of an earlier push, at old, that tip does not carry
// on. A commit is carried on if it was amended, if a new one has its author line
// as after a rebase, or if most of its changes are still there as after a squash.
// This guards against accidents: an agent that means to can amend anything away.
func (p *push) dropped(up upstream, old, tip string) ([]commit, error) {
	if p.Force || p.record.pushedFrom(p.header.Amended)[old] {
		return nil, nil
	}
	r := p.rewriteOf(old, tip)
	// What the base has taken is not lost, unless the base is the very branch that is rewritten.
	base := up.base
	if up.baseBranch == p.Branch {
		base = ""
	}
	gone, err := p.plainCommits(r.before, r.after, base)
	if err != nil {
		return nil, err
	}
	if truncated, err := p.contains(r.before, r.after); err != nil || truncated {
		return gone, err
	}
	added, err := p.plainCommits(r.after, r.before, base)
	if err != nil {
		return nil, err
	}
	gone, added = unpaired(gone, added, func(a, b commit) bool { return a.subject() == b.subject() })
	if len(gone) == 0 {
		return nil, nil
	}
	patches, err := p.patchesOf(slices.Concat(gone, added))
	if err != nil {
		return nil, err
	}
	gone, _ = unpaired(gone, added, func(a, b commit) bool { return patches[a.id].sharesFile(patches[b.id]) })
	return p.withoutSurvivors(gone, patches, r)
}

// plainCommits reads those that tip has and the others lack, but for merges. An other may be "".
func (p *push) plainCommits(tip string, others ...string) ([]commit, error) {
	commits, err := p.readCommits(tip, present(others...))
	return slices.DeleteFunc(commits, func(c commit) bool { return len(c.parents) > 1 }), err
}

func present(ids ...string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" })
}

// unpaired pairs commits that have one author line and are alike, and returns the
// rest. The line alone is not enough, as an agent makes many commits in a second.
func unpaired(gone, added []commit, alike func(a, b commit) bool) (goneRest, addedRest []commit) {
	addedRest = slices.Clone(added)
	for _, c := range gone {
		if at := slices.IndexFunc(addedRest, func(other commit) bool { return other.author == c.author && alike(c, other) }); at >= 0 {
			addedRest = slices.Delete(addedRest, at, at+1)
		} else {
			goneRest = append(goneRest, c)
		}
	}
	return goneRest, addedRest
}

// withoutSurvivors leaves out each commit most of whose changes the rewrite keeps.
// Changes that the published branch had itself undone do not count.
func (p *push) withoutSurvivors(gone []commit, patches map[string]patch, r rewrite) ([]commit, error) {
	wanted := map[change]bool{}
	for _, c := range gone {
		for _, one := range patches[c.id].changes {
			wanted[one] = true
		}
	}
	fork, err := p.forkPoint(r.before, r.after)
	if err != nil {
		return nil, err
	}
	published, publishedErr := p.changesAmong(wanted, fork, r.before)
	kept, keptErr := p.changesAmong(published, fork, r.after)
	return slices.DeleteFunc(gone, func(c commit) bool {
		all := patches[c.id].countIn(published)
		return all == 0 || 2*patches[c.id].countIn(kept) > all
	}), cmp.Or(publishedErr, keptErr)
}

func (c commit) subject() string {
	subject, _, _ := strings.Cut(strings.TrimLeft(c.message, "\n"), "\n")
	return subject
}
