package publish

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// move is what a push does to upstream's branch.
type move int

const (
	stay move = iota
	// behind is stay, where upstream has more.
	behind
	advance
	replace
)

func (p *push) decide(up upstream, tip string) (move, error) {
	if up.branch == tip {
		return stay, nil
	}
	if up.branch == "" {
		if empty, err := p.contains(up.base, tip); err != nil || empty {
			return stay, err
		}
	}
	if forward, err := p.contains(tip, up.branch); err != nil || forward {
		return advance, err
	}
	switch own, err := p.mayReplace(up.branch, tip); {
	case err != nil:
		return stay, err
	case own:
		return replace, cmp.Or(p.checkKept(up, tip), p.checkForced(up, tip))
	}
	if has, err := p.contains(up.branch, tip); err != nil || has {
		return behind, err
	}
	return stay, p.diverged(up, tip)
}

// known returns the tips of earlier pushes that this checkout has had. One
// that was attached from a stale cache has not had the last, and its agent
// cannot mean to discard it. The header can only narrow what the record allows.
func (p *push) known() map[string]bool {
	return p.record.pushedFrom(append([]string{p.header.Commit}, p.header.Earlier...))
}

// mayReplace reports whether tip drops from old only what this sandbox pushed.
func (p *push) mayReplace(old, tip string) (bool, error) {
	if !p.known()[old] {
		return false, nil
	}
	return p.contains(tip, p.record.Floors[old])
}

func (p *push) diverged(up upstream, tip string) error {
	lacking, err := p.git.Walk([]string{up.branch}, []string{tip}, "--topo-order")
	if err != nil {
		return err
	}
	own, err := p.supersededTip(up, tip)
	if err != nil {
		return err
	}
	commands := []string{p.fetchCommand(p.Branch)}
	if own != "" {
		// An earlier push may have other ids than the checkout's commits, or have
		// been amended since. Merged as it is, it would conflict with its own work.
		commands = append(commands, p.gitCommand("merge", "--no-edit", "--autostash", "-s", "ours", own))
		if lacking, err = p.git.Walk([]string{up.branch}, []string{tip, own}, "--topo-order"); err != nil {
			return err
		}
	}
	merge := []string{"merge", "--no-edit", "--autostash", "--ff"}
	if p.git(nil, nil, "merge-base", up.branch, tip) != nil {
		merge = append(merge, "--allow-unrelated-histories")
	}
	theirs := "refs/remotes/origin/" + p.Branch
	if p.movedFrom != "" {
		theirs = up.branch
	}
	commands = append(commands, p.gitCommand(append(merge, theirs)...))
	what := fmt.Sprintf("%s that the sandbox's lacks, ending at %.12s", counted(len(lacking), "commit"), up.branch)
	return refusal.New(gitshelf.ErrConflict, "%s of %s has %s, and a push may not overwrite that", p.Branch, p.remote.URL, what).
		Fix("merge upstream's branch, resolve any conflict, and push again:%s", p.onBranch(commands...))
}

// supersededTip finds the last push on upstream's branch that tip may stand in for, or "".
func (p *push) supersededTip(up upstream, tip string) (string, error) {
	history, err := p.git.Walk([]string{up.branch}, nil, "--topo-order", fmt.Sprint("--max-count=", maxCommits))
	if err != nil {
		return "", err
	}
	known := p.known()
	at := slices.IndexFunc(history, func(id string) bool { return known[id] })
	if at < 0 {
		return "", nil
	}
	if own, err := p.mayReplace(history[at], tip); err != nil || !own {
		return "", err
	}
	if dropped, err := p.dropped(up, history[at], tip); err != nil || len(dropped) > 0 {
		return "", err
	}
	return history[at], nil
}
