package host

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/internal/sandbox/publish"
	"github.com/gitshelf/gitshelf/internal/sandbox/verbs"
)

func (r record) pushes() bool {
	return slices.ContainsFunc(r.Plan.Slots, func(slot plan.Slot) bool { return slot.Push != nil })
}

// servePublisher makes the keeper answer the sandbox's requests. It takes no operation
// lock: a suspend or delete ends the process that asked, and its push with it.
func (e *Executor) servePublisher(ctx context.Context, f folder, s site, duties *sync.WaitGroup) {
	if !s.record.pushes() {
		return
	}
	server, err := verbs.Listen(filepath.Join(s.box.Mounts.Run, publisherSocket), publisher{e, f})
	if err != nil {
		// The disk may be full, and the sandbox needs its keeper all the more.
		e.Log.Warn("a sandbox's agent cannot push", "sandbox", f.name, "error", err)
		return
	}
	duties.Go(func() { server.Serve(ctx) })
}

// publisher is a sandbox's verbs.Executor. It reads the record at each request.
type publisher struct {
	*Executor
	folder folder
}

func (p publisher) find(slot string) (r record, at int, err error) {
	if r, err = p.folder.read(); err != nil {
		return r, 0, err
	}
	if at, err = executor.PushedSlot(r.Plan, slot); err == nil && at >= len(r.Slots) {
		err = notReady(r)
	}
	return r, at, err
}

func (p publisher) Job(slot string) (publish.Job, error) {
	r, at, err := p.find(slot)
	if err != nil {
		return publish.Job{}, err
	}
	planned := r.Plan.Slots[at]
	if !planned.Push.ServesAgent() {
		return publish.Job{}, refusal.New(gitshelf.ErrForbidden, "the workspace does not let its agent push slot %s", planned.Name).
			Fix("a person can publish it, with: gitshelf workspace push %s --slot %s", r.Plan.Name, planned.Name)
	}
	if token := planned.Push.Credential.Token; token != "" && p.Secrets.Getenv(token) == "" {
		return publish.Job{}, refusal.New(gitshelf.ErrRefused, "the publisher was started without the variable %s, and a push to %s needs its token", token, planned.URL).
			Fix("outside the sandbox, set %s and run: gitshelf workspace resume %s", token, r.Plan.Name)
	}
	job, err := p.job(r, planned)
	job.Cache, job.Dir = r.Slots[at].Cache, p.folder.path(publishDir, planned.Name)
	return job, err
}

func (p publisher) Published(ctx context.Context, slot string, _ publish.Result) {
	if r, at, err := p.find(slot); err == nil {
		p.refresh(ctx, r, r.Plan.Slots[at])
	}
}
