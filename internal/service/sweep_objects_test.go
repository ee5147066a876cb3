package service

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/service/attention"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func TestSweep_takesOnlyAShelfsUnnamedObjects(t *testing.T) {
	y := newYard(t)
	plain, _, err := y.service.Projects.Create(y.ctx, asAdmin, gitshelf.ProjectRequest{Name: "acme/plain", Kind: gitshelf.KindPlain})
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

func TestSweep_keepsObjectsWhileLostPushesMayNameThem(t *testing.T) {
	y := newYard(t)
	unnamed := y.upload(shelf)
	row := y.row(shelf)
	_, err := y.service.copies.Witness.Observe(y.ctx, row.UID, row.Position())
	y.check(err)
	y.service.copies.Witness.Extend(row.UID, row.Position(), journal.Position{Seq: row.Seq + 1, UID: "lost"})
	_, err = y.service.writes.WithRewindReported(y.ctx, row)
	y.check(err)
	y.pass(pastGrace)
	y.sweep()
	y.expectObject(unnamed, true)

	items, _, err := y.service.Attention.List(y.ctx, asAdmin, shelf, attention.Filter{State: gitshelf.AttentionOpen}, input.Page{})
	y.check(err)
	_, err = y.service.Attention.Resolve(y.ctx, asAdmin, shelf, items[0].ID, gitshelf.Resolution{Dismiss: true})
	y.check(err)
	y.sweep()
	y.expectObject(unnamed, false)
}

func TestSweep_buildsNoCopyWhenNothingIsInDoubt(t *testing.T) {
	y := newYard(t)
	y.check(errors.Join(y.name(y.upload(shelf)), y.writeLarge()))
	for _, wantCopies := range []int{0, 1, 0} {
		y.service = y.replica(nil)
		y.sweep()
		if copies, err := fs.Glob(os.DirFS(y.service.copies.Dir), "*.git"); err != nil || len(copies) != wantCopies {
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
		row := journal.LFSObject{State: journal.LFSArriving, Size: p.Size, UsedAt: y.service.Upkeep.Now()}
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
