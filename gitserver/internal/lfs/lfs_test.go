package lfs

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/blob"
	"github.com/gitshelf/gitshelf/internal/blob/folder"
)

const (
	helloOID     = "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"
	helloPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:" + helloOID + "\nsize 5\n"
)

var hello = Pointer{OID: helloOID, Size: 5}

func TestPointer_Encode(t *testing.T) {
	for content, want := range map[string]string{"hello": helloPointer, "": ""} {
		if got := string(PointerTo([]byte(content)).Encode()); got != want {
			t.Errorf("%q gave %q, want %q", content, got, want)
		}
	}
}

func TestParsePointer(t *testing.T) {
	with := func(from, to string) string { return strings.ReplaceAll(helloPointer, from, to) }
	extension := "ext-0-crypt sha256:" + helloOID + "\n"
	for text, want := range map[string]bool{
		helloPointer:                   true,
		with("\n", "\r\n"):             true,
		with("\n", "\n\n"):             true,
		with("5\n", "5"):               true,
		with("git-lfs", "hawser"):      true,
		with("oid ", extension+"oid "): true,
		"":                             false,
		"hello":                        false,
		with("v1", "v2"):               false,
		with("sha256", "sha512"):       false,
		with("2cf", "2CF"):             false,
		with("2cf", "../"):             false,
		with("size 5", "size -5"):      false,
		with("size 5", "size five"):    false,
		with("size 5\n", ""):           false,
		helloPointer + "more text\n":   false,
		helloPointer + extension:       false,
		helloPointer + strings.Repeat("\n", MaxPointerBytes): false,
	} {
		if got, ok := ParsePointer([]byte(text)); ok != want || ok && got != hello {
			t.Errorf("%q gave %v, %v", text, got, ok)
		}
	}
}

func newStore(t *testing.T) Store {
	blobs, err := folder.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return Store{Blobs: blobs}
}

func expectMissing(t *testing.T, store Store, uid string, p Pointer) {
	t.Helper()
	has, err := store.Has(t.Context(), uid, p)
	if _, openErr := store.Open(t.Context(), uid, p); has || err != nil || !errors.Is(openErr, blob.ErrNotFound) {
		t.Errorf("%v in %s: Has gave %v, %v and Open %v", p, uid, has, err, openErr)
	}
}

func expectContent(t *testing.T, store Store, uid, want string) {
	t.Helper()
	p := PointerTo([]byte(want))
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
	expectMissing(t, store, "b", Pointer{OID: "../../a/lfs/" + helloOID, Size: 5})
	expectMissing(t, store, "a", Pointer{OID: helloOID, Size: 4})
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
