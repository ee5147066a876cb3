package service

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror"
)

func TestSweep_removesAnExpiredProject(t *testing.T) {
	y := newYard(t)
	y.check(errors.Join(y.writeLarge(), y.config.Vault.Put(y.ctx, "secret", []byte("of a mirror"))))
	unnamed := y.upload(shelf)
	y.check(y.service.Projects.Delete(y.ctx, asAdmin, shelf))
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
		_, err := behind.Projects.Undelete(y.ctx, asAdmin, shelf, "")
		return err
	}
	y.check(behind.Projects.Delete(y.ctx, asAdmin, shelf))
	y.pass(gitshelf.UndeleteWindow + time.Hour)
	y.beforeRemove.set(undelete)
	if report := y.sweep(); len(report.Projects) > 0 {
		t.Errorf("swept %+v", report)
	}
	y.expectSound()

	y.check(behind.Projects.Delete(y.ctx, asAdmin, shelf))
	y.beforeAppend.set(func() error { y.sweep(); return nil })
	if err := undelete(); !errors.Is(err, gitshelf.ErrNotFound) {
		t.Errorf("an undelete that lost gave %v", err)
	}
}
