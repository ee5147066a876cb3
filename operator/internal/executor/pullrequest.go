package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"io"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	port "github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
	"github.com/gitshelf/gitshelf/operator/internal/inpod"
	"github.com/gitshelf/gitshelf/operator/internal/names"
)

// PullRequest is one exec in the publisher's container, which alone has the credential.
func (e *Executor) PullRequest(ctx context.Context, name, slot string, request pr.Request, revise port.Reviser) (pr.Result, error) {
	s, err := e.ready(ctx, name)
	if err != nil {
		return pr.Result{}, err
	}
	p := planOf(s)
	at, err := port.PushedSlot(p, slot)
	if err != nil {
		return pr.Result{}, err
	}
	now := revise(p.Workspace, p.Slots[at])
	ask := inpod.PullRequestAsk{Request: request, Slot: now.Slot.Name, Draft: now.Slot.Push.PullRequest.IsDraft(), MovedTo: now.URL}
	var reply sandbox.Reply[pr.Result]
	publisher := gitshelf.Process{Args: []string{names.Operator, inpod.PullRequestCommand}, Stderr: io.Discard}
	err = e.converse(ctx, s, names.PublisherContainer, publisher, func(to io.Writer, from io.Reader) error {
		if err := json.NewEncoder(to).Encode(ask); err != nil {
			return err
		}
		return json.NewDecoder(from).Decode(&reply)
	})
	if err != nil {
		return pr.Result{}, cmp.Or(ctx.Err(), refusal.Failure("hear from the publisher: %w", err).
			Fix("see with gitshelf workspace pr show whether it worked; if the pod is from an older release, suspend and resume %s", name))
	}
	return reply.Result, reply.Err()
}
