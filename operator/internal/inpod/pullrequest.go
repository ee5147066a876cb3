package inpod

import (
	"context"
	"encoding/json"
	"io"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/pullrequest"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/sandbox/verbs"
	"github.com/gitshelf/gitshelf/operator/internal/keys"
)

// PullRequestCommand is the operator's command that runs PullRequest.
const PullRequestCommand = "pull-request"

// PullRequestAsk is all that the executor may choose.
type PullRequestAsk struct {
	pr.Request
	Slot  string `json:"slot"`
	Draft bool   `json:"draft,omitempty"`
	// MovedTo is the slot's URL in the config, if that has changed. It counts once a push has followed it.
	MovedTo string `json:"movedTo,omitempty"`
}

// PullRequest answers one PullRequestAsk from outside, through an exec, with a sandbox.Reply.
func PullRequest(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	orders, err := readOrders()
	if err != nil {
		return err
	}
	var ask PullRequestAsk
	if err := json.NewDecoder(stdin).Decode(&ask); err != nil {
		return refusal.Failure("read the request: %w", err).Fix("use: gitshelf workspace pr")
	}
	return json.NewEncoder(stdout).Encode(sandbox.NewReply(orders.pullRequest(ctx, ask)))
}

func (o Orders) pullRequest(ctx context.Context, ask PullRequestAsk) (pr.Result, error) {
	slot, err := o.slot(ask.Slot)
	if err != nil {
		return pr.Result{}, err
	}
	url := slot.URL
	if publish.HasMovedTo(slot.dir(), ask.MovedTo) {
		url = ask.MovedTo
	}
	branch, err := o.branch(slot, url, SecretsDir)
	if err != nil {
		return pr.Result{}, err
	}
	branch.Draft = ask.Draft
	return verbs.PullRequest(ctx, o.Sandbox, branch, ask.Request, o.Report)
}

// PullRequestOf implements verbs.Executor.
func (o Orders) PullRequestOf(name string) (pullrequest.Branch, error) {
	slot, err := o.slot(name)
	if err != nil {
		return pullrequest.Branch{}, err
	}
	if slot.PullRequest == nil {
		return pullrequest.Branch{}, pr.NotAllowed(o.Workspace == "", o.Sandbox, slot.Name)
	}
	if err := publish.CheckNotMoved(slot.dir()); err != nil {
		return pullrequest.Branch{}, err
	}
	return o.branch(slot, slot.URL, SecretsDir)
}

func (o Orders) branch(slot PushedSlot, url, secretsDir string) (pullrequest.Branch, error) {
	u, err := keys.RemoteURL(url)
	if err != nil {
		return pullrequest.Branch{}, err
	}
	credential, entry, err := mounted(secretsDir, slot.secretFor(u)).ForAPI(u)
	return pullrequest.Branch{
		Remote: forge.Remote{URL: u, Credential: credential, CAFile: o.CAFile}, API: entry.API,
		Slot: slot.Name, Name: o.Branch, Base: slot.Ref, Draft: slot.PullRequest != nil && slot.PullRequest.Draft,
		Author: pullrequest.Author{Person: o.Person, Demand: o.Demand},
	}, err
}
