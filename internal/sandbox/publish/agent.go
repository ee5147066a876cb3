package publish

import (
	"context"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forge"
)

// checkAgentMay refuses a push that the agent asked for, unless the definition allows it.
func (p *push) checkAgentMay(ctx context.Context) error {
	switch {
	case p.Asked == nil:
		return nil
	case !p.Agent:
		return p.leaveToAPerson("the workspace does not let its agent push slot "+p.Slot, "agent")
	case p.record.MovedTo != "":
		// Another repository may have taken the old name, and only a push from outside knows the new.
		return refusal.New(gitshelf.ErrRefused, "slot %s has moved to %s, where only a push from outside follows it", p.Slot, p.record.MovedTo).
			Fix("a person can publish it, with: %s", p.pushFromOutside())
	case p.DefaultBranch:
		return nil
	}
	if isDefault, err := p.isDefaultBranch(ctx); err != nil || !isDefault {
		return err
	}
	return p.leaveToAPerson("the run's branch "+p.Branch+" is the default branch of "+p.remote.URL.String()+", which the agent may not push", "defaultBranch")
}

func (j Job) leaveToAPerson(why, setting string) error {
	return refusal.New(gitshelf.ErrForbidden, "%s", why).
		Fix("a person can publish it, with %s, or %s, and suspend and resume the sandbox", j.pushFromOutside(), j.setting(setting+": true"))
}

// isDefaultBranch asks upstream, as the cache may not have seen a change. But
// upstream names no branch that is yet to be made, so the cache counts too.
func (p *push) isDefaultBranch(ctx context.Context) (bool, error) {
	cached, err := p.cache.Text(nil, "branch", "--show-current")
	if err != nil || cached == p.Branch {
		return true, err
	}
	listing, err := p.remote.Output(ctx, forge.Command{GitDir: p.dir, Args: []string{"ls-remote", "--symref", forge.Name, "HEAD"}})
	return strings.Contains(string(listing), "ref: "+p.ref()+"\tHEAD\n"), p.explainOwn("read", err)
}
