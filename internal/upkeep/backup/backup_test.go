package backup

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/blob/folder"
)

const journal = "the journal"

var blobs = map[string]string{
	"projects/a/lfs/empty": "",
	"projects/a/lfs/block": strings.Repeat("b", blockBytes),
	// Too long a name for a plain tar header.
	"projects/a/packs/" + strings.Repeat("n", 120): "a pack",
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWriter(t *testing.T, stored map[string]string) (*Writer, blob.Store) {
	store := must(folder.Open(t.TempDir()))
	for key, content := range stored {
		must(0, store.Put(t.Context(), key, strings.NewReader(content), int64(len(content))))
	}
	return must(NewWriter(Content{
		Header: Header{Time: time.Now()}, Journal: io.NewSectionReader(strings.NewReader(journal), 0, int64(len(journal))), Store: store,
		Blobs: func(yield func(blob.Info, error) bool) {
			for _, key := range slices.Sorted(maps.Keys(stored)) {
				if !yield(blob.Info{Key: key, Size: int64(len(stored[key]))}, nil) {
					return
				}
			}
		},
	})), store
}

func written(t *testing.T, stored map[string]string) []byte {
	var stream bytes.Buffer
	w, _ := newWriter(t, stored)
	must(0, w.Write(t.Context(), &stream))
	if w.Bytes() != int64(stream.Len()) {
		t.Fatalf("it promised %d bytes and wrote %d", w.Bytes(), stream.Len())
	}
	return stream.Bytes()
}

func check(stream []byte) error {
	r, err := NewReader(bytes.NewReader(stream))
	if err != nil {
		return err
	}
	return r.Check()
}

func TestReader_givesBackWhatWasWritten(t *testing.T) {
	r := must(NewReader(bytes.NewReader(written(t, blobs))))
	var gotJournal strings.Builder
	got := map[string]string{}
	must(0, r.Journal(&gotJournal))
	must(0, r.Blobs(func(key string, content io.Reader, _ int64) error {
		got[key] = string(must(io.ReadAll(content)))
		return nil
	}))
	if gotJournal.String() != journal || !maps.Equal(got, blobs) || r.Header.Blobs != len(blobs) {
		t.Errorf("got %q, %q and %+v", &gotJournal, got, r.Header)
	}
}

func TestWriter_makesAPlainTarWithASumAtItsEnd(t *testing.T) {
	stream := written(t, blobs)
	files := tar.NewReader(bytes.NewReader(stream))
	for must(files.Next()).Name != "sha256" {
	}
	if got, want := string(must(io.ReadAll(files))), fmt.Sprintf("%x\n", sha256.Sum256(stream[:len(stream)-1536])); got != want {
		t.Errorf("the sum is %q, want %q", got, want)
	}
	if _, err := files.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("after the sum: %v", err)
	}
}

func TestReader_noticesACutOrAChangedByteAnywhere(t *testing.T) {
	stream := written(t, blobs)
	for i := 0; i < len(stream); i += 16 {
		if err := check(stream[:i]); !errors.Is(err, ErrCut) && (i >= blockBytes || !errors.Is(err, ErrNotBackup)) {
			t.Fatalf("cut at %d: %v", i, err)
		}
		stream[i] ^= 1
		if check(stream) == nil {
			t.Fatalf("byte %d was changed unnoticed", i)
		}
		stream[i] ^= 1
	}
	if err := check(append(stream, 0)); !errors.Is(err, ErrDamaged) {
		t.Errorf("with a byte more: %v", err)
	}
}

func TestReader_refusals(t *testing.T) {
	newer := bytes.Replace(written(t, nil), []byte(`"format":1`), []byte(`"format":2`), 1)
	for want, stream := range map[string][]byte{
		"upgrade gitshelf":      newer,
		"stray file":            written(t, map[string]string{"home/marker": "x"}),
		"not a gitshelf backup": bytes.Repeat([]byte("text\n"), 1000),
	} {
		if err := check(stream); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWriter_blobThatChangedLeavesNoEnd(t *testing.T) {
	w, store := newWriter(t, blobs)
	must(0, store.Put(t.Context(), "projects/a/lfs/block", strings.NewReader("short"), 5))
	var stream bytes.Buffer
	if err := w.Write(t.Context(), &stream); err == nil || !errors.Is(check(stream.Bytes()), ErrCut) {
		t.Errorf("the write gave %v, and the check %v", err, check(stream.Bytes()))
	}
}
