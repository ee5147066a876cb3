package lfs

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/blob/folder"
)

var hello = lfspointer.To([]byte("hello"))

func newStore(t *testing.T) Store {
	blobs, err := folder.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return Store{Blobs: blobs}
}

func expectMissing(t *testing.T, store Store, uid string, p lfspointer.Pointer) {
	t.Helper()
	has, err := store.Has(t.Context(), uid, p)
	if _, openErr := store.Open(t.Context(), uid, p); has || err != nil || !errors.Is(openErr, blob.ErrNotFound) {
		t.Errorf("%v in %s: Has gave %v, %v and Open %v", p, uid, has, err, openErr)
	}
}

func expectContent(t *testing.T, store Store, uid, want string) {
	t.Helper()
	p := lfspointer.To([]byte(want))
	has, hasErr := store.Has(t.Context(), uid, p)
	content, err := store.Open(t.Context(), uid, p)
	if err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(content)
	if err := errors.Join(hasErr, err, content.Close()); err != nil || !has || string(got) != want {
		t.Errorf("Has gave %v and Open %q (%v), want %q", has, got, err, want)
	}
}

func TestStore_keepsProjectsApart(t *testing.T) {
	store := newStore(t)
	if err := store.Put(t.Context(), "a", hello, strings.NewReader("hello")); err != nil {
		t.Fatal(err)
	}
	expectContent(t, store, "a", "hello")
	expectContent(t, store, "b", "")
	expectMissing(t, store, "b", hello)
	expectMissing(t, store, "b", lfspointer.Pointer{OID: "../../a/lfs/" + hello.OID, Size: 5})
	expectMissing(t, store, "a", lfspointer.Pointer{OID: hello.OID, Size: 4})
}

func TestStore_Put_refusesOtherContent(t *testing.T) {
	store := newStore(t)
	for _, content := range []string{"jello", "hell", "hello!", ""} {
		for _, reader := range []io.Reader{strings.NewReader(content), iotest.DataErrReader(strings.NewReader(content))} {
			if err := store.Put(t.Context(), "a", hello, reader); !errors.Is(err, gitshelf.ErrRefused) {
				t.Errorf("%q gave %v, want a refusal", content, err)
			}
			expectMissing(t, store, "a", hello)
		}
	}
}
