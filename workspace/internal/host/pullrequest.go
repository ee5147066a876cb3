package host

import (
	"cmp"
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/pullrequest"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/sandbox/verbs"
)

// PullRequest calls the forge from this process.
func (e *Executor) PullRequest(ctx context.Context, name, slotName string, request pr.Request, revise executor.Reviser) (pr.Result, error) {
	f, s, err := e.ready(ctx, name)
	if err != nil {
		return pr.Result{}, err
	}
	r := s.record
	at, err := executor.PushedSlot(r.Plan, slotName)
	if err != nil {
		return pr.Result{}, err
	}
	now := revise(r.Plan.Workspace, r.Plan.Slots[at])
	if publish.HasMovedTo(f.path(publishDir, now.Slot.Name), now.URL) {
		if now.Unfit != nil {
			return pr.Result{}, now.Unfit
		}
		now.Slot = now.Moved
	}
	branch, err := e.branch(r, now.Slot)
	if err != nil {
		return pr.Result{}, err
	}
	return verbs.PullRequest(ctx, name, branch, request, func(ctx context.Context, outcome gitshelf.Outcome) { e.reportOutcome(ctx, r, outcome) })
}

// PullRequestOf implements verbs.Executor.
func (p publisher) PullRequestOf(slotName string) (pullrequest.Branch, error) {
	r, at, err := p.find(slotName)
	if err != nil {
		return pullrequest.Branch{}, err
	}
	slot := r.Plan.Slots[at]
	if slot.Push.PullRequest == nil {
		return pullrequest.Branch{}, pr.NotAllowed(false, r.Plan.Name, slot.Name)
	}
	if err := publish.CheckNotMoved(p.folder.path(publishDir, slot.Name)); err != nil {
		return pullrequest.Branch{}, err
	}
	if credential, _ := slot.API(); credential.Token != "" && p.Secrets.Getenv(credential.Token) == "" {
		return pullrequest.Branch{}, refusal.New(gitshelf.ErrRefused, "the publisher was started without the variable %s, and a pull request needs its token", credential.Token).
			Fix("outside the sandbox, set %s and run: gitshelf workspace resume %s", credential.Token, r.Plan.Name)
	}
	return p.branch(r, slot)
}

// Report implements verbs.Executor.
func (p publisher) Report(ctx context.Context, outcome gitshelf.Outcome) {
	if r, err := p.folder.read(); err == nil {
		p.reportOutcome(ctx, r, outcome)
	}
}

// branch holds the secret of the one slot, read afresh.
func (e *Executor) branch(r record, slot plan.Slot) (branch pullrequest.Branch, err error) {
	credential, api := slot.API()
	branch = pullrequest.Branch{
		Remote: forge.Remote{CAFile: cmp.Or(e.CAFile, r.Upkeep.CAFile)}, API: api,
		Slot: slot.Name, Name: r.Plan.Branch, Base: slot.Ref, Draft: slot.Push.PullRequest.IsDraft(),
		Author: pullrequest.Author{Person: r.Plan.Person.Name, Demand: r.Plan.Demand},
	}
	if branch.Remote.URL, err = repourl.Parse(slot.URL); err == nil {
		branch.Remote.Credential, err = e.secrets(r.Plan).ForPush(credential, slot.URL)
	}
	return branch, err
}

// reportOutcome cannot fail its caller, whose work is done.
func (e *Executor) reportOutcome(ctx context.Context, r record, outcome gitshelf.Outcome) {
	outcome.Sandbox, outcome.Demand = r.Plan.Name, r.Plan.Demand
	if err := e.enqueue(r, outboxEntry{Outcome: &outcome, Key: newID()}); err != nil {
		e.Log.Warn("an event could not be kept for the server", "sandbox", r.Plan.Name, "error", err)
	}
	e.deliver(ctx)
}
