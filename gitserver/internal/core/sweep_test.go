package core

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
	"github.com/gitshelf/gitshelf/gitserver/internal/lease"
	"github.com/gitshelf/gitshelf/gitserver/internal/lfs"
	"github.com/gitshelf/gitshelf/gitserver/internal/sweep"
	"github.com/gitshelf/gitshelf/internal/blob"
	"github.com/gitshelf/gitshelf/internal/journal"
	"github.com/gitshelf/gitshelf/internal/lfspointer"
	"github.com/gitshelf/gitshelf/mirror"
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

func TestSweep_takesOnlyAShelfsUnnamedObjects(t *testing.T) {
	y := newYard(t)
	plain, _, err := y.service.CreateProject(y.ctx, asAdmin, gitshelf.ProjectRequest{Name: "acme/plain", Kind: gitshelf.KindPlain})
	y.check(err)
	named, inHistory, unnamed, ofPlain := y.upload(shelf), y.upload(shelf), y.upload(shelf), y.upload(plain.Name)
	y.check(errors.Join(y.name(named), y.name(inHistory), y.write("index/"+inHistory.OID+".bin", []byte("replaced"))))
	y.pass(pastGrace)
	young := y.upload(shelf)
	if report := y.sweep(); report.LFS != (gitshelf.BlobCount{Count: 1, Bytes: 1000}) || y.usage().LFS != 3000 {
		t.Errorf("swept %+v, and left %+v", report, y.usage())
	}
	for p, want := range map[lfspointer.Pointer]bool{named: true, inHistory: true, young: true, unnamed: false} {
		y.expectObject(p, want)
	}
	y.expectBlob(lfs.Key(plain.UID, ofPlain), true)
	y.expectSound()
}

func TestSweep_buildsNoCopyWhenNothingIsInDoubt(t *testing.T) {
	y := newYard(t)
	y.check(errors.Join(y.name(y.upload(shelf)), y.writeLarge()))
	for _, wantCopies := range []int{0, 1, 0} {
		y.service = y.replica(nil)
		y.sweep()
		if copies, err := fs.Glob(os.DirFS(y.service.config.ReposDir), "*.git"); err != nil || len(copies) != wantCopies {
			t.Errorf("the sweep built %v (%v), want %d", copies, err, wantCopies)
		}
		y.pass(pastGrace)
	}
}

func TestSweep_losesToAWriterThatReliesOnAnOldObject(t *testing.T) {
	for name, race := range map[string]func(*yard, lfspointer.Pointer){
		"a batch, then the sweep, then the push": func(y *yard, p lfspointer.Pointer) {
			if wanted, err := y.writer(shelf).Wants(y.ctx, p); wanted || err != nil {
				y.t.Errorf("the batch wants it (%v)", err)
			}
			y.sweep()
			y.check(y.name(p))
		},
		"the sweep between a push's check and its append": func(y *yard, p lfspointer.Pointer) {
			y.beforeAppend.set(func() error { y.sweep(); return nil })
			y.check(y.name(p))
		},
		"a push after the sweep has read the repository": func(y *yard, p lfspointer.Pointer) {
			y.beforeSwap.set(func() error { return y.name(p) })
			y.sweep()
		},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			p := y.upload(shelf)
			y.pass(pastGrace)
			race(y, p)
			y.pass(pastGrace)
			y.sweep()
			y.expectObject(p, true)
		})
	}
}

func TestSweep_thatWinsMakesTheWriterUploadAgain(t *testing.T) {
	y := newYard(t)
	content := noise(1000)
	p := lfspointer.To(content)
	y.check(y.send(shelf, content))
	y.pass(pastGrace)
	y.beforeDelete.set(func() error {
		wanted, err := y.writer(shelf).Wants(y.ctx, p)
		if named, sent := y.name(p), y.send(shelf, content); !wanted || !errors.Is(named, gitshelf.ErrRefused) || !errors.Is(sent, gitshelf.ErrUnavailable) {
			t.Errorf("while it goes: wanted %t, named: %v, sent: %v", wanted, named, sent)
		}
		return err
	})
	if report := y.sweep(); report.LFS.Count != 1 {
		t.Errorf("swept %+v", report)
	}
	y.check(errors.Join(y.send(shelf, content), y.name(p)))
	y.expectSound()
}

func TestSweep_mendsTheRowsOfKilledUploads(t *testing.T) {
	y := newYard(t)
	arrive := func(content string) lfspointer.Pointer {
		p := lfspointer.To([]byte(content))
		row := journal.LFSObject{State: journal.LFSArriving, Size: p.Size, UsedAt: y.service.now()}
		y.check(y.config.Journal.SwapLFSObject(y.ctx, y.uid, p.OID, journal.LFSObject{}, row, 1<<20))
		return p
	}
	expect := func(want int64) {
		t.Helper()
		if y.sweep(); y.usage().LFS != want {
			t.Errorf("the usage is %+v, want %d", y.usage(), want)
		}
	}
	arrive("never came")
	expect(10)
	y.pass(2 * time.Hour)
	expect(0)
	y.plant(lfs.Key(y.uid, arrive("planted")))
	y.plant(lfs.Key(y.uid, lfspointer.To([]byte("no row"))))
	y.pass(2 * time.Hour)
	expect(14)
	y.pass(pastGrace)
	expect(0)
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

func TestSweep_removesAnExpiredProject(t *testing.T) {
	y := newYard(t)
	y.check(errors.Join(y.writeLarge(), y.config.Vault.Put(y.ctx, "secret", []byte("of a mirror"))))
	unnamed := y.upload(shelf)
	y.check(y.service.DeleteProject(y.ctx, asAdmin, shelf))
	deleted, err := y.config.Journal.Project(y.ctx, y.uid)
	y.check(err)
	y.check(y.config.Journal.Append(y.ctx, journal.Write{
		ID: "mirror", Project: deleted, Events: []gitshelf.Event{{Seq: deleted.Seq + 1}},
		MirrorRows: journal.MirrorRows{Mirrors: []journal.MirrorSettings{{ID: "mirror", SecretID: "secret"}}},
	}))
	y.pass(gitshelf.UndeleteWindow - time.Hour)
	y.sweep()
	y.expectObject(unnamed, true)
	y.expectSound()

	y.pass(2 * time.Hour)
	dry, err := y.trySweep(gitshelf.SweepRequest{DryRun: true})
	y.check(err)
	y.beforeDelete.set(func() error { return errors.New("the store is down") })
	if report, err := y.trySweep(gitshelf.SweepRequest{}); err != nil || !slices.Equal(report.Failures, []string{shelf}) {
		t.Errorf("a sweep that was cut off gave %+v (%v)", report, err)
	}
	if report := y.sweep(); !slices.Equal(report.Projects, []string{shelf}) || report.ProjectBlobs.Count != 2 || !reflect.DeepEqual(report, dry) {
		t.Errorf("swept %+v after a dry run of %+v", report, dry)
	}
	for info, err := range y.config.Blobs.List(y.ctx, "projects/") {
		t.Errorf("%+v is left (%v)", info, err)
	}
	events, _, err := y.config.Journal.Events(y.ctx, y.uid, journal.EventQuery{})
	if _, vaultErr := y.config.Vault.Get(y.ctx, "secret"); err != nil || len(events) > 0 || !errors.Is(vaultErr, mirror.ErrNoSecret) {
		t.Errorf("%d events are left (%v), and the vault says %v", len(events), err, vaultErr)
	}
}

// The clocks of two replicas may disagree on whether the window has closed.
func TestSweep_racesAnUndelete(t *testing.T) {
	y := newYard(t)
	y.check(y.writeLarge())
	y.config.Now = nil
	behind := y.replica(nil)
	undelete := func() error {
		_, err := behind.UndeleteProject(y.ctx, asAdmin, shelf, "")
		return err
	}
	y.check(behind.DeleteProject(y.ctx, asAdmin, shelf))
	y.pass(gitshelf.UndeleteWindow + time.Hour)
	y.beforeRemove.set(undelete)
	if report := y.sweep(); len(report.Projects) > 0 {
		t.Errorf("swept %+v", report)
	}
	y.expectSound()

	y.check(behind.DeleteProject(y.ctx, asAdmin, shelf))
	y.beforeAppend.set(func() error { y.sweep(); return nil })
	if err := undelete(); !errors.Is(err, gitshelf.ErrNotFound) {
		t.Errorf("an undelete that lost gave %v", err)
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
		for _, name := range []string{lease.Blobs, sweepLease} {
			if _, _, err := y.service.leases.Try(y.ctx, name); !errors.Is(err, lease.ErrHeld) {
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
		y.check(errors.Join(y.service.upkeep.sweepIfDue(y.ctx), y.replica(nil).upkeep.sweepIfDue(y.ctx)))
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
