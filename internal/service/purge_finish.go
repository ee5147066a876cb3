package service

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/manifest"
)

const (
	purgePollInterval = 5 * time.Second
	// purgeRest is how many times as long as a failed try took the next must
	// wait, since writes wait while the database is scrubbed.
	purgeRest = 10
	// purgePatience is how long a caller waits for a backup or a sweep to end.
	purgePatience = 30 * time.Second
)

// purges deletes what purges have left without a name in the journal.
type purges struct {
	service *Service
	// known is how many this server has heard of.
	known int

	mu sync.Mutex
	// caches are the means to empty those of other packages.
	caches []func()
}

func newPurges(s *Service) *purges { return &purges{service: s} }

// run finishes the purges that a crash, an outage or a backup held up.
func (p *purges) run() {
	s := p.service
	for {
		began, rest := time.Now(), purgePollInterval
		if err := p.catchUp(s.ctx); err != nil && !errors.Is(err, lease.ErrHeld) && s.ctx.Err() == nil {
			s.config.Log.Warn("could not finish a purge", "cause", err)
			rest += purgeRest * time.Since(began)
		}
		if timing.Sleep(s.ctx, rest) != nil {
			return
		}
	}
}

func (p *purges) catchUp(ctx context.Context) error {
	states, err := p.service.journal.PurgeStates(ctx)
	if err != nil {
		return err
	}
	if len(states) != p.known {
		p.known = len(states)
		p.forget()
	}
	if !slices.ContainsFunc(states, func(state journal.PurgeState) bool { return !state.Finished }) {
		return nil
	}
	held, release, err := p.service.leases.Try(ctx, lease.Blobs)
	if err != nil {
		return err
	}
	defer release()
	for _, state := range states {
		if !state.Finished {
			err = errors.Join(err, p.finish(held, state.ProjectUID, state.Seq))
		}
	}
	return err
}

// forget empties the caches that are shared by all projects.
func (p *purges) forget() {
	p.service.receiver.Manifests.Store(manifest.NewBuilder())
	p.service.copies.ForgetObjects()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, forget := range p.caches {
		forget()
	}
}

// OnPurge has each function called after a purge on any server, to empty a cache of content.
func (s *Service) OnPurge(forget ...func()) {
	s.purges.mu.Lock()
	defer s.purges.mu.Unlock()
	s.purges.caches = append(s.purges.caches, forget...)
}

// leaveOldHistory has this server stop using it at once. The others notice the
// new epoch by themselves, as this one would.
func (p *purges) leaveOldHistory(ctx context.Context, uid string, mirrors []string) {
	s := p.service
	for _, name := range mirrors {
		s.mirrors.Restart(ctx, uid, name)
	}
	if project, err := s.journal.Project(ctx, uid); err == nil {
		if snapshot, err := s.copies.Acquire(ctx, project); err == nil {
			snapshot.Release()
		}
	}
	p.forget()
}

// finishSoon reports whether it could. If not, run does it later.
func (p *purges) finishSoon(ctx context.Context, uid string, seq int64) bool {
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	patience := time.AfterFunc(purgePatience, giveUp)
	held, release, err := p.service.leases.Wait(waiting, lease.Blobs)
	if patience.Stop(); err != nil {
		return false
	}
	defer release()
	if err = p.finish(held, uid, seq); err != nil && ctx.Err() == nil {
		p.service.config.Log.Warn("could not finish a purge", "uid", uid, "cause", err)
	}
	return err == nil
}

// finish can be repeated. Its caller holds the lease on blobs.
func (p *purges) finish(ctx context.Context, uid string, seq int64) error {
	s := p.service
	all, err := s.journal.Purges(ctx, uid)
	at := slices.IndexFunc(all, func(purge journal.Purge) bool { return purge.Seq == seq })
	if err != nil || at < 0 || all[at].Finished {
		return err
	}
	for _, oid := range all[at].LFS {
		if err := s.receiver.LFS.Erase(ctx, uid, oid); err != nil {
			return err
		}
	}
	for _, key := range all[at].OldPacks {
		if err := s.config.Blobs.Delete(ctx, key); err != nil {
			return err
		}
	}
	if err := s.journal.Scrub(ctx); err != nil {
		return err
	}
	return s.journal.FinishPurge(ctx, uid, seq)
}
