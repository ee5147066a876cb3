package repo

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// flakyStore has one blob, and goes down halfway through it while cut is set.
type flakyStore struct {
	blob.Store
	data []byte
	cut  bool
}

type download struct {
	io.ReadSeeker
	store *flakyStore
}

func (s *flakyStore) Open(context.Context, string) (io.ReadSeekCloser, error) {
	if s.cut {
		return download{bytes.NewReader(s.data[:len(s.data)/2]), s}, nil
	}
	return download{bytes.NewReader(s.data), s}, nil
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadSeeker.Read(p)
	if err != nil && d.store.cut {
		err = outage.Store
	}
	return n, err
}

func (download) Close() error { return nil }

// pushElsewhere journals a commit whose pack is in the store.
func (d *disk) pushElsewhere(uid string) *flakyStore {
	objects := d.EmptyStore()
	tree := objects.PutTree([]odb.Entry{{Name: "a", Mode: filemode.Regular, Hash: objects.Put(plumbing.BlobObject, []byte("a"))}})
	const person = "A <a@example.com> 1 +0000\n"
	commit := objects.Put(plumbing.CommitObject, []byte("tree "+tree.String()+"\nauthor "+person+"committer "+person+"\nA\n"))
	pack, err := objects.PackMade(commit)
	d.check(err)
	project := d.row(uid)
	d.check(d.Journal.(journal.Writes).Append(d.t.Context(), journal.Write{
		ID: rand.Text(), Project: project, Events: []gitshelf.Event{{Seq: project.Seq + 1, Type: gitshelf.EventPush}},
		Refs:  []journal.RefChange{{Name: "refs/heads/main", New: commit}},
		Packs: []journal.Pack{{Checksum: pack.Checksum(), Size: int64(len(pack.Data)), BlobKey: "pack"}},
	}))
	return &flakyStore{data: pack.Data}
}

func TestAcquire_anOutageCostsNoCopy(t *testing.T) {
	for kind, begin := range map[outage.Kind]func(*disk, *flakyStore) (end func()){
		outage.Store: func(_ *disk, store *flakyStore) func() {
			store.cut = true
			return func() { store.cut = false }
		},
		outage.Disk: func(d *disk, _ *flakyStore) func() {
			if _, err := os.Stat("/dev/full"); err != nil {
				d.t.Skip("this system has no /dev/full")
			}
			next := filepath.Join(d.gitDirOf("a"), "packed-refs.new")
			d.check(os.Symlink("/dev/full", next))
			return func() { d.check(os.RemoveAll(next)) }
		},
	} {
		t.Run(string(kind), func(t *testing.T) {
			d := newDisk(t, "a")
			store := d.pushElsewhere("a")
			runner, err := git.NewRunner(t.Context(), git.Options{Processes: 2, Queue: 2})
			d.check(err)
			d.Blobs, d.Git, d.OnRebuild = store, runner, func() { t.Error("the copy was rebuilt") }
			end := begin(d, store)
			snapshot, err := d.Acquire(t.Context(), d.row("a"))
			if err == nil {
				snapshot.Release()
			}
			if got, _ := outage.Of(err); !errors.Is(got, kind) {
				t.Errorf("the outage shows as %v", err)
			}
			if left, _ := filepath.Glob(filepath.Join(packDir(d.gitDirOf("a")), "tmp_*")); len(left) > 0 {
				t.Errorf("it left %v", left)
			}
			end()
			d.acquire("a").Release()
		})
	}
}
