package push

import (
	"context"
	"errors"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Report is an item with the lines that it will change on main, or did.
type Report struct {
	gitshelf.AttentionView
	// Lands is what lands with a conflict whatever is chosen. Once an item is
	// resolved, it is all that its landing changed.
	Lands browse.Changes
	// Waits is what resolving a conflict would turn into a proposal.
	Waits   browse.Changes
	Choices []Choice
}

// Choice is what became of a path that conflicted.
type Choice struct {
	Path string
	// Side is empty if the file was edited or deleted instead.
	Side    gitshelf.Side
	Deleted bool
	// Proposed says that the choice became a proposal, and so did not land.
	Proposed bool
}

// Report describes a conflict or a proposal. Page applies to each list of changes.
func (p *Push) Report(ctx context.Context, snapshot *repo.Snapshot, item gitshelf.AttentionItem, page browse.PageQuery) (r Report, err error) {
	b := browse.Browser{Project: p.judge.Project, Snapshot: snapshot, Store: p.store}
	switch {
	case item.State == gitshelf.AttentionResolved:
		return p.reportResolved(ctx, b, item, page)
	case item.Kind == gitshelf.AttentionProposal:
		r.AttentionView, err = p.ShowProposal(ctx, snapshot, item, "")
		return r, err
	}
	d, held, err := p.disputeNow(ctx, snapshot, item)
	if err != nil {
		return r, err
	}
	if r.AttentionView, err = p.show(item, d, held, ""); err != nil {
		return r, err
	}
	if r.Lands, err = b.CompareTrees(ctx, d.main.Tree, d.tree, d.landsAlong(held), page); err != nil {
		return r, err
	}
	r.Waits, err = b.ListChanges(ctx, byPath(held), page)
	return r, err
}

// reportResolved reads the choices from the landing, so it also knows those that an agent made with git.
func (p *Push) reportResolved(ctx context.Context, b browse.Browser, item gitshelf.AttentionItem, page browse.PageQuery) (r Report, _ error) {
	r.AttentionItem = item
	landing, err := p.commitAt(ctx, plumbing.NewHash(item.Landing))
	if err != nil || landing == nil {
		return r, err
	}
	before, err := p.mainBefore(item, landing)
	if err != nil {
		return r, err
	}
	if r.Lands, err = b.CompareTrees(ctx, before.Tree, landing.Tree, func(string) bool { return true }, page); err != nil {
		return r, err
	}
	kept, err := p.commitAt(ctx, plumbing.NewHash(item.Commit))
	if err != nil || kept == nil || item.Kind != gitshelf.AttentionConflict {
		return r, err
	}
	d, err := p.dispute(ctx, before.ID, kept.ID)
	if err != nil {
		return r, err
	}
	for _, sides := range d.paths[:min(len(d.paths), maxConflictPaths)] {
		choice, err := p.choiceIn(landing, sides)
		if err == nil && choice.Side == gitshelf.SideMain && item.Proposal != "" {
			// What was held back is only in the commit that was pushed.
			choice, err = p.choiceIn(landing.Parents[len(landing.Parents)-1], sides)
			choice.Proposed = choice.Side != gitshelf.SideMain
		}
		if err != nil {
			return r, err
		}
		r.Choices = append(r.Choices, choice)
	}
	r.Truncated = len(r.Choices) < len(d.paths)
	return r, nil
}

// mainBefore returns main as it was before the item was resolved. A writer who
// drops their commit lands nothing, and the item then names an earlier landing.
func (p *Push) mainBefore(item gitshelf.AttentionItem, landing *odb.Node) (*odb.Node, error) {
	commit, err := p.store.Commit(landing.ID)
	if err != nil {
		return nil, err
	}
	isResolvers := serverTrailer(commit.Message, "Token") == item.ResolvedBy.Token && commit.Committer.When.Unix() == item.ResolvedAt.Unix()
	if !isResolvers || len(landing.Parents) == 0 {
		return landing, nil
	}
	return landing.Parents[0], nil
}

// choiceIn finds the choice that gives what a commit has at a disputed path.
func (p *Push) choiceIn(commit *odb.Node, sides disputed) (Choice, error) {
	result, err := p.store.Find(commit.Tree, sides.path)
	choice := Choice{Path: readable(sides.path), Deleted: result.Mode == filemode.Empty}
	if err != nil {
		return choice, err
	}
	for _, side := range []gitshelf.Side{gitshelf.SideMain, gitshelf.SideKept, gitshelf.SideBoth} {
		switch entry, err := sides.keep(p.store, side); {
		case errors.Is(err, errNoText):
		case err != nil:
			return choice, err
		// A folder's manifest changes as it lands.
		case entry.Mode == result.Mode && (entry.Hash == result.Hash || entry.Mode == filemode.Dir):
			choice.Side = side
			return choice, nil
		}
	}
	return choice, nil
}
