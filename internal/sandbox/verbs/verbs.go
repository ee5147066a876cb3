// Package verbs answers all that a sandbox may ask of its publisher, the same
// way on every executor.
package verbs

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/pullrequest"
	"github.com/gitshelf/gitshelf/internal/sandbox/channel"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
)

// Executor is what the publisher knows of one sandbox, from outside it.
type Executor interface {
	// Job returns what a slot is published with, its secrets read afresh. It refuses a slot that is not pushed.
	Job(slot string) (publish.Job, error)
	// Published follows each push of the agent's, and lets the cache see it.
	Published(ctx context.Context, slot string, result publish.Result)
	// PullRequestOf returns the slot's branch with what calls its forge. It refuses unless the agent may use its pull request.
	PullRequestOf(slot string) (pullrequest.Branch, error)
	// Report is a Reporter.
	Report(ctx context.Context, outcome gitshelf.Outcome)
}

// Listen makes a sandbox's socket.
func Listen(socket string, executor Executor) (*channel.Server, error) {
	a := answers{executor}
	return channel.Listen(socket,
		export.PushVerb.Handle(a.push),
		pr.Verb.Handle(a.pullRequest),
	)
}

type answers struct{ Executor }
