package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/plan"
	"github.com/gitshelf/gitshelf/internal/publish"
	"github.com/gitshelf/gitshelf/internal/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/export"
)

// Push runs the publisher in this process, in a folder that no sandbox mounts.
func (e *Executor) Push(ctx context.Context, name string, request gitshelf.PushRequest) (gitshelf.Publication, error) {
	f, _, err := e.ready(ctx, name)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	// Pushes go side by side, and a suspend or delete waits for them.
	unlock, err := f.lock(ctx, shared)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	defer unlock()
	_, s, err := e.ready(ctx, name)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	i, err := pushedSlot(s.box.Plan, request.Slot)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	job, err := e.job(f, s.record, i)
	if err != nil {
		return gitshelf.Publication{}, err
	}
	job.Message, job.Progress = request.Message, request.Progress
	result, err := publish.Publish(ctx, job, exporter{s})
	if err != nil {
		return gitshelf.Publication{}, err
	}
	e.refresh(ctx, s.record, i)
	return gitshelf.Publication{
		Slot: job.Slot, URL: result.URL, Branch: result.Branch, Before: result.Old, Commit: result.New, Summary: result.String(), Notes: result.Notes,
	}, nil
}

// pushedSlot returns the index of the slot with this name, or of the only one that is pushed.
func pushedSlot(p plan.Plan, name string) (int, error) {
	var pushed []string
	found := -1
	for i, slot := range p.Slots {
		if slot.Push != nil {
			pushed = append(pushed, "gitshelf workspace push "+p.Name+" --slot "+slot.Name)
		}
		if slot.Name == name || name == "" && slot.Push != nil {
			found = i
		}
	}
	choices := "run one of:\n  " + strings.Join(pushed, "\n  ")
	switch {
	case len(p.Slots) == 0:
		return 0, refusal.New(gitshelf.ErrRefused, "workspace %s has no repository, so there is nothing to push", p.Workspace).
			Fix("give it repos and pushes, and create a new sandbox")
	case found >= 0 && p.Slots[found].Push == nil, len(pushed) == 0:
		slot := p.Slots[max(found, 0)].Name
		return 0, refusal.New(gitshelf.ErrRefused, "workspace %s did not push the slot %s when sandbox %s was created", p.Workspace, slot, p.Name).
			Fix("add this to the workspace, and create a new sandbox:\n  pushes: {%s: {}}", slot)
	case found < 0:
		return 0, refusal.New(gitshelf.ErrNotFound, "sandbox %s has no slot %.80q", p.Name, name).Fix("%s", choices)
	case name == "" && len(pushed) > 1:
		return 0, refusal.New(gitshelf.ErrInvalid, "sandbox %s pushes more than one slot", p.Name).Fix("%s", choices)
	}
	return found, nil
}

// job holds the secrets of the one slot, read afresh.
func (e *Executor) job(f folder, r record, i int) (job publish.Job, err error) {
	slot, secrets := r.Plan.Slots[i], e.secrets(r.Plan)
	job = publish.Job{
		Sandbox: f.name, Slot: slot.Name, URL: slot.URL, Branch: r.Plan.Branch, Base: slot.Ref, CAFile: cmp.Or(e.CAFile, r.Upkeep.CAFile),
		Committer: slot.Push.Committer, Squash: slot.Push.Squash, Cache: bareRepository(r.Slots[i].Cache), Dir: f.path(publishDir, slot.Name),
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

// exporter is the sandbox's side of a push.
type exporter struct{ site }

func (x exporter) Export(ctx context.Context, request export.Request, stream io.Writer) error {
	text, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return x.help(ctx, sandbox.ExportCommand, bytes.NewReader(text), stream, io.Discard)
}

func (x exporter) Note(ctx context.Context, receipt export.Receipt) error {
	text, err := json.Marshal(receipt)
	if err == nil {
		_, err = ask[struct{}](ctx, x.site, sandbox.ReceiptCommand, bytes.NewReader(text), io.Discard)
	}
	return err
}
