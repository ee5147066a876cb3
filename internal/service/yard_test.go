package service

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/service/largefiles"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/upkeep/sweep"
	"github.com/gitshelf/gitshelf/mirror/vault"
)

const pastGrace = sweep.Grace + time.Minute

// yard is a service whose clock, blobs and rows a test can tamper with.
type yard struct {
	*stores
	service *Service
	ctx     context.Context
	uid     string
	skew    atomic.Int64
	// Each hook runs once, before the next call of its kind.
	beforeAppend, beforeSwap, beforeRemove, beforeDelete hook
}

type hook struct{ next atomic.Pointer[func() error] }

func (h *hook) set(do func() error) { h.next.Store(&do) }

func (h *hook) run() error {
	if do := h.next.Swap(nil); do != nil {
		return (*do)()
	}
	return nil
}

type hookedJournal struct {
	journal.Journal
	*yard
}

func (j hookedJournal) Append(ctx context.Context, write journal.Write, following ...journal.Write) error {
	return errors.Join(j.beforeAppend.run(), j.Journal.Append(ctx, write, following...))
}

func (j hookedJournal) SwapLFSObject(ctx context.Context, uid, oid string, old, next journal.LFSObject, room int64) error {
	return errors.Join(j.beforeSwap.run(), j.Journal.SwapLFSObject(ctx, uid, oid, old, next, room))
}

func (j hookedJournal) RemoveProject(ctx context.Context, uid string, seq int64) error {
	return errors.Join(j.beforeRemove.run(), j.Journal.RemoveProject(ctx, uid, seq))
}

type hookedBlobs struct {
	blob.Store
	*yard
}

func (b hookedBlobs) Delete(ctx context.Context, key string) error {
	if strings.HasPrefix(key, "projects/") {
		if err := b.beforeDelete.run(); err != nil {
			return err
		}
	}
	return b.Store.Delete(ctx, key)
}

func newYard(t *testing.T, tune ...func(*Config)) *yard {
	t.Parallel()
	y := &yard{stores: newStores(t), ctx: t.Context()}
	sealer, err := seal.New(make([]byte, 32))
	y.check(err)
	c := &y.config
	c.Vault = vault.Sealed{Journal: c.Journal, Sealer: sealer}
	c.Journal, c.Blobs = hookedJournal{c.Journal, y}, hookedBlobs{c.Blobs, y}
	c.Now = func() time.Time { return time.Now().Add(time.Duration(y.skew.Load())) }
	for _, change := range tune {
		change(c)
	}
	y.service = y.replica(nil)
	y.uid = y.row(shelf).UID
	return y
}

func (y *yard) pass(d time.Duration) { y.skew.Add(int64(d)) }

func (y *yard) row(name string) journal.Project {
	y.t.Helper()
	project, err := y.config.Journal.LiveProject(y.ctx, name)
	y.check(err)
	return project
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func (y *yard) write(path string, content []byte) error {
	_, err := y.put(y.service, asAdmin, "", path, string(content))
	return err
}

// writeLarge makes a pack that goes to the blob store.
func (y *yard) writeLarge() error {
	return y.write("index/"+rand.Text()+".bin", noise(journal.MaxInlinePack+1))
}

func (y *yard) writer(project string) largefiles.Writer {
	y.t.Helper()
	writer, err := y.service.LargeFiles.Writer(y.ctx, asAdmin, project)
	y.check(err)
	return writer
}

func (y *yard) send(project string, content []byte) error {
	return y.writer(project).Put(y.ctx, lfspointer.To(content), bytes.NewReader(content))
}

func (y *yard) upload(project string) lfspointer.Pointer {
	y.t.Helper()
	content := noise(1000)
	y.check(y.send(project, content))
	return lfspointer.To(content)
}

func (y *yard) name(p lfspointer.Pointer) error { return y.write("index/"+p.OID+".bin", p.Encode()) }

func (y *yard) file(key string) string { return filepath.Join(y.blobDir, filepath.FromSlash(key)) }

func (y *yard) plant(key string) string {
	y.t.Helper()
	y.check(y.config.Blobs.Put(y.ctx, key, strings.NewReader("planted"), 7))
	return key
}

func (y *yard) expectBlob(key string, want bool) {
	y.t.Helper()
	if _, err := os.Stat(y.file(key)); errors.Is(err, fs.ErrNotExist) == want {
		y.t.Errorf("is %s there? want %t", key, want)
	}
}

func (y *yard) expectObject(p lfspointer.Pointer, want bool) {
	y.t.Helper()
	y.expectBlob(lfs.Key(y.uid, p), want)
}

func (y *yard) trySweep(request gitshelf.SweepRequest) (gitshelf.SweepReport, error) {
	y.t.Helper()
	work, err := y.service.Upkeep.Sweep(y.ctx, asAdmin, request)
	y.check(err)
	return work(y.ctx, func(gitshelf.UpkeepStep) {})
}

func (y *yard) sweep() gitshelf.SweepReport {
	y.t.Helper()
	report, err := y.trySweep(gitshelf.SweepRequest{})
	if y.check(err); len(report.Failures) > 0 {
		y.t.Fatalf("could not sweep %v", report.Failures)
	}
	return report
}

func (y *yard) verify() gitshelf.Verification {
	y.t.Helper()
	work, err := y.service.Upkeep.Verify(y.ctx, asAdmin, "")
	y.check(err)
	checked, err := work(y.ctx, func(gitshelf.UpkeepStep) {})
	y.check(err)
	return checked
}

func (y *yard) expectSound() {
	y.t.Helper()
	if checked := y.verify(); len(checked.Findings) > 0 || checked.Projects == 0 {
		y.t.Errorf("the verification gave %+v", checked)
	}
}

func (y *yard) usage() gitshelf.Usage {
	y.t.Helper()
	usage, err := y.service.Projects.Usage(y.ctx, asAdmin, shelf)
	y.check(err)
	return usage
}

// checkpoint stores each pack of the shelf under a new key.
func (y *yard) checkpoint() journal.Checkpoint {
	y.t.Helper()
	snapshot, err := y.service.copies.Acquire(y.ctx, y.row(shelf))
	y.check(err)
	defer snapshot.Release()
	next := journal.Checkpoint{Seq: snapshot.Seq(), Head: snapshot.Head(), Refs: snapshot.Refs()}
	next.SeqUID, err = y.config.Journal.EventUID(y.ctx, y.uid, next.Seq)
	y.check(err)
	for _, pack := range snapshot.Packs() {
		stored, err := y.service.copies.Upload(y.ctx, y.uid, pack)
		y.check(err)
		next.Packs = append(next.Packs, stored)
	}
	err = y.config.Journal.AddCheckpoint(y.ctx, y.uid, 1, next)
	y.check(err)
	return next
}

// sql changes the journal behind the adapter's back.
func (y *yard) sql(statement string, args ...any) {
	y.t.Helper()
	files, err := filepath.Glob(filepath.Join(filepath.Dir(y.blobDir), "*", "journal.db"))
	y.check(err)
	db, err := sql.Open("sqlite", files[0]+"?_pragma=busy_timeout(60000)")
	y.check(err)
	defer func() { y.check(db.Close()) }()
	result, err := db.ExecContext(y.ctx, statement, args...)
	y.check(err)
	if changed, _ := result.RowsAffected(); changed == 0 {
		y.t.Fatalf("%s changed nothing", statement)
	}
}

// pausedReader runs a function before its first byte.
type pausedReader struct {
	io.Reader
	first *hook
}

func (r pausedReader) Read(p []byte) (int, error) {
	if err := r.first.run(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
