package folder

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/testkit/blobtest"
)

// open returns a store that must have nothing staged when the test ends.
func open(t *testing.T, dir string) *Store {
	t.Helper()
	store, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if left, err := os.ReadDir(filepath.Join(dir, stagingName)); err != nil || len(left) > 0 {
			t.Errorf("the staging folder holds %v (%v)", left, err)
		}
	})
	return store
}

func TestStore_contract(t *testing.T) {
	blobtest.Run(t, func(t *testing.T) blob.Store { return open(t, filepath.Join(t.TempDir(), "new", "my blobs")) })
}

func TestOpen_removesLeftoversAndKeepsBlobs(t *testing.T) {
	dir := t.TempDir()
	if err := open(t, dir).Put(t.Context(), "a/b", strings.NewReader("kept"), 4); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, stagingName, ".staged-1"), []byte("half"), 0o600); err != nil {
		t.Fatal(err)
	}
	open(t, dir)
	if got, err := os.ReadFile(filepath.Join(dir, "a", "b")); string(got) != "kept" {
		t.Errorf("the blob holds %q (%v)", got, err)
	}
}

func TestStore_Put_keyClashesWithFolder(t *testing.T) {
	store := open(t, t.TempDir())
	put := func(key string) error { return store.Put(t.Context(), key, strings.NewReader("x"), 1) }
	if err := put("a/b"); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"a", "a/b/c"} {
		if put(key) == nil {
			t.Errorf("%q was stored beside a/b", key)
		}
	}
}
