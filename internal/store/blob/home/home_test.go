package home

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/store/blob/folder"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const inBucket = "s3://bucket"

type settings map[string]string

func (s settings) Setting(_ context.Context, name string) (string, error) { return s[name], nil }

func (s settings) SwapSetting(_ context.Context, name, old, value string) error {
	if s[name] != old {
		return journal.ErrMoved
	}
	s[name] = value
	return nil
}

// fixture has a second folder stand for a bucket.
type fixture struct {
	*testing.T
	Record
	bucket *folder.Store
}

func newFixture(t *testing.T) fixture {
	f := fixture{T: t}
	f.Record, f.bucket = Record{Settings: settings{}, Folder: f.emptyStore()}, f.emptyStore()
	return f
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) emptyStore() *folder.Store {
	store, err := folder.Open(f.TempDir())
	f.ok(err)
	return store
}

func (f fixture) storeBlob() {
	f.ok(f.Folder.Put(f.Context(), "projects/a", strings.NewReader("a"), 1))
}

func (f fixture) refused(store *folder.Store, location, want string) {
	f.Helper()
	if err := f.Claim(f.Context(), store, location); err == nil || !strings.Contains(err.Error(), want) {
		f.Fatalf("got %v, want %q", err, want)
	}
}

func TestRecord_Claim_followsACopyButNotBack(t *testing.T) {
	f := newFixture(t)
	f.ok(f.Claim(t.Context(), f.Folder, InFolder))
	f.storeBlob()
	f.refused(f.bucket, inBucket, "start without --blobs")
	f.ok(f.Claim(t.Context(), f.Folder, InFolder))

	f.ok(os.CopyFS(f.bucket.Dir(), os.DirFS(f.Folder.Dir())))
	f.ok(f.Claim(t.Context(), f.bucket, inBucket))
	f.refused(f.Folder, InFolder, "are in "+inBucket)
	f.refused(f.emptyStore(), "s3://other", "are in "+inBucket)
	f.ok(f.Claim(t.Context(), f.bucket, inBucket))
}

func TestRecord_Claim_leavesAnUnusedFolder(t *testing.T) {
	f := newFixture(t)
	f.ok(f.Claim(t.Context(), f.Folder, InFolder))
	f.ok(f.Claim(t.Context(), f.bucket, inBucket))
	f.refused(f.Folder, InFolder, "are in "+inBucket)
}

func TestRecord_Claim_guardsAFolderWithoutARecord(t *testing.T) {
	f := newFixture(t)
	f.storeBlob()
	f.refused(f.bucket, inBucket, "start without --blobs")
}

func TestRecord_Claim_noticesALostStore(t *testing.T) {
	f := newFixture(t)
	f.ok(f.Claim(t.Context(), f.Folder, InFolder))
	f.Folder = f.emptyStore()
	f.refused(f.Folder, InFolder, "are missing")
	f.refused(f.bucket, inBucket, "lost for good")

	_, fix, _ := strings.Cut(f.Claim(t.Context(), f.Folder, InFolder).Error(), "put an empty file named ")
	f.ok(f.Folder.Put(t.Context(), strings.Fields(fix)[0], strings.NewReader(""), 0))
	f.ok(f.Claim(t.Context(), f.Folder, InFolder))
}
