package purge

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/blob"
)

// content is one version of a file. It can be in git, in LFS or in both, and
// can come back in either form, so a purge deals with all of them.
type content struct {
	lfspointer.Pointer
	// raw is the blob of the bytes themselves. It is zero if nobody has them.
	raw   odb.ID
	inLFS bool
	// blank content has nothing to leak, and innocent files will have it too.
	blank bool
	// named says that the request gave its id.
	named bool
	// paths are where it was found within the request's paths, and copies elsewhere.
	paths, copies map[string]bool
}

// blobsOf lists every blob that is the content or points at it.
func (r *Rewrite) blobsOf(c *content) []odb.ID {
	ids := append([]odb.ID{plumbing.ComputeHash(plumbing.BlobObject, c.Encode())}, r.inventory.pointers[c.OID]...)
	if !c.raw.IsZero() {
		ids = append(ids, c.raw)
	}
	return ids
}

// inkWatch notices anything but white space.
type inkWatch struct{ seen bool }

func (w *inkWatch) Write(p []byte) (int, error) {
	w.seen = w.seen || len(bytes.TrimSpace(p)) > 0
	return len(p), nil
}

func (r *Rewrite) contentOfBlob(ctx context.Context, id odb.ID) (content, error) {
	pointer, isPointer, err := lfs.PointerAt(r.store, odb.Entry{Mode: filemode.Regular, Hash: id})
	switch {
	case err != nil:
		return content{}, err
	case isPointer:
		return r.contentInLFS(ctx, pointer)
	}
	c, sum, ink := content{raw: id}, sha256.New(), &inkWatch{}
	if c.Size, err = r.store.Size(id); err != nil {
		return c, err
	}
	if err := r.copyBlob(ctx, io.MultiWriter(sum, ink), id); err != nil {
		return c, err
	}
	c.OID, c.blank = hex.EncodeToString(sum.Sum(nil)), !ink.seen
	c.inLFS, err = r.LFS.Has(ctx, r.Project.UID, c.Pointer)
	return c, err
}

func (r *Rewrite) copyBlob(ctx context.Context, to io.Writer, id odb.ID) error {
	data, err := r.store.Blob(id)
	if errors.Is(err, odb.ErrUnreadable) {
		return r.Git.Run(ctx, git.Command{GitDir: r.snapshot.GitDir(), Args: []string{"cat-file", "blob", id.String()}, Stdout: to, Lengthy: true})
	}
	if err == nil {
		_, err = to.Write(data)
	}
	return err
}

// contentInLFS goes by the stored size, which a pointer may have wrong.
func (r *Rewrite) contentInLFS(ctx context.Context, pointer lfspointer.Pointer) (content, error) {
	c := content{Pointer: pointer}
	size, err := r.LFS.Blobs.Stat(ctx, lfs.Key(r.Project.UID, pointer))
	if errors.Is(err, blob.ErrNotFound) {
		c.blank = pointer.Size == 0
		return c, nil
	}
	if err != nil {
		return c, err
	}
	c.Size, c.inLFS = size, true
	stored, err := r.LFS.Open(ctx, r.Project.UID, c.Pointer)
	if err != nil {
		return c, err
	}
	defer func() { _ = stored.Close() }()
	sum, ink := plumbing.NewHasher(plumbing.BlobObject, size), &inkWatch{}
	_, err = io.Copy(io.MultiWriter(sum, ink), stored)
	c.raw, c.blank = sum.Sum(), !ink.seen
	return c, err
}

// contentNamed finds what an id in the request stands for.
func (r *Rewrite) contentNamed(ctx context.Context, name string) (c content, err error) {
	id, found := plumbing.NewHash(name), false
	switch pointers := r.inventory.pointers[name]; {
	case len(pointers) > 0:
		c, err = r.contentOfBlob(ctx, pointers[0])
		found = true
	case !plumbing.IsHash(name):
		c, err = r.contentInLFS(ctx, lfspointer.Pointer{OID: name})
		found = c.inLFS
	case r.store.IsStored(id):
		if err = r.requireBlob(id); err == nil {
			c, err = r.contentOfBlob(ctx, id)
		}
		found = true
	}
	switch {
	case err != nil:
		return c, err
	case !found:
		return c, refusal.New(gitshelf.ErrNotFound, "%s has no blob or LFS object %.12s", r.Project.Name, name).
			Fix("unless a purge has erased it already, take the id from git rev-parse COMMIT:PATH, or from git lfs ls-files --all --long")
	case c.blank:
		return c, refusal.New(gitshelf.ErrRefused, "%.12s is empty or white space, which leaks nothing and which innocent files share", name).
			Fix("to take a file out of history, name it with --path")
	}
	return c, nil
}

func (r *Rewrite) requireBlob(id odb.ID) error {
	kind, err := r.store.Kind(id)
	if err != nil || kind == plumbing.BlobObject {
		return err
	}
	return refusal.Invalid("%.12s is a %s, and a purge erases files", id, kind).
		Fix("name the file with --path, or take its blob's id from git rev-parse COMMIT:PATH")
}

// strip returns the tree without the request's paths and the erased blobs. A
// folder that this leaves empty goes.
func (r *Rewrite) strip(at place) (odb.ID, error) {
	key := at
	if !r.leadsToPath(at.folder) {
		if holds, err := r.holds(at.tree); !holds {
			return at.tree, err
		}
		key.folder = "/" // it comes out the same wherever it is
	}
	if id, known := r.stripped[key]; known {
		return id, nil
	}
	entries, err := r.store.Tree(at.tree)
	if err != nil {
		return odb.ID{}, err
	}
	kept, changed := make([]odb.Entry, 0, len(entries)), false
	for _, entry := range entries {
		id, err := r.stripEntry(at.folder+entry.Name, entry)
		if err != nil {
			return odb.ID{}, err
		}
		changed = changed || id != entry.Hash
		entry.Hash = id
		if !id.IsZero() {
			kept = append(kept, entry)
		}
	}
	id := at.tree
	if changed {
		id = r.keep(r.store.PutTree(kept))
	}
	r.stripped[key] = id
	return id, nil
}

// stripEntry returns the zero id for an entry that goes.
func (r *Rewrite) stripEntry(path string, entry odb.Entry) (odb.ID, error) {
	switch {
	case r.isPurged(path) || r.erased[entry.Hash] && entry.Mode != filemode.Submodule:
		return odb.ID{}, nil
	case entry.Mode != filemode.Dir:
		return entry.Hash, nil
	}
	id, err := r.strip(place{entry.Hash, path + "/"})
	if id == odb.EmptyTree && id != entry.Hash {
		return odb.ID{}, err
	}
	return id, err
}
