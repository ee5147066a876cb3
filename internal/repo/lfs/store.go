// Package lfs keeps the objects that Git LFS pointers name.
package lfs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

// empty is the object that git-lfs never transfers.
var empty = lfspointer.To(nil)

// Store keeps each project's objects apart. An object is present exactly when
// its blob is, and the empty object always is.
type Store struct {
	Blobs blob.Store
	// Ledger may be nil in a store that accounts for nothing, such as a reader's.
	Ledger *Ledger
}

// Key is where an object's bytes are in the blob store.
func Key(projectUID string, p lfspointer.Pointer) string { return blob.LFSPrefix(projectUID) + p.OID }

// Has reports whether the object is present and of that size.
func (s Store) Has(ctx context.Context, projectUID string, p lfspointer.Pointer) (bool, error) {
	if p == empty || !p.Valid() {
		return p == empty, nil
	}
	size, err := s.Blobs.Stat(ctx, Key(projectUID, p))
	if errors.Is(err, blob.ErrNotFound) {
		return false, nil
	}
	return err == nil && size == p.Size, err
}

// Keep is Has for a writer that will rely on the answer: an object that it finds
// is safe from sweeps for long enough to be named.
func (s Store) Keep(ctx context.Context, projectUID string, p lfspointer.Pointer) (bool, error) {
	if s.Ledger != nil && p != empty && p.Valid() {
		if reliable, err := s.Ledger.touch(ctx, projectUID, p.OID); err != nil || !reliable {
			return false, err
		}
	}
	return s.Has(ctx, projectUID, p)
}

// Put streams an object in. Content of another size or hash is refused, and
// never becomes present. So is an object that the quota has no room for.
func (s Store) Put(ctx context.Context, projectUID string, p lfspointer.Pointer, content io.Reader) error {
	if err := Check(p); err != nil {
		return err
	}
	content = &verifier{content: content, want: p, sum: sha256.New()}
	if s.Ledger == nil {
		return s.Blobs.Put(ctx, Key(projectUID, p), content, p.Size)
	}
	since, err := s.Ledger.reserve(ctx, projectUID, p)
	if err != nil {
		return err
	}
	err = s.Blobs.Put(ctx, Key(projectUID, p), content, p.Size)
	return errors.Join(err, s.Ledger.settle(ctx, projectUID, p, since, err == nil))
}

// Open streams an object. The error is blob.ErrNotFound unless [Store.Has] it.
func (s Store) Open(ctx context.Context, projectUID string, p lfspointer.Pointer) (io.ReadSeekCloser, error) {
	missing := fmt.Errorf("open LFS object %.64q of %d bytes: %w", p.OID, p.Size, blob.ErrNotFound)
	switch {
	case p == empty:
		return noContent{strings.NewReader("")}, nil
	case !p.Valid():
		return nil, missing
	}
	content, err := s.Blobs.Open(ctx, Key(projectUID, p))
	if err != nil {
		return nil, err
	}
	size, err := content.Seek(0, io.SeekEnd)
	if err == nil && size != p.Size {
		err = missing
	}
	if err == nil {
		_, err = content.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, content.Close())
	}
	return content, nil
}

type noContent struct{ io.ReadSeeker }

func (noContent) Close() error { return nil }

// Check refuses a pointer that is not valid.
func Check(p lfspointer.Pointer) error {
	if p.Valid() {
		return nil
	}
	return refusal.New(gitshelf.ErrRefused, "oid %.70q with size %d names no LFS object", p.OID, p.Size).
		Fix("give the SHA-256 as 64 lower-case hex digits and the size in bytes, as git lfs pointer --file=FILE prints them")
}

// verifier ends with a refusal, in place of io.EOF, if the content is not the
// object.
type verifier struct {
	content io.Reader
	want    lfspointer.Pointer
	sum     hash.Hash
	read    int64
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.content.Read(p)
	v.sum.Write(p[:n])
	v.read += int64(n)
	switch {
	case v.read > v.want.Size:
		return 0, v.mismatch("is longer than its %d bytes", v.want.Size)
	case err != io.EOF:
		return n, err
	case v.read < v.want.Size:
		return 0, v.mismatch("has %d of its %d bytes", v.read, v.want.Size)
	}
	if got := hex.EncodeToString(v.sum.Sum(nil)); got != v.want.OID {
		return 0, v.mismatch("has the SHA-256 %s", got)
	}
	return n, io.EOF
}

func (v *verifier) mismatch(format string, args ...any) error {
	return refusal.New(gitshelf.ErrRefused, "the content sent for LFS object %s %s", v.want.OID, fmt.Sprintf(format, args...)).
		Fix("run git lfs fsck, which sets damaged objects aside; then, with the original file in place, git add --renormalize . and push again")
}
