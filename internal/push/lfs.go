package push

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/attributes"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/manifest"
)

const parallelLookups = 8

// lookUpPointers asks the blob store about the pack's pointers now, so that the
// project's other writers do not wait while the rules do.
func (p *Push) lookUpPointers(ctx context.Context) error {
	if p.judge.Project.Kind != gitshelf.KindShelf {
		return nil
	}
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(parallelLookups)
	for id := range p.Received.IDs() {
		pointer, ok, err := p.pointerIn(id)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return cmp.Or(lookups.Wait(), err)
		}
		if ok {
			lookups.Go(func() error {
				_, err := p.judge.LFS.Has(ctx, pointer)
				return err
			})
		}
	}
	return lookups.Wait()
}

func (p *Push) pointerIn(id odb.ID) (lfspointer.Pointer, bool, error) {
	if kind, err := p.store.Kind(id); err != nil || kind != plumbing.BlobObject {
		return lfspointer.Pointer{}, false, err
	}
	return lfs.PointerAt(p.store, odb.Entry{Mode: filemode.Regular, Hash: id})
}

// moveRawToLFS does what git-lfs would have done for a writer that had it: each
// file at an LFS path becomes an object and a pointer.
func (p *Push) moveRawToLFS(ctx context.Context, from, to odb.ID) (odb.ID, error) {
	var edits []odb.Edit
	err := p.judge.EachRaw(ctx, from, to, func(change odb.Change) error {
		content, err := p.store.Blob(change.New.Hash)
		if err != nil {
			return err
		}
		if !p.judge.Past.IsEmpty() && p.judge.Past.TookLFS(lfspointer.To(content).OID) {
			return p.judge.RefusePurgedFile(change.Path)
		}
		pointer, err := p.judge.LFS.Add(ctx, content)
		edits = append(edits, odb.Edit{Path: change.Path, Mode: change.New.Mode, ID: p.store.Put(plumbing.BlobObject, pointer.Encode())})
		return err
	})
	if err != nil {
		return odb.ID{}, err
	}
	return p.store.EditTree(to, edits)
}

// trackOversize gives each file that is too large for a shelf an LFS path.
func (p *Push) trackOversize(tree odb.ID, files []gitshelf.FileEdit) (odb.ID, error) {
	for _, file := range files {
		if p.judge.Project.Kind != gitshelf.KindShelf || int64(len(file.Content)) <= p.Limits.ShelfBlobBytes ||
			manifest.IsManifest(file.Path) || path.Base(file.Path) == attributes.FileName {
			continue
		}
		isLFS, err := p.judge.Attributes.IsLFS(tree, file.Path)
		if err == nil && !isLFS {
			tree, err = p.track(tree, file.Path)
		}
		if err != nil {
			return odb.ID{}, err
		}
	}
	return tree, nil
}

func (p *Push) track(tree odb.ID, name string) (odb.ID, error) {
	attributesPath, line := attributes.Track(name)
	existing, err := p.store.Find(tree, attributesPath)
	var text []byte
	if err == nil && odb.IsRegular(existing) {
		text, err = p.store.Blob(existing.Hash)
	}
	if err != nil {
		return odb.ID{}, err
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		line = "\n" + line
	}
	id := p.store.Put(plumbing.BlobObject, slices.Concat(text, []byte(line+"\n")))
	return p.store.EditTree(tree, []odb.Edit{{Path: attributesPath, Mode: filemode.Regular, ID: id}})
}
