package host

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

func newID() string { return strings.ToLower(rand.Text()) }

// Create takes the name of a sandbox that failed.
func (e *Executor) Create(ctx context.Context, p plan.Plan, progress io.Writer) (gitshelf.Sandbox, error) {
	f, err := e.folder(p.Name)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	r := record{
		Version: recordVersion, UID: newID(), Executor: e.Runtime, Plan: p, CreatedAt: time.Now().UTC(),
		State: gitshelf.SandboxStarting, Fallback: gitshelf.SandboxFailed,
	}
	if err := checkFree(e.current(ctx, f)); err != nil {
		return gitshelf.Sandbox{}, err
	}
	if err := e.checkStartable(ctx, r); err != nil {
		return gitshelf.Sandbox{}, err
	}
	if err := e.findProject(ctx, &r); err != nil {
		return gitshelf.Sandbox{}, err
	}
	unlock, err := f.claim(ctx)
	if err != nil {
		return gitshelf.Sandbox{}, err
	}
	defer unlock()
	if err := checkFree(e.reconcile(ctx, f)); err != nil {
		return gitshelf.Sandbox{}, err
	}
	awaitKeeper(ctx, f)
	if err := f.empty(); err != nil {
		return gitshelf.Sandbox{}, err
	}
	if err := f.write(r); err != nil {
		return gitshelf.Sandbox{}, err
	}
	return e.start(ctx, f, progress)
}

func checkFree(r record, err error) error {
	switch {
	case errors.Is(err, gitshelf.ErrNotFound), err == nil && (r.State == gitshelf.SandboxFailed || r.State == gitshelf.SandboxDeleted):
		return nil
	case err != nil:
		return err
	}
	return executor.NameTaken(r.Plan.Name, r.State)
}

// checkStartable refuses what can be known before anything is written.
func (e *Executor) checkStartable(ctx context.Context, r record) error {
	runtime, err := e.runtime(r)
	if err != nil {
		return err
	}
	if _, err := e.findHelper(!runtime.SharesLoopback()); err != nil {
		return err
	}
	for _, secret := range r.Plan.Secrets {
		if _, err := e.secrets(r.Plan).Files(secret.Secret); err != nil {
			return err
		}
	}
	return runtime.Check(ctx, r.Plan)
}

func (e *Executor) findProject(ctx context.Context, r *record) error {
	if r.Plan.Project == "" {
		return nil
	}
	if e.Server == nil {
		return refusal.New(gitshelf.ErrUnavailable, "the project %s needs a server, and none was found", r.Plan.Project).
			Fix("start one with gitshelf serve, run gitshelf login URL, or set GITSHELF_URL and GITSHELF_TOKEN")
	}
	project, err := e.Server.Project(ctx, r.Plan.Project)
	r.Server, r.Plan.Project, r.ProjectUID = e.Server.URL(), project.Name, project.UID
	return err
}
