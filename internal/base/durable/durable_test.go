package durable_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/durable"
)

func expectEntries(t *testing.T, dir string, want int) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != want {
		t.Errorf("the folder holds %v (%v), want %d entries", entries, err, want)
	}
}

func TestWriteFile_replacesContentAndMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for content, mode := range map[string]os.FileMode{"for everyone": 0o666, "private": 0o600} {
		if err := durable.WriteFile(path, []byte(content), mode); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(path); string(got) != content {
			t.Fatalf("got %q (%v), want %q", got, err, content)
		}
		if info, err := os.Stat(path); err != nil || info.Mode() != mode {
			t.Errorf("got %v (%v), want mode %v", info, err, mode)
		}
	}
	expectEntries(t, filepath.Dir(path), 1)
}

func TestWriteFile_failureLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	if err := durable.MkdirAll(filepath.Join(dir, "taken", "inner"), 0o700); err != nil {
		t.Fatal(err)
	}
	if durable.WriteFile(filepath.Join(dir, "taken"), []byte("x"), 0o600) == nil {
		t.Error("a file replaced a folder")
	}
	expectEntries(t, dir, 1)
	expectEntries(t, filepath.Join(dir, "taken"), 1)
}

func TestStage_failureLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	if _, err := durable.Stage(dir, 0o600, func(io.Writer) error { return io.ErrClosedPipe }); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the writer's error", err)
	}
	expectEntries(t, dir, 0)
}

func TestSyncDir_missing(t *testing.T) {
	if err := durable.SyncDir(filepath.Join(t.TempDir(), "none")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want ErrNotExist", err)
	}
}
