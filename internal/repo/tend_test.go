package repo

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/store/lease"
)

// disk is a manager whose rounds the test runs itself. Each project's uid is its name.
type disk struct {
	*Manager
	t *testing.T
}

func newDisk(t *testing.T, projects ...string) *disk {
	d := &disk{t: t}
	db, err := sqldb.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "journal.db"))
	d.check(err)
	d.Manager, err = Open(Config{
		Dir: t.TempDir(), Journal: db, Leases: lease.NewKeeper(db), Log: slog.New(slog.DiscardHandler),
		CheckpointEvery: 3, OnRebuild: func() {}, OnEvict: func() {},
	})
	d.check(err)
	t.Cleanup(func() { d.check(errors.Join(d.Close(), db.Close())) })
	for _, uid := range projects {
		d.append(journal.Project{Epoch: 1, Project: gitshelf.Project{UID: uid, Name: uid, DefaultBranch: "main"}})
		d.acquire(uid).Release()
	}
	return d
}

func (d *disk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *disk) append(project journal.Project, refs ...journal.RefChange) {
	events := []gitshelf.Event{{Seq: project.Seq + 1, Type: gitshelf.EventProjectUpdated}}
	d.check(d.Journal.(journal.Writes).Append(d.t.Context(), journal.Write{ID: rand.Text(), Project: project, Events: events, Refs: refs}))
}

func (d *disk) row(uid string) journal.Project {
	project, err := d.Journal.Project(d.t.Context(), uid)
	d.check(err)
	return project
}

func (d *disk) acquire(uid string) *Snapshot {
	snapshot, err := d.Acquire(d.t.Context(), d.row(uid))
	d.check(err)
	return snapshot
}

func (d *disk) restart(meanwhile func()) {
	d.check(d.Close())
	meanwhile()
	var err error
	d.Manager, err = Open(d.Config)
	d.check(err)
	d.check(d.survey(d.t.Context()))
}

func (d *disk) keeps(want ...string) {
	d.t.Helper()
	d.check(d.tend(d.t.Context(), new([]string)))
	got, err := filepath.Glob(d.gitDirOf("*"))
	d.check(err)
	if !slices.EqualFunc(got, want, func(path, uid string) bool { return path == d.gitDirOf(uid) }) {
		d.t.Errorf("the disk has %v, want %v", got, want)
	}
}

func TestTend_evictsTheLeastRecentlyUsedButNoneInUse(t *testing.T) {
	d := newDisk(t, "a", "b", "c", "d")
	inUse := d.acquire("a")
	for _, uid := range []string{"d", "c", "b"} {
		d.acquire(uid).Release()
	}
	d.keeps("a", "b", "c", "d")
	d.Budget = d.DiskBytes() - 1
	d.keeps("a", "b", "c")
	d.Budget = 1
	d.keeps("a")
	inUse.Release()
	d.keeps()
	defer d.acquire("d").Release()
	d.keeps("d")
}

func TestTend_countsWhatAnEarlierRunLeft(t *testing.T) {
	d := newDisk(t, "c", "b", "a")
	d.keeps("a", "b", "c")
	d.Budget = d.DiskBytes()
	d.restart(func() {
		d.check(os.WriteFile(filepath.Join(d.gitDirOf("a"), "search.db"), []byte("anything in the folder counts"), 0o600))
		d.check(os.Chtimes(d.gitDirOf("b"), time.Time{}, time.Now().Add(-time.Hour)))
	})
	d.keeps("a", "c")
}

func TestTend_removesWhatIsVoid(t *testing.T) {
	for name, stopped := range map[string]bool{"while running": false, "while stopped": true} {
		t.Run(name, func(t *testing.T) {
			d := newDisk(t, "deleted", "kept", "purged")
			d.keeps("deleted", "kept", "purged")
			deleted, purged := d.row("deleted"), d.row("purged")
			deleted.DeletedAt, purged.Epoch = time.Now(), 2
			d.append(deleted)
			d.append(purged)
			if stopped {
				d.restart(func() { d.check(createRepository(d.gitDirOf("unknown"))) })
			} else {
				snapshot, err := d.Acquire(t.Context(), journal.Project{Epoch: 1, Project: purged.Project})
				d.check(err)
				defer snapshot.Release()
			}
			d.keeps("kept")
		})
	}
}

func TestTend_removesWhatAPowerCutLeft(t *testing.T) {
	d := newDisk(t, "idle", "used")
	d.restart(func() { d.check(os.WriteFile(filepath.Join(d.Dir, trustFile), []byte("another boot"), 0o600)) })
	var rebuilds int
	d.OnRebuild = func() { rebuilds++ }
	d.acquire("used").Release()
	if d.keeps("used"); rebuilds != 1 {
		t.Errorf("%d rebuilds", rebuilds)
	}
}

func TestCheckpoint_followsOthersWritesWithinTheEpoch(t *testing.T) {
	for epoch, want := range map[int64]int{1: 1, 2: 0} {
		d := newDisk(t, "a")
		// As another server would, which then dies.
		_, release, err := d.Leases.Try(t.Context(), "checkpoint/a")
		d.check(err)
		for range d.CheckpointEvery {
			d.append(d.row("a"), journal.RefChange{Name: "refs/tags/" + rand.Text(), New: plumbing.Hash{1}})
		}
		d.acquire("a").Release()
		project := d.row("a")
		project.Epoch = epoch
		d.append(project)
		release()
		d.busy.Wait()
		checkpoints, err := d.Journal.Checkpoints(t.Context(), "a")
		if d.check(err); len(checkpoints) != want {
			t.Errorf("with the project in epoch %d, a copy of epoch 1 made %d checkpoints", epoch, len(checkpoints))
		}
	}
}
