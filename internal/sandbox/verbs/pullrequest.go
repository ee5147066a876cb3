package verbs

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git/pullrequest"
	"github.com/gitshelf/gitshelf/internal/sandbox/channel"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
)

// Reporter makes an event of an outcome, whose sandbox and demand it fills in. What the
// server cannot take now, it keeps for later.
type Reporter func(context.Context, gitshelf.Outcome)

func (a answers) pullRequest(ctx context.Context, call *channel.Call, request pr.Request) (pr.Result, error) {
	branch, err := a.PullRequestOf(call.Slot)
	if err != nil {
		return pr.Result{}, err
	}
	branch.Author.Agent = true
	branch.OpenCommand = shell.Command("gitshelf-sandbox", "pr", "open", "--slot", branch.Slot)
	branch.PushCommand = "git push"
	if job, err := a.Job(call.Slot); err == nil && !job.Agent {
		branch.PushCommand = pushFromOutside(job.Sandbox, job.Slot) + "  # by a person, outside the sandbox"
	}
	return answerPullRequest(ctx, branch, request, a.Report)
}

// PullRequest answers a request from outside the sandbox.
func PullRequest(ctx context.Context, sandboxName string, branch pullrequest.Branch, request pr.Request, report Reporter) (pr.Result, error) {
	branch.PushCommand = pushFromOutside(sandboxName, branch.Slot)
	branch.OpenCommand = shell.Command("gitshelf", "workspace", "pr", "open", sandboxName, "--slot", branch.Slot)
	return answerPullRequest(ctx, branch, request, report)
}

func pushFromOutside(sandboxName, slot string) string {
	return shell.Command("gitshelf", "workspace", "push", sandboxName, "--slot", slot)
}

func answerPullRequest(ctx context.Context, branch pullrequest.Branch, request pr.Request, report Reporter) (result pr.Result, err error) {
	var change pullrequest.Change
	switch request.Action {
	case pr.Open:
		result.PullRequestView, change, err = branch.Open(ctx, request.Title, request.Body)
	case pr.Show:
		result.PullRequestView, err = branch.Show(ctx)
	case pr.Comment:
		result.PullRequestView, result.Added, err = branch.Comment(ctx, request.Body, request.ReplyTo)
	default:
		err = refusal.Invalid("%.40q is nothing that can be done to a pull request", request.Action).Fix("use open, show or comment")
	}
	if err != nil {
		return pr.Result{}, err
	}
	result.Change = string(change)
	// Each look may be the first to see that it was merged. The server drops what it knows.
	report(ctx, gitshelf.Outcome{PullRequest: new(result.PullRequest), Opened: change == pullrequest.Opened})
	return result, nil
}
