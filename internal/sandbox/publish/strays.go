package publish

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

// maxNamed is how many of anything a refusal lists.
const maxNamed = 10

func listed(items []string) string {
	if len(items) > maxNamed {
		return strings.Join(items[:maxNamed], "; ") + "; and more"
	}
	return strings.Join(items, "; ")
}

// checkOnBranch refuses a push while the agent's latest commits are not on the
// branch. Upstream would get an older state than the one in the branch's folder.
// The agent's own push names what it means.
func (p *push) checkOnBranch() error {
	if p.Asked != nil {
		return nil
	}
	if p.header.Rebasing {
		return refusal.New(gitshelf.ErrConflict, "slot %s is in the middle of a rebase, so %s does not have its result yet", p.Slot, p.Branch).
			Fix("give it up with git rebase --abort, or resolve any conflict and finish it:%s",
				p.thenPush(p.gitCommand("-c", "core.editor=true", "rebase", "--continue")))
	}
	if at := slices.IndexFunc(p.header.Strays, func(s export.Stray) bool { return s.Current }); at >= 0 {
		return p.refuseStrays(p.header.Strays[at : at+1])
	}
	return nil
}

// checkNothingNew refuses to say that nothing is new while there are new commits
// elsewhere. Those that the last push named as left out are not new, so that a
// push can be repeated.
func (p *push) checkNothingNew() error {
	fresh := slices.DeleteFunc(slices.Clone(p.header.Strays), func(s export.Stray) bool { return slices.Contains(p.record.LeftOut, s.Tip) })
	if len(fresh) == 0 || p.Asked != nil {
		return nil
	}
	return p.refuseStrays(fresh)
}

func (p *push) refuseStrays(strays []export.Stray) error {
	var places, commands []string
	for i, stray := range strays {
		places = append(places, stray.String())
		switch {
		case i >= maxNamed:
		case stray.OtherBase && !stray.Current:
			commands = append(commands, p.gitCommand(append([]string{"cherry-pick", "--keep-redundant-commits"}, stray.Commits...)...))
		default:
			commands = append(commands, p.gitCommand("merge", "--no-edit", "--autostash", "--ff", stray.Tip))
		}
	}
	return refusal.New(gitshelf.ErrConflict, "a push publishes only the branch %s, and that lacks the sandbox's %s", p.Branch, listed(places)).
		Fix("bring the work to that branch, resolve any conflict, and push again:%s", p.onBranch(commands...))
}

// leftOut describes the work that the push did not take, and what hides more of it.
func (p *push) leftOut() (work, notes []string) {
	for _, stray := range p.header.Strays {
		work = append(work, stray.String())
	}
	if p.header.Uncommitted > 0 {
		work = append(work, counted(p.header.Uncommitted, "uncommitted file"))
	}
	if len(work) > 0 {
		notes = append(notes, "left out: "+listed(work))
	}
	if p.header.Unchecked {
		notes = append(notes, "git status fails in the sandbox; any uncommitted files were left out")
	}
	if p.header.OffBranch {
		notes = append(notes, fmt.Sprintf("%s is not checked out in the sandbox, and only that branch is published", p.Branch))
	}
	return work, notes
}
