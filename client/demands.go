package client

import (
	"context"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// ListDemands returns a project's demands, by id.
func (c *Client) ListDemands(ctx context.Context, project string) ([]gitshelf.Demand, error) {
	return list(ctx, c, to(routes.ListDemands, project),
		func(page wire.DemandList) ([]gitshelf.Demand, string) { return page.Demands, page.Next })
}

// Demand returns one demand with its latest pushes and lessons.
func (c *Client) Demand(ctx context.Context, project, id string) (gitshelf.DemandView, error) {
	return call[gitshelf.DemandView](ctx, c, to(routes.GetDemand, project, id))
}

// CloseDemand ends a demand for good and revokes its tokens.
func (c *Client) CloseDemand(ctx context.Context, project, id string) (gitshelf.Demand, error) {
	return call[gitshelf.Demand](ctx, c, to(routes.CloseDemand, project, id))
}

// CloseDemandAndList is [Client.CloseDemand] that also names the sandboxes that were running.
func (c *Client) CloseDemandAndList(ctx context.Context, project, id string) (gitshelf.ClosedDemand, error) {
	return call[gitshelf.ClosedDemand](ctx, c, to(routes.CloseDemand, project, id))
}

// RevertDemand undoes all that a demand landed on a shelf, in one new commit.
// Files that others changed since are named, and stay as they are.
func (c *Client) RevertDemand(ctx context.Context, project, id string, request gitshelf.RevertRequest) (gitshelf.Revert, error) {
	return call[gitshelf.Revert](ctx, c, to(routes.RevertDemand, project, id).keyed(request.IdempotencyKey).with(request))
}

// AttentionFilter narrows [Client.ListAttention].
type AttentionFilter struct {
	// State keeps only the items in that state when set.
	State gitshelf.AttentionState
	// Demand keeps only that demand's conflicts, notes and proposals when set.
	Demand string
}

// ListAttention returns a project's items, oldest first.
func (c *Client) ListAttention(ctx context.Context, project string, filter AttentionFilter) ([]gitshelf.AttentionItem, error) {
	return list(ctx, c, to(routes.ListAttention, project).where(query{"state": string(filter.State), "demand": filter.Demand}),
		func(page wire.AttentionList) ([]gitshelf.AttentionItem, string) { return page.Items, page.Next })
}

// Attention returns one item, and the sides of a conflict. With a path it
// returns only that conflict, and its texts even if they are large.
func (c *Client) Attention(ctx context.Context, project, id, path string) (gitshelf.AttentionView, error) {
	return call[gitshelf.AttentionView](ctx, c, to(routes.GetAttention, project, id).where(query{"path": path}))
}

// RaiseAttention leaves a note for a person.
func (c *Client) RaiseAttention(ctx context.Context, project, message string) (gitshelf.AttentionItem, error) {
	// JSON would replace the stray bytes without a word.
	if !utf8.ValidString(message) {
		return gitshelf.AttentionItem{}, refusal.Invalid("the note is not UTF-8").Fix("convert it to UTF-8")
	}
	return call[gitshelf.AttentionItem](ctx, c, to(routes.RaiseAttention, project).with(wire.NoteRequest{Message: message}))
}

// ResolveAttention resolves or dismisses an item. It fails with
// gitshelf.ErrConflict when the sides are no longer those that were seen.
func (c *Client) ResolveAttention(ctx context.Context, project, id string, r gitshelf.Resolution) (gitshelf.AttentionItem, error) {
	body := wire.Resolution{Seen: r.Seen, Keep: r.Keep, Sides: r.Sides, Dismiss: r.Dismiss}
	for _, edit := range r.Files {
		body.Files = append(body.Files, encodeEdit(edit))
	}
	return call[gitshelf.AttentionItem](ctx, c, to(routes.ResolveAttention, project, id).keyed(r.IdempotencyKey).with(body))
}

// ApproveProposal lands a proposal. It fails with gitshelf.ErrConflict when that
// is no longer the one that was seen.
func (c *Client) ApproveProposal(ctx context.Context, project, id string, a gitshelf.Approval) (gitshelf.AttentionItem, error) {
	body := wire.Approval{Seen: a.Seen, Skip: a.Skip}
	for _, edit := range a.Files {
		body.Files = append(body.Files, encodeEdit(edit))
	}
	return call[gitshelf.AttentionItem](ctx, c, to(routes.ApproveProposal, project, id).keyed(a.IdempotencyKey).with(body))
}

// RejectProposal turns a proposal down, with a reason that its demand can read.
func (c *Client) RejectProposal(ctx context.Context, project, id string, r gitshelf.Rejection) (gitshelf.AttentionItem, error) {
	// JSON would replace the stray bytes without a word.
	if !utf8.ValidString(r.Reason) {
		return gitshelf.AttentionItem{}, refusal.Invalid("the reason is not UTF-8").Fix("convert it to UTF-8")
	}
	return call[gitshelf.AttentionItem](ctx, c, to(routes.RejectProposal, project, id).keyed(r.IdempotencyKey).with(r))
}

// ReportSandbox adds a step in a sandbox's life to its project's events. A
// repeat under one idempotency key, which may be empty, adds nothing.
func (c *Client) ReportSandbox(ctx context.Context, project string, report gitshelf.SandboxReport, idempotencyKey string) (gitshelf.Event, error) {
	return call[gitshelf.Event](ctx, c, to(routes.ReportSandbox, project).keyed(idempotencyKey).with(report))
}

// ReportOutcome makes an event of what a sandbox's work came to. A repeat under one
// idempotency key, which may be empty, adds nothing. Nor does a pull request that has not changed.
func (c *Client) ReportOutcome(ctx context.Context, project string, outcome gitshelf.Outcome, idempotencyKey string) (gitshelf.Event, error) {
	return call[gitshelf.Event](ctx, c, to(routes.ReportOutcome, project).keyed(idempotencyKey).with(outcome))
}
