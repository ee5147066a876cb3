package service

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/lease"
	"github.com/gitshelf/gitshelf/internal/upkeep/sweep"
)

func TestSweep_takesAPackAfterADayUnused(t *testing.T) {
	y := newYard(t)
	y.check(y.writeLarge())
	orphan, unknown := y.plant("projects/"+y.uid+"/packs/killed.pack"), y.plant("projects/"+y.uid+"/future/thing")
	foreign := y.plant("projects/another-journals/packs/a.pack")
	one := gitshelf.BlobCount{Count: 1, Bytes: 7}
	for range 2 {
		if report := y.sweep(); report.Waiting != one || report.Foreign != one || report.Packs.Count > 0 {
			t.Errorf("within the grace: %+v", report)
		}
		y.pass(pastGrace / 2)
	}
	dry, err := y.trySweep(gitshelf.SweepRequest{DryRun: true})
	y.check(err)
	y.expectBlob(orphan, true)
	if report := y.sweep(); report.Packs != one || !reflect.DeepEqual(report, dry) {
		t.Errorf("swept %+v after a dry run of %+v", report, dry)
	}
	y.expectBlob(orphan, false)
	y.expectBlob(unknown, true)
	y.expectBlob(foreign, true)
	y.expectSound()
}

func TestSweep_keepsAPackWhoseAppendIsYetToCome(t *testing.T) {
	y := newYard(t)
	y.beforeAppend.set(func() error {
		if report := y.sweep(); report.Waiting.Count != 1 {
			t.Errorf("the sweep did not meet the upload: %+v", report)
		}
		return nil
	})
	y.check(y.writeLarge())
	y.pass(pastGrace)
	if report := y.sweep(); report.Packs.Count+report.Waiting.Count > 0 {
		t.Errorf("swept %+v", report)
	}
	y.expectSound()
}

// However old its packs are, a replica may have just begun to read them.
func TestSweep_keepsAReplacedCheckpointForADay(t *testing.T) {
	y := newYard(t)
	replaced := y.checkpoint().Packs[0].BlobKey
	y.sweep()
	y.pass(10 * pastGrace)
	for _, text := range []string{"one", "two"} {
		y.check(y.write("rules/a.md", []byte(text)))
		y.checkpoint()
	}
	y.sweep()
	y.expectBlob(replaced, true)
	y.pass(pastGrace)
	y.sweep()
	y.expectBlob(replaced, false)
	y.expect(y.replica(nil), "rules/a.md", "two")
	y.expectSound()
}

type withParts struct {
	blob.Store
	uploads []blob.Upload
}

func (s *withParts) Unfinished(context.Context) ([]blob.Upload, error) {
	return slices.Clone(s.uploads), nil
}

func (s *withParts) Abort(_ context.Context, upload blob.Upload) error {
	s.uploads = slices.DeleteFunc(s.uploads, func(u blob.Upload) bool { return u == upload })
	return nil
}

func TestSweep_abortsOnlyItsOwnOldUploads(t *testing.T) {
	store := &withParts{}
	y := newYard(t, func(c *Config) { store.Store, c.Blobs = c.Blobs, store })
	own, old := "projects/"+y.uid+"/lfs/a", time.Now().Add(-pastGrace)
	kept := []blob.Upload{{Key: own, Began: time.Now()}, {Key: "projects/another-journals/lfs/a", Began: old}, {Key: y.uid + "/backup", Began: old}}
	store.uploads = append(slices.Clone(kept), blob.Upload{Key: own, Began: old})
	if dry, err := y.trySweep(gitshelf.SweepRequest{DryRun: true}); err != nil || dry.Uploads != 1 || len(store.uploads) != 4 {
		t.Errorf("a dry run gave %+v (%v), and left %v", dry, err, store.uploads)
	}
	if report := y.sweep(); report.Uploads != 1 || !slices.Equal(store.uploads, kept) {
		t.Errorf("swept %+v, and left %v", report, store.uploads)
	}
}

func TestSweep_stopsAtTheMarkOfAnotherJournal(t *testing.T) {
	y := newYard(t)
	theirs := y.plant("projects/" + y.uid + "/packs/theirs.pack")
	y.sweep()
	y.plant("home/sweep-OFACOPY")
	y.pass(pastGrace)
	for _, request := range []gitshelf.SweepRequest{{DryRun: true}, {}, {}} {
		if _, err := y.trySweep(request); !errors.Is(err, gitshelf.ErrConflict) || !strings.HasSuffix(err.Error(), "gitshelf sweep --take-over") {
			t.Errorf("%+v gave %v", request, err)
		}
	}
	y.expectBlob(theirs, true)
	_, err := y.trySweep(gitshelf.SweepRequest{TakeOver: true})
	y.check(err)
	y.sweep()
	y.expectBlob(theirs, false)
	if marks, err := fs.Glob(os.DirFS(y.blobDir), "home/*"); err != nil || len(marks) != 1 {
		t.Errorf("the marks are %v (%v), want one", marks, err)
	}
}

func TestSweep_deletesOnlyUnderTheBlobsLease(t *testing.T) {
	y := newYard(t)
	orphan := y.plant("projects/" + y.uid + "/packs/killed.pack")
	y.sweep()
	y.pass(pastGrace)
	y.beforeDelete.set(func() error {
		for _, name := range []string{lease.Blobs, "sweep"} {
			if _, _, err := y.service.Upkeep.Leases.Try(y.ctx, name); !errors.Is(err, lease.ErrHeld) {
				t.Errorf("taking the lease %q gave %v", name, err)
			}
		}
		return nil
	})
	y.sweep()
	y.expectBlob(orphan, false)
}

func TestSweep_runsOncePerPeriodAcrossServers(t *testing.T) {
	y := newYard(t, func(c *Config) { c.SweepEvery = sweep.Grace })
	for _, want := range []int{1, 2} {
		y.check(errors.Join(y.service.Upkeep.SweepIfDue(y.ctx), y.replica(nil).Upkeep.SweepIfDue(y.ctx)))
		if sweeps, err := y.config.Journal.Sweeps(y.ctx); err != nil || len(sweeps) != want {
			t.Errorf("%d sweeps ran (%v), want %d", len(sweeps), err, want)
		}
		y.pass(pastGrace)
	}
}

func TestSweep_runsByItselfWhilePushesDo(t *testing.T) {
	y := newYard(t, func(c *Config) { c.SweepEvery, c.CheckpointEvery = 10*time.Millisecond, 2 })
	orphan := y.plant("projects/" + y.uid + "/packs/killed.pack")
	for there := true; there; {
		y.check(errors.Join(y.writeLarge(), y.name(y.upload(shelf))))
		y.pass(pastGrace / 4)
		_, err := os.Stat(y.file(orphan))
		there = err == nil
	}
	y.expectSound()
}
