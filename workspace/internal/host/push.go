package host

import (
	"cmp"
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
)

// Push runs the publisher in this process, in a folder that no sandbox mounts.
func (e *Executor) Push(ctx context.Context, name string, request gitshelf.PushRequest) (gitshelf.Publication, error) {
	f, _, err := e.ready(ctx, name)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	// Pushes go side by side, and a suspend or delete waits for them.
	unlock, err := f.lock(ctx, filelock.Shared)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	defer unlock()
	_, s, err := e.ready(ctx, name)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	i, err := executor.PushedSlot(s.box.Plan, request.Slot)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	job, err := e.job(f, s.record, i)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	job.Message, job.Progress = request.Message, request.Progress
	result, err := publish.Publish(ctx, job, executor.Helper(s.runHelper))
	if err != nil {
		return gitshelf.Publication{}, err
	}
	e.refresh(ctx, s.record, s.box.Plan.Slots[i])
	return gitshelf.Publication{
		Slot: job.Slot, URL: result.URL, Branch: result.Branch, Before: result.Old, Commit: result.New, Summary: result.String(), Notes: result.Notes,
	}, nil
}

// job holds the secrets of the one slot, read afresh.
func (e *Executor) job(f folder, r record, i int) (job publish.Job, err error) {
	slot, secrets := r.Plan.Slots[i], e.secrets(r.Plan)
	job = publish.Job{
		Sandbox: f.name, Slot: slot.Name, URL: slot.URL, Branch: r.Plan.Branch, Base: slot.Ref, CAFile: cmp.Or(e.CAFile, r.Upkeep.CAFile),
		Committer: slot.Push.Committer, Squash: slot.Push.Squash, Cache: r.Slots[i].Cache, Dir: f.path(publishDir, slot.Name),
	}
	if job.Credential, err = secrets.ForPush(slot.Push.Credential, slot.URL); err != nil {
		return job, err
	}
	key, err := secrets.SigningKey(slot.Push.Sign)
	if slot.Push.Sign.GPGKey != "" {
		job.GPGSigningKey = key
	} else {
		job.SSHSigningKey = key
	}
	return job, err
}
