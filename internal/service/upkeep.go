package service

import (
	"context"
	"errors"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/store/quota"
	"github.com/gitshelf/gitshelf/internal/upkeep/sweep"
)

const (
	sweepLease = "sweep"
	// sweepPoll is how often a server asks whether a sweep is due. It first asks
	// that long after its start.
	sweepPoll = 5 * time.Minute
)

// Upkeep is long work that was authorized. It reports its steps as it runs.
type Upkeep[Result any] func(ctx context.Context, step func(gitshelf.UpkeepStep)) (Result, error)

type upkeep struct {
	*Service
	meter quota.Meter
}

func newUpkeep(s *Service) *upkeep {
	meter := quota.Meter{Journal: s.journal, Default: s.config.Quota, Reserve: s.config.Reserve}
	s.receiver.LFS.Ledger = &lfs.Ledger{Journal: s.journal, Meter: meter, Now: s.now}
	return &upkeep{Service: s, meter: meter}
}

func (s *Service) sweeper() sweep.Sweeper {
	return sweep.Sweeper{
		Journal: s.journal, Blobs: s.config.Blobs, LFS: s.receiver.LFS, Vault: s.config.Vault,
		Copies: s.copies, Leases: s.leases, Reserve: s.config.Reserve, Log: s.config.Log, Now: s.now,
	}
}

func (u *upkeep) run() {
	if u.config.SweepEvery <= 0 {
		return
	}
	poll := min(u.config.SweepEvery, sweepPoll)
	for timing.Sleep(u.ctx, poll) == nil {
		if err := u.sweepIfDue(u.ctx); err != nil && !errors.Is(err, lease.ErrHeld) && u.ctx.Err() == nil {
			u.config.Log.Warn("could not sweep", "cause", err)
		}
	}
}

// sweepIfDue goes by the journal, so neither replicas nor restarts change the pace.
func (u *upkeep) sweepIfDue(ctx context.Context) error {
	held, release, err := u.leases.Try(ctx, sweepLease)
	if err != nil {
		return err
	}
	defer release()
	earlier, err := u.journal.Sweeps(held)
	if err != nil || len(earlier) > 0 && u.now().Sub(earlier[0].At).Abs() < u.config.SweepEvery {
		return err
	}
	report, err := u.sweeper().Run(held, gitshelf.SweepRequest{}, func(gitshelf.UpkeepStep) {})
	if len(report.Projects)+report.Packs.Count+report.LFS.Count+report.Uploads > 0 {
		u.config.Log.Info("swept", "projects", len(report.Projects), "packs", report.Packs.Count, "lfs", report.LFS.Count,
			"uploads", report.Uploads, "bytes", report.ProjectBlobs.Bytes+report.Packs.Bytes+report.LFS.Bytes)
	}
	return err
}

// Sweep returns a sweep to run now, after any that is under way.
func (s *Service) Sweep(ctx context.Context, call Call, request gitshelf.SweepRequest) (Upkeep[gitshelf.SweepReport], error) {
	if err := s.permit(ctx, call, auth.ManageServer, auth.Target{}); err != nil {
		return nil, err
	}
	return func(ctx context.Context, step func(gitshelf.UpkeepStep)) (gitshelf.SweepReport, error) {
		held, release, err := s.awaitLease(ctx, sweepLease, func() { step(gitshelf.UpkeepStep{Doing: "waiting for another sweep"}) })
		if err != nil {
			return gitshelf.SweepReport{}, err
		}
		defer release()
		report, err := s.sweeper().Run(held, request, step)
		return report, explain(err)
	}, nil
}

// awaitLease calls onWait if another has the lease.
func (s *Service) awaitLease(ctx context.Context, name string, onWait func()) (context.Context, func(), error) {
	held, release, err := s.leases.Try(ctx, name)
	if errors.Is(err, lease.ErrHeld) {
		onWait()
		return s.leases.Wait(ctx, name)
	}
	return held, release, err
}
