// Package upkeep authorizes and schedules the long jobs that keep data whole:
// backups, verification, sweeps and purges. The packages in internal/upkeep do the work.
package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/orgrules"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/upkeep/archive"
	"github.com/gitshelf/gitshelf/internal/upkeep/sweep"
	"github.com/gitshelf/gitshelf/internal/upkeep/verify"
	"github.com/gitshelf/gitshelf/mirror/engine"
)

// Service is safe for concurrent use.
type Service struct {
	Journal interface {
		journal.Projects
		journal.Events
		journal.AttentionItems
		journal.Mirrors
		journal.Archive
		journal.Upkeep
		journal.Purges
	}
	Access   *access.Checker
	Writes   *write.Engine
	Copies   *repo.Manager
	Blobs    blob.Store
	LFS      lfs.Store
	Git      *git.Runner
	Leases   *lease.Keeper
	Mirrors  *engine.Engine
	OrgRules *orgrules.Service
	Verifier verify.Verifier
	Sweeper  sweep.Sweeper
	// SweepEvery is the time between sweeps. Zero makes none.
	SweepEvery time.Duration
	Now        func() time.Time
	Log        *slog.Logger
	// Lifetime ends when the server closes.
	Lifetime context.Context

	// knownPurges is how many this server has heard of. It belongs to FinishPurges.
	knownPurges int
	cachesMu    sync.Mutex
	// caches empty those of other packages after a purge.
	caches []func()
}

const (
	sweepLease = "sweep"
	// sweepPoll is how often a server asks whether a sweep is due. It first asks
	// that long after its start.
	sweepPoll = 5 * time.Minute
)

// Job is long work that was authorized. It reports its steps as it runs.
type Job[Result any] func(ctx context.Context, step func(gitshelf.UpkeepStep)) (Result, error)

// SweepWhenDue runs the regular sweeps until ctx ends.
func (s *Service) SweepWhenDue(ctx context.Context) {
	if s.SweepEvery <= 0 {
		return
	}
	poll := min(s.SweepEvery, sweepPoll)
	for timing.Sleep(ctx, poll) == nil {
		if err := s.SweepIfDue(ctx); err != nil && !errors.Is(err, lease.ErrHeld) && ctx.Err() == nil {
			s.Log.Warn("could not sweep", "cause", err)
		}
	}
}

// SweepIfDue goes by the journal, so neither replicas nor restarts change the pace.
func (s *Service) SweepIfDue(ctx context.Context) error {
	held, release, err := s.Leases.Try(ctx, sweepLease)
	if err != nil {
		return err
	}
	defer release()
	earlier, err := s.Journal.Sweeps(held)
	if err != nil || len(earlier) > 0 && s.Now().Sub(earlier[0].At).Abs() < s.SweepEvery {
		return err
	}
	report, err := s.Sweeper.Run(held, gitshelf.SweepRequest{}, func(gitshelf.UpkeepStep) {})
	if len(report.Projects)+report.Packs.Count+report.LFS.Count+report.Uploads > 0 {
		s.Log.Info("swept", "projects", len(report.Projects), "packs", report.Packs.Count, "lfs", report.LFS.Count,
			"uploads", report.Uploads, "bytes", report.ProjectBlobs.Bytes+report.Packs.Bytes+report.LFS.Bytes)
	}
	return err
}

// Sweep returns a sweep to run now, after any that is under way.
func (s *Service) Sweep(ctx context.Context, call access.Call, request gitshelf.SweepRequest) (Job[gitshelf.SweepReport], error) {
	if err := s.Access.Permit(ctx, call, auth.ManageServer, auth.Target{}); err != nil {
		return nil, err
	}
	return func(ctx context.Context, step func(gitshelf.UpkeepStep)) (gitshelf.SweepReport, error) {
		held, release, err := s.awaitLease(ctx, sweepLease, func() { step(gitshelf.UpkeepStep{Doing: "waiting for another sweep"}) })
		if err != nil {
			return gitshelf.SweepReport{}, err
		}
		defer release()
		report, err := s.Sweeper.Run(held, request, step)
		return report, repo.Explain(err)
	}, nil
}

// awaitLease calls onWait if another has the lease.
func (s *Service) awaitLease(ctx context.Context, name string, onWait func()) (context.Context, func(), error) {
	held, release, err := s.Leases.Try(ctx, name)
	if errors.Is(err, lease.ErrHeld) {
		onWait()
		return s.Leases.Wait(ctx, name)
	}
	return held, release, err
}

// Verify returns a verification of one project, or with "" of all that are live
// or can be restored.
func (s *Service) Verify(ctx context.Context, call access.Call, name string) (Job[gitshelf.Verification], error) {
	if err := s.Access.Permit(ctx, call, auth.ManageServer, auth.Target{}); err != nil {
		return nil, err
	}
	projects, err := s.projectsToVerify(ctx, call, name)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, step func(gitshelf.UpkeepStep)) (gitshelf.Verification, error) {
		all := gitshelf.Verification{Findings: []gitshelf.Finding{}}
		for i, project := range projects {
			one, err := s.verifyProject(ctx, project.Project, func(doing string) {
				step(gitshelf.UpkeepStep{Project: project.Name, Doing: fmt.Sprintf("%s (project %d of %d)", doing, i+1, len(projects))})
			})
			if err != nil {
				return all, repo.Explain(fmt.Errorf("verify %s: %w", project.Name, err))
			}
			all.Projects, all.Events, all.Refs = all.Projects+one.Projects, all.Events+one.Events, all.Refs+one.Refs
			all.LFS = gitshelf.BlobCount{Count: all.LFS.Count + one.LFS.Count, Bytes: all.LFS.Bytes + one.LFS.Bytes}
			all.Findings = append(all.Findings, one.Findings...)
		}
		if name == "" {
			lost, err := s.lostProjects(ctx)
			all.Findings = append(all.Findings, lost...)
			return all, err
		}
		return all, nil
	}, nil
}

func (s *Service) projectsToVerify(ctx context.Context, call access.Call, name string) ([]journal.Project, error) {
	if name != "" {
		project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
		return []journal.Project{project}, err
	}
	live, err := s.Journal.Projects(ctx, journal.ProjectQuery{})
	if err != nil {
		return nil, err
	}
	deleted, err := s.Journal.Projects(ctx, journal.ProjectQuery{DeletedSince: s.Now().Add(-gitshelf.UndeleteWindow)})
	return append(live, deleted...), err
}

// verifyProject takes the lease for one project at a time, so that a purge need
// not wait for all.
func (s *Service) verifyProject(ctx context.Context, project gitshelf.Project, step func(doing string)) (gitshelf.Verification, error) {
	held, release, err := s.awaitLease(ctx, lease.Blobs, func() { step("waiting for a backup, purge or sweep") })
	if err != nil {
		return gitshelf.Verification{}, err
	}
	defer release()
	result, err := s.Verifier.Project(held, project, step)
	if err != nil {
		return result, err
	}
	step("checking the bare copy")
	damage, err := s.Copies.Check(ctx, project.UID)
	if damage != nil {
		result.Findings = append(result.Findings, gitshelf.Finding{
			Project: project.Name, Kind: gitshelf.DamageCopy,
			Message: fmt.Sprintf("this server's bare copy was damaged: %v", damage),
			Fix:     "none is needed, since the copy is rebuilt at its next use; if it happens again, check the disk",
		})
	}
	return result, err
}

// lostProjects finds the copies whose projects the journal has lost altogether,
// and which so have no attention item.
func (s *Service) lostProjects(ctx context.Context) (findings []gitshelf.Finding, _ error) {
	for _, aside := range s.Copies.Asides() {
		if _, err := s.Journal.Project(ctx, aside.ProjectUID); errors.Is(err, journal.ErrNotFound) {
			name := cmp.Or(aside.ProjectName, "ORG/NAME")
			findings = append(findings, gitshelf.Finding{
				Project: name, Kind: gitshelf.DamageCopy,
				Fix:     fmt.Sprintf("delete the folder, and unless the project was deleted on purpose, first bring it back: gitshelf project import %s %s", name, shell.Quote(aside.Dir)),
				Message: fmt.Sprintf("the journal has no such project, and this server has its history in %s", aside.Dir),
			})
		} else if err != nil {
			return nil, err
		}
	}
	return findings, nil
}

// recheckBytes is how much of a backup is sent between looks at the caller's access.
const recheckBytes = 16 << 20

// MayBackUp refuses a caller whom Backup would.
func (s *Service) MayBackUp(ctx context.Context, call access.Call) error {
	return s.Access.Permit(ctx, call, auth.ManageServer, auth.Target{})
}

// Backup writes the server as of one moment. Once nothing more can be refused,
// it gives begin the length and gets from it where to write. dataDir holds a
// copy of the journal meanwhile.
func (s *Service) Backup(ctx context.Context, call access.Call, dataDir string, options gitshelf.BackupOptions, begin func(bytes int64) io.Writer) (err error) {
	// First, since whoever cuts a backup short has still seen its start.
	_, err = s.Writes.Record(ctx, write.DirectoryRequest{Call: call, Action: auth.ManageServer, Decide: func(c *journal.Change) error {
		c.Event.Type = gitshelf.EventBackupStarted
		return nil
	}})
	if err != nil {
		return err
	}
	ctx, cancel := timing.CancelWith(ctx, s.Lifetime)
	defer cancel()
	held, release, err := s.Leases.Wait(ctx, lease.Blobs)
	if err != nil {
		return err
	}
	defer release()
	taken, err := archive.Take(held, archive.Source{Journal: s.Journal, Blobs: s.Blobs, DataDir: dataDir, SkipMissing: options.SkipMissing}, s.Now())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, taken.Close()) }()
	check := func() error { return s.MayBackUp(held, call) }
	if err := check(); err != nil {
		return err
	}
	return taken.Write(held, &checkedWriter{to: begin(taken.Bytes()), check: check})
}

// checkedWriter ends a long transfer to someone who has lost their access.
type checkedWriter struct {
	to        io.Writer
	check     func() error
	unchecked int
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	w.unchecked += len(p)
	if w.unchecked > recheckBytes {
		if err := w.check(); err != nil {
			return 0, err
		}
		w.unchecked = 0
	}
	return w.to.Write(p)
}
