package purge

import (
	"context"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// moveRefs needs every commit done.
func (r *Rewrite) moveRefs(ctx context.Context) error {
	for _, tag := range r.inventory.tags {
		if _, err := r.rewriteObject(tag); err != nil {
			return err
		}
	}
	r.refs = nil
	for _, ref := range r.snapshot.Refs() {
		id, err := r.rewriteObject(ref.ID)
		if err == nil && !id.IsZero() && plumbing.ReferenceName(ref.Name).IsNote() {
			id, err = r.moveNotes(ctx, id)
		}
		if err != nil {
			return err
		}
		r.refs = append(r.refs, journal.RefChange{Name: ref.Name, Old: ref.ID, New: id})
	}
	return nil
}

// moveNotes puts each note on its commit's successor. That is one more commit,
// so clones can still fast-forward to it.
func (r *Rewrite) moveNotes(ctx context.Context, tip odb.ID) (odb.ID, error) {
	if kind, err := r.store.Kind(tip); err != nil || kind != plumbing.CommitObject {
		return tip, err
	}
	last, err := r.store.Commit(tip)
	if err != nil {
		return tip, err
	}
	var edits []odb.Edit
	err = r.store.Diff(odb.ID{}, last.TreeHash, func(note odb.Change) error {
		name := strings.ReplaceAll(note.Path, "/", "")
		if id := r.renamed[plumbing.NewHash(name)]; !note.IsFolder() && plumbing.IsHash(name) && !id.IsZero() {
			edits = append(edits, odb.Edit{Path: note.Path}, odb.Edit{Path: fannedOutLike(note.Path, id), Mode: note.New.Mode, ID: note.New.Hash})
		}
		return ctx.Err()
	})
	if err != nil || len(edits) == 0 {
		return tip, err
	}
	tree, err := r.store.EditTree(last.TreeHash, edits)
	if err != nil {
		return tip, err
	}
	server := object.Signature{Name: "gitshelf", Email: "server@gitshelf.invalid", When: last.Committer.When}
	moved, err := r.store.PutCommit(&object.Commit{
		Author: server, Committer: server, Message: "Move notes to the commits that a purge rewrote\n", TreeHash: tree, ParentHashes: []odb.ID{tip},
	})
	return r.keep(moved), err
}

// fannedOutLike writes id with slashes where path has them.
func fannedOutLike(path string, id odb.ID) string {
	spread, digits := []byte(path), id.String()
	for i, c := range spread {
		if c != '/' {
			spread[i], digits = digits[0], digits[1:]
		}
	}
	return string(spread)
}
