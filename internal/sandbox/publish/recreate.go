package publish

import (
	"cmp"
	"maps"
	"slices"
)

// copies maps a sandbox's commits to those that stand for them.
type copies map[string]string

// of returns a commit's copy. One that upstream has stands for itself.
func (c copies) of(id string) string { return cmp.Or(c[id], id) }

// publishable is the commit to publish.
type publishable struct {
	tip string
	// published are the copies that earlier pushes made for it.
	published copies
}

// recreate signs or squashes as the job says. A commit that upstream has, or once
// had, is never made again: it may be someone else's.
func (p *push) recreate(up upstream) (publishable, error) {
	if p.sign == nil && !p.Squash {
		return publishable{tip: p.header.Commit}, nil
	}
	theirs := slices.Concat(up.tips, up.former)
	commits, err := p.readCommits(p.header.Commit, theirs)
	if err != nil {
		return publishable{}, err
	}
	published, err := p.publishedCopies(commits, theirs)
	if err != nil {
		return publishable{}, err
	}
	tip, err := p.copyRest(commits, maps.Clone(published), up)
	return publishable{tip: tip, published: published}, err
}

// copyRest makes the copies that are not among made yet, and returns that of the branch's tip.
func (p *push) copyRest(commits []commit, made copies, up upstream) (_ string, err error) {
	tip := p.header.Commit
	if len(commits) == 0 || made[tip] != "" {
		return made.of(tip), nil
	}
	if p.Squash {
		squashed, err := p.squash(commits, made, up)
		if err == nil {
			p.record.addCopy(tip, squashed)
		}
		return squashed, err
	}
	for _, c := range commits {
		if made[c.id] != "" {
			continue
		}
		if made[c.id], err = p.signCopy(c, made); err != nil {
			return "", err
		}
		p.record.addCopy(c.id, made[c.id])
	}
	return made[tip], nil
}

// publishedCopies returns the copies of commits that are in the history of theirs.
func (p *push) publishedCopies(commits []commit, theirs []string) (copies, error) {
	var recorded []string
	for _, c := range commits {
		recorded = append(recorded, p.record.Copies[c.id]...)
	}
	held, err := p.git.Commits(recorded...)
	if err != nil {
		return nil, err
	}
	dropped, err := p.git.Walk(held, theirs)
	if err != nil {
		return nil, err
	}
	isPresent, isDropped := setOf(held), setOf(dropped)
	published := copies{}
	for _, c := range commits {
		for _, id := range p.record.Copies[c.id] {
			if isPresent[id] && !isDropped[id] {
				published[c.id] = id
			}
		}
	}
	return published, nil
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// signCopy makes c again on the copies of its parents. A merge of a commit with
// its own copy joins nothing upstream, so there it loses that parent, or vanishes.
func (p *push) signCopy(c commit, made copies) (string, error) {
	original := c.parents
	c.parents = nil
	for i, parent := range original {
		parent = made.of(parent)
		if i > 0 {
			joined, err := p.contains(c.parents[0], parent)
			if err != nil {
				return "", err
			}
			if joined || slices.Contains(c.parents, parent) {
				continue
			}
		}
		c.parents = append(c.parents, parent)
	}
	if len(c.parents) < len(original) {
		return p.storeUnlessEmpty(c)
	}
	return p.store(c)
}

// storeUnlessEmpty returns c's only parent if c changes nothing.
func (p *push) storeUnlessEmpty(c commit) (string, error) {
	if len(c.parents) == 1 {
		if tree, err := p.git.Text(nil, "rev-parse", c.parents[0]+"^{tree}"); err != nil || tree == c.tree {
			return c.parents[0], err
		}
	}
	return p.store(c)
}
