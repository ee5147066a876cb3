package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
	"github.com/gitshelf/gitshelf/internal/repo/attributes"
	"github.com/gitshelf/gitshelf/internal/repo/lfs"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/mirror/remote"
)

// shared returns the values of the remote's refs that the project has too.
func (s *sender) shared() (ids []odb.ID) {
	for _, id := range s.theirs {
		if !id.IsZero() && s.store.Has(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// lacking returns the commits that moves bring to the remote.
func (s *sender) lacking(ctx context.Context, moves []remote.Command) ([]*odb.Node, error) {
	var tips []odb.ID
	for _, move := range moves {
		tips = append(tips, move.New)
	}
	include, err := s.commitsOf(ctx, tips)
	if err != nil {
		return nil, err
	}
	exclude, err := s.commitsOf(ctx, s.shared())
	return odb.Exclusive(include, exclude), err
}

func (s *sender) commitsOf(ctx context.Context, ids []odb.ID) (commits []*odb.Node, _ error) {
	for _, id := range ids {
		commit, err := s.commitOf(ctx, id)
		if err != nil {
			return nil, err
		}
		if commit != nil {
			commits = append(commits, commit)
		}
	}
	return commits, nil
}

// uploadLargeFiles sends the LFS objects of all the history that moves bring.
func (s *sender) uploadLargeFiles(ctx context.Context, moves []remote.Command) error {
	found := largeFiles{
		store: s.store, attributes: attributes.NewReader(s.store),
		held: lfs.NewInventory(s.LFS, s.project.UID), paths: map[lfspointer.Pointer]string{},
	}
	commits, err := s.lacking(ctx, moves)
	if err != nil {
		return err
	}
	for _, commit := range commits {
		if err := found.inCommit(ctx, commit); err != nil {
			return err
		}
	}
	for _, move := range moves {
		if err := found.inTag(ctx, move); err != nil {
			return err
		}
	}
	return s.far.Upload(ctx, slices.Collect(maps.Keys(found.paths)), func(ctx context.Context, p lfspointer.Pointer) (io.ReadCloser, error) {
		content, err := s.LFS.Open(ctx, s.project.UID, p)
		if errors.Is(err, blob.ErrNotFound) {
			return nil, &remote.Failure{
				Cause: causeMissingLFS, Message: fmt.Sprintf("the project lacks the bytes of the LFS file %.200q, which must go first", found.paths[p]),
			}
		}
		return content, err
	})
}

// largeFiles collects pointers, each with one of its paths.
type largeFiles struct {
	store      *odb.Store
	attributes *attributes.Reader
	held       *lfs.Inventory
	paths      map[lfspointer.Pointer]string
}

func (l largeFiles) inCommit(ctx context.Context, commit *odb.Node) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return l.store.Introduced(commit, func(change odb.Change) error { return l.note(ctx, commit.Tree, change) })
}

// inTag covers a tag of a tree or of one file, which no commit need hold.
func (l largeFiles) inTag(ctx context.Context, move remote.Command) error {
	if move.New.IsZero() {
		return nil
	}
	switch id, kind, err := l.store.Peel(move.New); {
	case err != nil || kind == plumbing.CommitObject:
		return err
	case kind == plumbing.TreeObject:
		return l.inCommit(ctx, &odb.Node{Tree: id})
	default:
		return l.note(ctx, odb.ID{}, odb.Change{Path: move.Ref, New: odb.Entry{Mode: filemode.Regular, Hash: id}})
	}
}

func (l largeFiles) note(ctx context.Context, root odb.ID, change odb.Change) error {
	pointer, isPointer, err := lfs.PointerAt(l.store, change.New)
	if !isPointer || pointer.Size == 0 {
		return err
	}
	needed, err := l.held.Has(ctx, pointer)
	if !needed && err == nil && !root.IsZero() {
		needed, err = l.isAwaited(root, change.Path)
	}
	if needed {
		l.paths[pointer] = change.Path
	}
	return err
}

// isAwaited tells a pointer whose bytes have yet to be pushed from a file that
// only looks like one, and from one whose bytes are kept on another server.
func (l largeFiles) isAwaited(root odb.ID, path string) (bool, error) {
	if elsewhere, err := l.store.Find(root, ".lfsconfig"); err != nil || !elsewhere.Hash.IsZero() {
		return false, err
	}
	return l.attributes.IsLFS(root, path)
}
