package publish

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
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
	if own, err := p.mayReplace(up.branch, tip); err != nil || own {
		return replace, err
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
	own, err := p.supersededTip(up.branch, tip)
	if err != nil {
		return err
	}
	commands := []string{p.gitCommand("fetch", "origin")}
	if p.header.OffBranch {
		commands = append(commands, p.gitCommand("switch", p.Branch))
	}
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
	commands = append(commands, p.gitCommand(append(merge, "refs/remotes/origin/"+p.Branch)...))
	what := fmt.Sprintf("%s that the sandbox's lacks, ending at %.12s", counted(len(lacking), "commit"), up.branch)
	return refusal.New(gitshelf.ErrConflict, "%s of %s has %s, and a push may not overwrite that", p.Branch, p.remote.URL, what).
		Fix("merge upstream's branch, resolve any conflict, and push again:%s", p.thenPush(commands...))
}

// supersededTip finds the last push under old that tip may stand in for, or "".
func (p *push) supersededTip(old, tip string) (string, error) {
	history, err := p.git.Walk([]string{old}, nil, "--topo-order", fmt.Sprint("--max-count=", maxCommits))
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
	return history[at], nil
}

// record is what a slot's pushes have meant to do. Whether one landed is
// learned from upstream each time.
type record struct {
	// Copies maps a sandbox's commit to each that was made to stand for it, oldest first.
	Copies map[string][]string `json:"copies"`
	// Floors has each tip that was pushed. Its value is the last tip before it that
	// someone else gave the branch, or "". Only commits above that may be replaced.
	Floors map[string]string `json:"floors"`
	// Uploaded lists LFS objects, which the sandbox need not send again.
	Uploaded []string `json:"uploaded,omitempty"`

	path string
}

func loadRecord(dir string) (*record, error) {
	r := &record{Copies: map[string][]string{}, Floors: map[string]string{}, path: filepath.Join(dir, recordFile)}
	text, err := os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, r); err != nil {
		return nil, refusal.New(gitshelf.ErrInternal, "the record of this slot's pushes is damaged: %v", err).
			Fix("remove it; the commits that are upstream then count as someone else's:\n  rm %s", shell.Quote(r.path))
	}
	return r, nil
}

func (r *record) save() error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return durable.WriteFile(r.path, text, 0o600)
}

func (r *record) addCopy(original, copied string) {
	if !slices.Contains(r.Copies[original], copied) {
		r.Copies[original] = append(r.Copies[original], copied)
	}
}

// intend records a push that moves the branch from old to tip.
func (r *record) intend(old, tip string) {
	floor, ours := r.Floors[old]
	if !ours {
		floor = old
	}
	r.Floors[tip] = floor
}

// pushedFrom returns the pushed tips that are, or stand for, one of a checkout's commits.
func (r *record) pushedFrom(commits []string) map[string]bool {
	tips := map[string]bool{}
	for _, commit := range commits {
		for _, id := range append([]string{commit}, r.Copies[commit]...) {
			if _, pushed := r.Floors[id]; pushed {
				tips[id] = true
			}
		}
	}
	return tips
}
