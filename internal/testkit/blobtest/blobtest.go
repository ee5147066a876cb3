// Package blobtest is the contract that every blob store passes.
package blobtest

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf/internal/store/blob"
)

const key = "projects/uid-1/packs/pack_a.pack"

// Run tests an adapter. Each call of open returns an empty store.
func Run(t *testing.T, open func(*testing.T) blob.Store) {
	for name, test := range map[string]func(fixture){
		"Put_replaces":    putReplaces,
		"Put_failures":    putFailures,
		"Put_racing":      putRacing,
		"Open_seeks":      openSeeks,
		"Delete":          deletes,
		"List":            lists,
		"List_refusals":   listRefusals,
		"Store_missing":   missing,
		"Store_badKeys":   badKeys,
		"Store_cancelled": cancelled,
	} {
		t.Run(name, func(t *testing.T) { test(fixture{T: t, store: open(t)}) })
	}
}

type fixture struct {
	*testing.T
	store blob.Store
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) put(key, content string) error {
	return f.store.Put(f.Context(), key, strings.NewReader(content), int64(len(content)))
}

func (f fixture) get(key string) (string, error) {
	reader, err := f.store.Open(f.Context(), key)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(reader)
	return string(content), errors.Join(err, reader.Close())
}

func (f fixture) expect(key, want string) {
	f.Helper()
	if got, err := f.get(key); err != nil || got != want {
		f.Errorf("%s holds %.40q (%v), want %.40q", key, got, err, want)
	}
	if size, err := f.store.Stat(f.Context(), key); err != nil || size != int64(len(want)) {
		f.Errorf("%s has size %d (%v), want %d", key, size, err, len(want))
	}
}

func (f fixture) expectMissing(key string) {
	f.Helper()
	if _, err := f.store.Open(f.Context(), key); !errors.Is(err, blob.ErrNotFound) {
		f.Errorf("opening %s gave %v, want ErrNotFound", key, err)
	}
	if _, err := f.store.Stat(f.Context(), key); !errors.Is(err, blob.ErrNotFound) {
		f.Errorf("the size of %s gave %v, want ErrNotFound", key, err)
	}
}

func putReplaces(f fixture) {
	for _, content := range []string{strings.Repeat("large\x00\xff", 1<<17), "short", ""} {
		f.ok(f.put(key, content))
		f.expect(key, content)
	}
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

func putFailures(f fixture) {
	errBroken := errors.New("the content broke")
	thenBreak := func(text string) io.Reader {
		return io.MultiReader(strings.NewReader(text), iotest.ErrReader(errBroken))
	}
	f.ok(f.put(key, "before"))
	for _, target := range []string{key, "fresh"} {
		ctx, cancel := context.WithCancel(f.Context())
		for name, test := range map[string]struct {
			ctx     context.Context
			content io.Reader
			size    int64
			cause   error
		}{
			"short":             {f.Context(), strings.NewReader("four"), 5, nil},
			"long":              {f.Context(), strings.NewReader("four"), 3, nil},
			"negative size":     {f.Context(), strings.NewReader(""), -1, nil},
			"broken midway":     {f.Context(), thenBreak("four"), 8, errBroken},
			"broken at its end": {f.Context(), thenBreak("four"), 4, errBroken},
			"cancelled midway": {ctx, readerFunc(func([]byte) (int, error) {
				cancel()
				return 1, nil
			}), 1 << 10, context.Canceled},
		} {
			err := f.store.Put(test.ctx, target, test.content, test.size)
			if err == nil || test.cause != nil && !errors.Is(err, test.cause) {
				f.Errorf("%s: got %v, want an error (cause: %v)", name, err, test.cause)
			}
		}
		cancel()
	}
	f.expect(key, "before")
	f.expectMissing("fresh")
}

func putRacing(f fixture) {
	var contents []string
	for _, letter := range "abcdef" {
		contents = append(contents, strings.Repeat(string(letter), 1<<18))
	}
	var group errgroup.Group
	for _, content := range contents {
		group.Go(func() error {
			if err := f.put(key, content); err != nil {
				return err
			}
			got, err := f.get(key)
			if err == nil && !slices.Contains(contents, got) {
				return errors.New("a reader saw what no writer wrote")
			}
			return err
		})
	}
	f.ok(group.Wait())
}

func openSeeks(f fixture) {
	const content = "the content of a blob"
	f.ok(f.put(key, content))
	reader, err := f.store.Open(f.Context(), key)
	f.ok(err)
	f.ok(errors.Join(iotest.TestReader(reader, []byte(content)), reader.Close()))
}

func deletes(f fixture) {
	f.ok(f.put(key, "goes"))
	f.ok(f.put(key+"2", "stays"))
	for range 2 {
		f.ok(f.store.Delete(f.Context(), key))
		f.expectMissing(key)
	}
	f.expect(key+"2", "stays")
}

func missing(f fixture) {
	f.ok(f.put(key, "stays"))
	for _, absent := range []string{"none", "no/such/folder", "projects/uid-1", key + "/below"} {
		f.expectMissing(absent)
		f.ok(f.store.Delete(f.Context(), absent))
	}
	f.expect(key, "stays")
}

func badKeys(f fixture) {
	for _, bad := range []string{"", ".", "..", "../a", "a/../b", "a/./b", "/a", "a/", "a//b", "a b", `a\b`, "a\n", "a\x00", "é", "+a"} {
		_, openErr := f.store.Open(f.Context(), bad)
		_, statErr := f.store.Stat(f.Context(), bad)
		for _, err := range []error{f.put(bad, "content"), openErr, statErr, f.store.Delete(f.Context(), bad)} {
			if err == nil || errors.Is(err, blob.ErrNotFound) {
				f.Errorf("key %q gave %v, want a refusal", bad, err)
			}
		}
	}
}

func cancelled(f fixture) {
	f.ok(f.put(key, "before"))
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	_, openErr := f.store.Open(ctx, key)
	_, statErr := f.store.Stat(ctx, key)
	for _, err := range []error{f.store.Put(ctx, key, strings.NewReader("after"), 5), openErr, statErr, f.store.Delete(ctx, key)} {
		if !errors.Is(err, context.Canceled) {
			f.Errorf("got %v, want context.Canceled", err)
		}
	}
	f.expect(key, "before")
}
