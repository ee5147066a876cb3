package publish

import (
	"maps"
	"slices"
	"strings"
)

// squash makes one commit of all that no earlier push has covered. The last of
// commits is the tip.
func (p *push) squash(commits []commit, made copies, up upstream) (string, error) {
	parents, err := p.squashParents(commits, made, up)
	if err != nil {
		return "", err
	}
	tip := commits[len(commits)-1]
	fresh := uncovered(commits, made)
	if plain := slices.DeleteFunc(slices.Clone(fresh), func(c commit) bool { return len(c.parents) > 1 }); len(plain) > 0 {
		fresh = plain
	}
	squashed := fresh[0]
	squashed.tree, squashed.parents = tip.tree, parents
	if message := strings.TrimSpace(p.Message); message != "" {
		squashed.message, squashed.extra = message+"\n", nil
	} else if len(fresh) > 1 {
		squashed.message = joinMessages(fresh)
	}
	return p.storeUnlessEmpty(squashed)
}

// uncovered leaves out the commits that have a copy, and their ancestors.
func uncovered(commits []commit, made copies) (fresh []commit) {
	covered := map[string]bool{}
	for _, c := range slices.Backward(commits) {
		if made[c.id] == "" && !covered[c.id] {
			fresh = append(fresh, c)
			continue
		}
		for _, parent := range c.parents {
			covered[parent] = true
		}
	}
	slices.Reverse(fresh)
	return fresh
}

// squashParents returns the newest of upstream's commits that the branch builds
// on. There are two when it merged its base after an earlier push; with one, a
// pull request would show the base's changes as the branch's own.
func (p *push) squashParents(commits []commit, made copies, up upstream) ([]string, error) {
	under := setOf(slices.Collect(maps.Values(made)))
	for _, c := range commits {
		maps.Copy(under, setOf(c.parents))
	}
	for _, c := range commits {
		delete(under, c.id)
	}
	if len(under) == 0 {
		return nil, nil
	}
	newest, err := p.git.Lines(nil, append([]string{"merge-base", "--independent"}, slices.Sorted(maps.Keys(under))...)...)
	if err != nil {
		return nil, err
	}
	var onBranch, others []string
	for _, id := range newest {
		switch on, err := p.contains(up.branch, id); {
		case err != nil:
			return nil, err
		case on:
			onBranch = append(onBranch, id)
		default:
			others = append(others, id)
		}
	}
	return append(onBranch, others...), nil
}

func joinMessages(commits []commit) string {
	var messages []string
	for _, c := range commits {
		if message := strings.Trim(c.message, "\n"); message != "" {
			messages = append(messages, message)
		}
	}
	return strings.Join(messages, "\n\n") + "\n"
}
