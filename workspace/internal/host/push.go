package host

import (
	"cmp"
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
)

// Push runs the publisher in this process, in a folder that no sandbox mounts.
func (e *Executor) Push(ctx context.Context, name string, request gitshelf.PushRequest, revise executor.Reviser) (gitshelf.Publication, error) {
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
	now := revise(s.box.Plan.Workspace, s.box.Plan.Slots[i])
	dir := f.path(publishDir, now.Slot.Name)
	result, err := publish.Follow(ctx, dir, now.Slot.URL, now.URL, executor.Helper(s.runHelper), func(url string) (publish.Job, error) {
		slot := now.Slot
		if url == now.URL {
			if now.Unfit != nil {
				return publish.Job{}, now.Unfit
			}
			slot = now.Moved
		}
		job, err := e.job(s.record, slot)
		job.Cache, job.Dir = s.record.Slots[i].Cache, dir
		job.Message, job.Force, job.Progress = request.Message, request.Force, request.Progress
		return job, err
	})
	if err != nil {
		return gitshelf.Publication{}, err
	}
	if outcome, ok := result.Outcome(now.Slot.Name); ok {
		e.reportOutcome(ctx, s.record, outcome)
	}
	e.refresh(ctx, s.record, s.box.Plan.Slots[i])
	return result.Publication(now.Slot.Name), nil
}

// job holds the secrets of the one slot, read afresh.
func (e *Executor) job(r record, slot plan.Slot) (job publish.Job, err error) {
	secrets := e.secrets(r.Plan)
	job = publish.Job{
		Workspace: r.Plan.Workspace, Sandbox: r.Plan.Name, Slot: slot.Name,
		URL: slot.URL, Branch: r.Plan.Branch, Base: slot.Ref, CAFile: cmp.Or(e.CAFile, r.Upkeep.CAFile),
		Committer: slot.Push.Committer, Squash: slot.Push.Squash, AllowSecrets: slot.Push.AllowSecrets, Fence: secrets.UploadFence(slot),
		Agent: slot.Push.Agent, DefaultBranch: slot.Push.DefaultBranch,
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
