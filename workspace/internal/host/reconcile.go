package host

import (
	"cmp"
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/filelock"
	"github.com/gitshelf/gitshelf/internal/sandbox/executor"
	"github.com/gitshelf/gitshelf/internal/sandbox/pid1"
)

const (
	interrupted = "its start was interrupted"
	vanished    = "its first process ended, or the machine restarted"
	// terminated is the exit status of a command that its sandbox's closing ended.
	terminated = 128 + int(syscall.SIGTERM)
)

// operate takes a sandbox's lock, and returns its reconciled record.
func (e *Executor) operate(ctx context.Context, name string) (f folder, r record, unlock func(), err error) {
	if f, err = e.folder(name); err != nil {
		return f, r, nil, err
	}
	if unlock, err = f.lock(ctx, filelock.Exclusive); err != nil {
		return f, r, nil, err
	}
	if r, err = e.reconcile(ctx, f); err == nil && r.State == gitshelf.SandboxDeleted {
		err = errors.Join(executor.NoSuchSandbox(name), f.purge())
	}
	if err != nil {
		unlock()
	}
	return f, r, unlock, err
}

// current returns the record, reconciled unless an operation is under way.
func (e *Executor) current(ctx context.Context, f folder) (record, error) {
	r, err := f.read()
	if err != nil || !r.unfinished() && !e.hasVanished(ctx, f, r) {
		return r, err
	}
	lock, err := filelock.Try(f.path(operationLock), filelock.Exclusive|filelock.Private)
	if err != nil {
		return f.read()
	}
	defer filelock.Release(lock)
	if r, err = e.reconcile(ctx, f); err == nil && r.State == gitshelf.SandboxDeleted {
		err = f.purge()
	}
	e.deliver(ctx)
	return r, err
}

// hasVanished is false when the runtime does not know.
func (e *Executor) hasVanished(ctx context.Context, f folder, r record) bool {
	s, err := e.site(f, r)
	if err != nil || r.State != gitshelf.SandboxReady {
		return false
	}
	if r.Start == "" {
		return true
	}
	running, err := s.Running(ctx, s.box)
	return err == nil && !running
}

// reconcile completes or undoes what a dead process began, and notices a loss. The
// caller holds the operation lock.
func (e *Executor) reconcile(ctx context.Context, f folder) (record, error) {
	r, err := f.read()
	switch {
	case err != nil:
	case r.Ending != nil:
		err = e.finish(ctx, f, r)
	case r.State == gitshelf.SandboxStarting:
		err = e.fail(ctx, f, interrupted)
	case e.hasVanished(ctx, f, r):
		err = e.end(ctx, f, ending{State: gitshelf.SandboxLost, Event: gitshelf.SandboxLost, Reason: vanished})
	case r.Closing && r.State == gitshelf.SandboxReady:
		_, err = f.update(func(r *record) { r.Closing = false })
	case r.Closing:
		err = e.end(ctx, f, ending{State: r.State, Reason: r.Reason})
	default:
		return r, nil
	}
	if err != nil {
		return r, err
	}
	return f.read()
}

func (e *Executor) fail(ctx context.Context, f folder, reason string) error {
	r, err := f.read()
	if err != nil {
		return err
	}
	return e.end(ctx, f, ending{State: r.Fallback, Event: gitshelf.SandboxFailed, Reason: reason, Discard: !r.HoldsWork})
}

// end decides that the sandbox stops, and sees to it.
func (e *Executor) end(ctx context.Context, f folder, how ending) error {
	how.Key = newID()
	r, err := f.update(func(r *record) { r.Ending = &how })
	if err != nil {
		return err
	}
	return e.finish(ctx, f, r)
}

// finish can be repeated. The token goes first, since that cannot be held up by a runtime.
func (e *Executor) finish(ctx context.Context, f folder, r record) error {
	how := *r.Ending
	if err := e.revoke(f); err != nil {
		return err
	}
	if err := e.removeBox(ctx, f, r); err != nil {
		return err
	}
	if how.Discard {
		if err := e.discard(ctx, f, r); err != nil {
			return err
		}
	}
	_, err := f.change(func(r *record) error {
		r.State, r.Reason, r.Fallback, r.Closing, r.Ending, r.Upkeep.Lacks = how.State, how.Reason, "", false, nil, ""
		if how.Discard {
			r.HoldsWork, r.Slots, r.Unsaved = false, nil, how.Unsaved
		}
		if how.Event == "" {
			return nil
		}
		report := r.report(how.Event, how.Reason)
		report.Unsaved = how.Unsaved
		return e.enqueue(*r, outboxEntry{Report: report, Key: how.Key})
	})
	return err
}

// discard deletes the folders of a box that is removed, and then lets go of the
// caches that they borrowed from.
func (e *Executor) discard(ctx context.Context, f folder, r record) error {
	s, err := e.site(f, r)
	if err != nil {
		return err
	}
	if err := s.Reclaim(ctx, s.box); err != nil {
		return err
	}
	if err := e.keepSave(s); err != nil {
		return err
	}
	if err := removeAll(s.box.Dir); err != nil {
		return err
	}
	return e.cache.Release(r.UID)
}

// removeBox ends the sandbox's processes, and keeps what they had to say.
func (e *Executor) removeBox(ctx context.Context, f folder, r record) error {
	s, err := e.site(f, r)
	if err != nil || r.Start == "" {
		return err
	}
	status := pid1.ExitStatus(s.box.Mounts.Scratch, r.Start)
	if status == nil && r.Ending == nil && r.State == gitshelf.SandboxReady && len(r.Plan.Command) > 0 {
		// The sandbox may stay without its command, for whose end someone may be waiting.
		status = new(terminated)
	}
	if r.Ending == nil || r.Ending.State != gitshelf.SandboxDeleted {
		s.saveLog(ctx, f.path(earlierLog))
	}
	if err := s.Remove(ctx, s.box); err != nil {
		return err
	}
	_, err = f.update(func(r *record) {
		r.Start, r.ExitStatus = "", cmp.Or(r.ExitStatus, status)
	})
	return err
}

// saveLog keeps nothing of a box that never started, or is gone.
func (s site) saveLog(ctx context.Context, path string) {
	log, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer func() { _ = log.Close() }()
	if before, err := log.Stat(); err == nil && s.Logs(ctx, s.box, log) != nil {
		_ = log.Truncate(before.Size()) // it holds the runtime's complaint
	}
}
