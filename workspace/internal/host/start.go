package host

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
)

// start takes a sandbox from starting to ready, or back to its fallback.
func (e *Executor) start(ctx context.Context, f folder, progress io.Writer) (gitshelf.Sandbox, error) {
	err := e.bringUp(ctx, f, &serialWriter{to: progress})
	if err == nil {
		e.deliver(ctx)
		return e.show(f)
	}
	reason := executor.Message(err)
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

func (e *Executor) bringUp(ctx context.Context, f folder, progress io.Writer) error {
	if err := e.attachCaches(ctx, f, progress); err != nil {
		return err
	}
	s, err := e.prepare(ctx, f)
	if err != nil {
		return err
	}
	if err := e.mint(ctx, f); err != nil {
		return err
	}
	// Restoring takes the work off the server, so from here a failed resume keeps its folders.
	if _, err := f.update(func(r *record) { r.HoldsWork = r.Fallback != gitshelf.SandboxFailed }); err != nil {
		return err
	}
	if err := s.Start(ctx, s.box, progress); err != nil {
		return err
	}
	attached, err := executor.Ask[sandbox.Attached](ctx, s.runHelper, sandbox.AttachCommand, nil, progress)
	if err != nil {
		return err
	}
	_, err = f.change(func(r *record) error {
		for i := range r.Slots {
			r.Slots[i].Review = attached.Reviews[r.Plan.Slots[i].Name]
		}
		r.State, r.Fallback, r.Reason, r.Parked, r.HoldsWork, r.ExitStatus = gitshelf.SandboxReady, "", "", "", true, nil
		return e.enqueue(*r, outboxEntry{Report: r.report(gitshelf.SandboxReady, ""), Key: r.Start})
	})
	return err
}

// prepare gives the sandbox a new box, furnished and with a keeper, but not yet started.
func (e *Executor) prepare(ctx context.Context, f folder) (site, error) {
	r, err := f.update(func(r *record) {
		r.Start = newID()
		if !r.Closing {
			r.Upkeep = e.upkeep(r.Plan)
		}
	})
	if err != nil {
		return site{}, err
	}
	s, err := e.site(f, r)
	if err != nil {
		return s, err
	}
	// One that is closing has all that it needs from its last start.
	if !r.Closing {
		if err := e.writeMountedFiles(ctx, s); err != nil {
			return s, err
		}
	}
	if err := s.writeSpec(); err != nil {
		return s, err
	}
	return s, e.ensureKeeper(ctx, f, r)
}

func (e *Executor) writeMountedFiles(ctx context.Context, s site) error {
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
