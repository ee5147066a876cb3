package verbs

import (
	"context"
	"encoding/json"
	"io"

	"github.com/gitshelf/gitshelf/internal/sandbox/channel"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
)

func (a answers) push(ctx context.Context, call *channel.Call, asked export.Push) (export.Pushed, error) {
	job, err := a.Job(call.Slot)
	if err != nil {
		return export.Pushed{}, err
	}
	job.Asked, job.Force, job.Progress = &asked, asked.Force, call.Progress
	from := &pusher{call: call}
	result, err := publish.Publish(ctx, job, from)
	if err != nil {
		return export.Pushed{}, err
	}
	if !asked.DryRun {
		if outcome, ok := result.Outcome(job.Slot); ok {
			a.Report(ctx, outcome)
		}
		a.Published(ctx, call.Slot, result)
	}
	if result.Squashed {
		result.Notes = append(result.Notes, "all that was pushed is one commit, so git revert HEAD would undo it all")
	}
	return export.Pushed{Old: result.Old, New: result.New, Forced: result.Forced, Notes: result.Notes, Receipt: from.receipt}, nil
}

// pusher is the git push that asked, as a publish.Sandbox. Its receipt goes with the answer.
type pusher struct {
	call    *channel.Call
	receipt export.Receipt
}

func (p *pusher) Export(ctx context.Context, request export.Request, stream io.Writer) error {
	want, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return p.call.Receive(ctx, want, stream)
}

func (p *pusher) Note(_ context.Context, receipt export.Receipt) error {
	p.receipt = receipt
	return nil
}
