// Package quarantine holds a push's objects apart from the repository until
// the journal has them, so that a refused push leaves nothing behind.
package quarantine

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"

	"github.com/gitshelf/gitshelf/internal/git"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

// Quarantine is an object folder that borrows from one repository.
type Quarantine struct {
	// KeepIncomplete has Receive return a pack along with ErrIncomplete, if git
	// can index it. Such a pack is only good for wording the refusal.
	KeepIncomplete bool
	// AllowOddPeople has Receive take commits and tags whose people lack a name or an address.
	AllowOddPeople bool

	runner  *git.Runner
	scratch func() (string, error)
	// dir is "" until something needs it.
	dir, gitDir string
	packs       []*odb.Pack
	// unwritten is a received pack that git has had no need to see, or nil.
	unwritten *odb.Pack
	// store has the bases of its deltas.
	store *odb.Store
	// heldBytes is its share of heldRoom.
	heldBytes int64
}

// New returns one that takes over an empty folder from scratch, if it comes to need any.
func New(runner *git.Runner, scratch func() (string, error), gitDir string) *Quarantine {
	return &Quarantine{runner: runner, scratch: scratch, gitDir: gitDir}
}

// Close removes whatever was not moved out.
func (q *Quarantine) Close() {
	for _, pack := range q.packs {
		pack.Release()
	}
	q.freeRoom()
	_ = os.RemoveAll(q.dir) // the next start removes leftovers
}

// onDisk makes the folder, with every object so far.
func (q *Quarantine) onDisk() (err error) {
	if q.dir == "" {
		if q.dir, err = q.scratch(); err != nil {
			return err
		}
		if err := os.Mkdir(q.packDir(), 0o700); err != nil {
			return err
		}
	}
	if q.unwritten == nil {
		return nil
	}
	whole, err := q.store.Join(q.unwritten)
	if err != nil {
		return err
	}
	defer whole.Recycle()
	written, err := whole.Save(q.packDir())
	if err == nil {
		q.packs, q.unwritten = append(q.packs, written), nil
	}
	return err
}

func (q *Quarantine) packDir() string { return filepath.Join(q.dir, "pack") }

// Git runs a command that sees both sets of objects and writes to this one.
func (q *Quarantine) Git(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	if err := q.onDisk(); err != nil {
		return nil, err
	}
	return q.runner.Output(ctx, q.command(stdin, args...))
}

func (q *Quarantine) command(stdin io.Reader, args ...string) git.Command {
	// Quoted, because a colon would otherwise end the path.
	borrowed := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(q.gitDir, "objects")) + `"`
	return git.Command{
		GitDir: q.gitDir,
		Args:   args,
		Env:    []string{"GIT_OBJECT_DIRECTORY=" + q.dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + borrowed},
		Stdin:  stdin,
	}
}

// Save packs the objects made in store that commits reach. It returns nil when
// there are none. The pack is open until Close.
func (q *Quarantine) Save(store *odb.Store, commits ...odb.ID) (*odb.Pack, error) {
	made, err := store.PackMade(commits...)
	if err != nil || made.IsEmpty() {
		return nil, err
	}
	if err := q.onDisk(); err != nil {
		return nil, err
	}
	pack, err := made.Save(q.packDir())
	if err != nil {
		return nil, err
	}
	q.packs = append(q.packs, pack)
	return pack, nil
}

// Adopt copies into store the loose objects that git wrote for a tree.
func (q *Quarantine) Adopt(store *odb.Store, id odb.ID) error {
	if store.Has(id) {
		return nil
	}
	kind, data, err := q.readLoose(id)
	if err != nil {
		return fmt.Errorf("read merged object %s: %w", id, err)
	}
	store.Put(kind, data)
	if kind != plumbing.TreeObject {
		return nil
	}
	entries, err := store.Tree(id)
	for _, entry := range entries {
		if err == nil && entry.Mode != filemode.Submodule {
			err = q.Adopt(store, entry.Hash)
		}
	}
	return err
}

func (q *Quarantine) readLoose(id odb.ID) (plumbing.ObjectType, []byte, error) {
	if id == odb.EmptyTree {
		return plumbing.TreeObject, nil, nil // git does not write what it always knows
	}
	name := id.String()
	file, err := os.Open(filepath.Join(q.dir, name[:2], name[2:]))
	if err != nil {
		return plumbing.InvalidObject, nil, err
	}
	defer func() { _ = file.Close() }()
	object, err := objfile.NewReader(file)
	if err != nil {
		return plumbing.InvalidObject, nil, err
	}
	defer func() { _ = object.Close() }()
	kind, _, err := object.Header()
	if err != nil {
		return kind, nil, err
	}
	data, err := io.ReadAll(object)
	return kind, data, err
}
