package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

// errUnfinished makes the work queue repeat a try, after the backoff that Start sets.
// The try's problems are already on record.
var errUnfinished = errors.New("the remote still lacks something")

// try is one attempt to bring a remote up to date.
type try struct {
	*Engine
	project  journal.Project
	mirror   journal.Mirror
	began    time.Time
	progress journal.MirrorProgress
	claims   claims
	// limited means that the remote refused for a rate limit, which ends at retryAt if it said so.
	limited bool
	retryAt time.Time
	// secretID names the credential in use.
	secretID string
}

func (t *try) run(ctx context.Context) error {
	refs, err := t.Journal.MirrorRefs(ctx, t.mirror.ID)
	if err != nil {
		return err
	}
	if t.secretID, err = t.secretIDOf(ctx, t.mirror); err != nil {
		return err
	}
	t.claims = newClaims(refs)
	if t.progress.OverwriteSeq != t.mirror.OverwriteSeq {
		t.progress.OverwriteSeq = t.mirror.OverwriteSeq
		for _, ref := range t.mirror.Overwrite {
			t.claims.add(ref.Name, ref.ID)
		}
	}
	// A try in a pause makes no request, and still ends, so that a sync gets its answer.
	if !t.isPaused() {
		stopped, err := t.push(ctx)
		if ctx.Err() != nil || errors.Is(err, journal.ErrMoved) {
			return errors.Join(ctx.Err(), err)
		}
		t.conclude(stopped, err)
	}
	t.progress.Tried, t.progress.TriedAt = t.mirror.Wanted, t.began
	// Items first, so that whoever sees the state also finds them.
	if err := t.alert(ctx); err != nil {
		return err
	}
	if err := t.save(ctx); err != nil || t.progress.Cursor == t.mirror.Wanted {
		return err
	}
	return t.unfinished()
}

// push returns the refs that stay behind.
func (t *try) push(ctx context.Context) ([]journal.StoppedRef, error) {
	target, err := t.Target(ctx, t.project.Name, t.mirror.MirrorSettings)
	if err != nil {
		return nil, err
	}
	far := t.Dialer.Open(target)
	defer far.Close()
	defer func() { t.retryAt, t.limited = far.Limited() }()
	stoppedBefore := map[string]journal.StoppedRef{}
	for _, ref := range t.progress.Stopped {
		stoppedBefore[ref.Ref] = ref
		if ref.Cause == string(remote.Workflow) && ref.Refusal.Asked != t.mirror.Asked {
			far.RenewToken()
		}
	}
	theirs, err := far.Refs(ctx)
	if err != nil {
		return nil, err
	}
	snapshot, err := t.Copies.Acquire(ctx, t.project)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	s := &sender{try: t, far: far, snapshot: snapshot, store: snapshot.Store(), theirs: theirs, stoppedBefore: stoppedBefore}
	stopped, err := s.sendAll(ctx)
	if head := snapshot.Head(); slices.Contains(t.claims.ours[head], s.theirs[head]) && s.store.Has(s.theirs[head]) {
		t.progress.Commit = s.theirs[head].String()
	}
	if _, failed := errors.AsType[*git.ExitError](err); failed {
		snapshot.CheckForDamage()
	}
	return stopped, err
}

func (t *try) conclude(stopped []journal.StoppedRef, err error) {
	p, earlier := &t.progress, t.progress.Failure
	if err == nil {
		p.Failure, p.Stopped = nil, stopped
		if len(stopped) == 0 {
			p.Cursor, p.SyncedAt = t.mirror.Wanted, t.Now()
		}
		return
	}
	p.Failure = FailureOf(err, t.began)
	if !t.retryAt.IsZero() {
		p.Failure.RetryAt, p.Failure.PausedSecretID = t.retryAt, t.secretID
	}
	if earlier != nil {
		p.Failure.Since = earlier.Since
	}
	if earlier == nil || earlier.Cause != p.Failure.Cause {
		t.Log.Warn("a mirror is failing", "project", t.project.Name, "mirror", t.mirror.Name, "cause", err)
	}
}

// FailureOf is what people may see of an error.
func FailureOf(err error, since time.Time) *journal.MirrorFailure {
	if failure, ok := errors.AsType[*remote.Failure](err); ok {
		return &journal.MirrorFailure{Cause: string(failure.Cause), Message: failure.Message, Offer: failure.Offer, Since: since}
	}
	return &journal.MirrorFailure{Cause: string(causeInternal), Message: "the server could not prepare the push", Since: since}
}

func (t *try) alert(ctx context.Context) error {
	if f := t.progress.Failure; f != nil && mayPass(f) && t.Now().Sub(f.Since) < t.OutageGrace {
		return nil
	}
	alerts := advisor{t.project, t.mirror.MirrorSettings}.alerts(t.progress)
	var marks []string
	for i := range alerts {
		marks = append(marks, alerts[i].mark)
		alerts[i].Told = slices.Contains(t.progress.Alerted, alerts[i].mark)
	}
	if slices.Equal(marks, t.progress.Alerted) {
		return nil
	}
	t.progress.Alerted = marks
	return t.Alert(ctx, t.project, t.mirror.MirrorSettings, alerts)
}

// save fails with journal.ErrMoved if another process has worked on the mirror
// meanwhile, so that an older view of the project is never pushed over a newer.
func (t *try) save(ctx context.Context) error {
	if err := t.Journal.SaveMirrorProgress(ctx, t.mirror.ID, t.progress, t.claims.unsaved()); err != nil {
		return err
	}
	t.progress.Version++
	clear(t.claims.changed)
	return nil
}
