package lfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Inventory is one project's objects as one request sees them. It asks the
// store about each only once, and is safe for concurrent use.
type Inventory struct {
	store      Store
	projectUID string

	mu    sync.Mutex
	known map[lfspointer.Pointer]bool
}

// NewInventory returns the inventory of a project.
func NewInventory(store Store, projectUID string) *Inventory {
	return &Inventory{store: store, projectUID: projectUID, known: map[lfspointer.Pointer]bool{}}
}

// Has reports whether the object is present, as [Store.Keep] does.
func (i *Inventory) Has(ctx context.Context, p lfspointer.Pointer) (present bool, err error) {
	i.mu.Lock()
	present, known := i.known[p]
	i.mu.Unlock()
	if known {
		return present, nil
	}
	if present, err = i.store.Keep(ctx, i.projectUID, p); err == nil {
		i.note(p, present)
	}
	return present, err
}

func (i *Inventory) note(p lfspointer.Pointer, present bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.known[p] = present
}

// Add stores content as an object.
func (i *Inventory) Add(ctx context.Context, content []byte) (lfspointer.Pointer, error) {
	p := lfspointer.To(content)
	if present, err := i.Has(ctx, p); present || err != nil {
		return p, err
	}
	err := i.store.Put(ctx, i.projectUID, p, bytes.NewReader(content))
	i.note(p, err == nil)
	return p, err
}

// Open streams an object.
func (i *Inventory) Open(ctx context.Context, p lfspointer.Pointer) (io.ReadCloser, error) {
	return i.store.Open(ctx, i.projectUID, p)
}

// PointerAt returns the pointer that a tree's entry is, if it is one.
func PointerAt(objects *odb.Store, entry odb.Entry) (lfspointer.Pointer, bool, error) {
	if !odb.IsRegular(entry) {
		return lfspointer.Pointer{}, false, nil
	}
	if size, err := objects.Size(entry.Hash); err != nil || size >= lfspointer.MaxBytes {
		return lfspointer.Pointer{}, false, err
	}
	data, err := objects.Blob(entry.Hash)
	if errors.Is(err, odb.ErrUnreadable) {
		return lfspointer.Pointer{}, false, nil // git makes no pointer a delta of a huge file
	}
	p, ok := lfspointer.Parse(data)
	return p, ok, err
}
