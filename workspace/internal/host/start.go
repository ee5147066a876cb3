package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
)

// start takes a sandbox from starting to ready, or back to its fallback.
func (e *Executor) start(ctx context.Context, f folder, progress io.Writer) (gitshelf.Sandbox, error) {
	missing, err := e.bringUp(ctx, f, &serialWriter{to: progress})
	if err == nil {
		e.deliver(ctx)
		ready, err := e.show(f)
		return ready, cmp.Or(err, executor.NotAllRestored(f.name, missing))
	}
	reason := refusal.MessageOf(err)
	if ctx.Err() != nil {
		err, reason = ctx.Err(), interrupted
	}
	ctx = context.WithoutCancel(ctx)
	if undoErr := e.fail(ctx, f, reason); undoErr != nil {
		return gitshelf.Sandbox{}, fmt.Errorf("%w\nand it could not be undone: %w", err, undoErr)
	}
	e.deliver(ctx)
	awaitKeeper(ctx, f)
	return gitshelf.Sandbox{}, err
}

// bringUp returns what of its saved work did not come back, or "".
func (e *Executor) bringUp(ctx context.Context, f folder, progress io.Writer) (missing string, _ error) {
	// A fetch mostly waits, so the box is furnished meanwhile.
	var first errgroup.Group
	first.Go(func() error { return e.attachCaches(ctx, f, progress) })
	first.Go(func() error { return e.furnish(ctx, f) })
	if err := first.Wait(); err != nil {
		return "", err
	}
	s, err := e.prepare(ctx, f)
	if err != nil {
		return "", err
	}
	if err := e.mint(ctx, f); err != nil {
		return "", err
	}
	// Restoring takes the work off the server, so from here a failed resume keeps its folders.
	if _, err := f.update(func(r *record) { r.HoldsWork = r.Fallback != gitshelf.SandboxFailed }); err != nil {
		return "", err
	}
	if err := s.Start(ctx, s.box, progress); err != nil {
		return "", err
	}
	attached, err := executor.Ask[sandbox.Attached](ctx, s.runHelper, sandbox.AttachCommand, nil, progress)
	if err != nil {
		return "", err
	}
	_, err = f.change(func(r *record) error {
		for i := range r.Slots {
			r.Slots[i].Review = attached.Reviews[r.Plan.Slots[i].Name]
		}
		r.State, r.Fallback, r.Reason, r.Parked, r.HoldsWork, r.ExitStatus = gitshelf.SandboxReady, "", "", "", true, nil
		r.Unsaved = executor.JoinLosses(r.Unsaved, attached.Missing)
		report := r.report(gitshelf.SandboxReady, "")
		report.Unsaved = attached.Missing
		return e.enqueue(*r, outboxEntry{Report: report, Key: r.Start})
	})
	return attached.Missing, err
}

// prepare gives a furnished box its spec and a keeper, but does not start it.
func (e *Executor) prepare(ctx context.Context, f folder) (site, error) {
	r, err := f.update(func(r *record) {
		r.Start = newID()
		if !r.Closing {
			r.Upkeep, r.Saves = e.upkeep(*r), r.Plan.Project != "" || len(r.Plan.Slots) > 0 || len(r.Plan.Persist) > 0
		}
	})
	if err != nil {
		return site{}, err
	}
	s, err := e.site(f, r)
	if err != nil {
		return s, err
	}
	if err := s.writeSpec(); err != nil {
		return s, err
	}
	return s, e.ensureKeeper(ctx, f, r)
}

// furnish writes the files that a box mounts. They stay for one that is started only to be closed.
func (e *Executor) furnish(ctx context.Context, f folder) error {
	r, err := f.read()
	if err != nil {
		return err
	}
	s, err := e.site(f, r)
	if err != nil {
		return err
	}
	helper, err := e.findHelper(!s.SharesLoopback())
	if err == nil {
		err = s.makeMounts()
	}
	if err != nil {
		return err
	}
	if err := copyHelper(helper, s.box.Mounts.Helper); err != nil {
		return err
	}
	if err := s.writeSecrets(e.secrets(s.box.Plan)); err != nil {
		return err
	}
	if err := e.lendSave(s); err != nil {
		return err
	}
	return s.writeAuthority(ctx, e.CAFile)
}

// serialWriter takes progress from several goroutines. Progress that cannot be
// shown is no reason to fail.
type serialWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *serialWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.to.Write(p)
	return len(p), nil
}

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
