package purge

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

var (
	// signatureHeader is one that would no longer verify, with its continuation lines.
	signatureHeader = regexp.MustCompile(`(?m)^(gpgsig|gpgsig-sha256|mergetag) .*\n( .*\n)*`)
	linkHeaders     = regexp.MustCompile(`^tree .*\n(parent .*\n)*`)
	tagSignature    = regexp.MustCompile(`(?m)^-----BEGIN (PGP SIGNATURE|PGP MESSAGE|SSH SIGNATURE|SIGNED MESSAGE)-----`)
)

// rewriteCommit needs the commit's parents done. It edits the commit's bytes,
// so that people, dates, encoding and message stay exactly as they were.
func (r *Rewrite) rewriteCommit(commit *odb.Node) error {
	tree, err := r.treeOf(commit)
	if err != nil {
		return err
	}
	changed := tree != commit.Tree
	for _, parent := range commit.Parents {
		changed = changed || r.current(parent.ID) != parent.ID
	}
	if !changed {
		return nil
	}
	data, err := r.store.Raw(commit.ID, plumbing.CommitObject)
	if err != nil {
		return err
	}
	if isParkedState(data) {
		if tree, err = r.parkedState(tree, commit.Parents); err != nil {
			return err
		}
	}
	links := "tree " + tree.String() + "\n"
	for _, parent := range commit.Parents {
		links += "parent " + r.current(parent.ID).String() + "\n"
	}
	r.renamed[commit.ID] = r.keep(r.store.Put(plumbing.CommitObject, append([]byte(links), unsigned(linkHeaders.ReplaceAll(data, nil))...)))
	return nil
}

func (r *Rewrite) treeOf(commit *odb.Node) (odb.ID, error) {
	if r.shelf != nil {
		return r.shelfTree(commit)
	}
	return r.strip(place{tree: commit.Tree})
}

// unsigned returns a commit or a tag without the headers that sign it.
func unsigned(data []byte) []byte {
	end := len(data)
	if at := bytes.Index(data, []byte("\n\n")); at >= 0 {
		end = at + 1
	}
	return append(signatureHeader.ReplaceAll(data[:end], nil), data[end:]...)
}

// rewriteObject returns the new id of what a ref or a tag names, or the zero id.
func (r *Rewrite) rewriteObject(id odb.ID) (odb.ID, error) {
	kind, err := r.store.Kind(id)
	switch {
	case err != nil:
		return id, err
	case kind == plumbing.TreeObject:
		return r.looseTree(id)
	case kind != plumbing.TagObject || r.current(id) != id:
		return r.current(id), nil
	}
	data, err := r.store.Raw(id, kind)
	if err != nil {
		return id, err
	}
	target, err := r.rewriteObject(targetOf(data))
	switch {
	case err != nil || target == targetOf(data):
		return id, err
	case target.IsZero():
		r.renamed[id] = target
	default:
		r.renamed[id] = r.keep(r.store.Put(kind, retag(data, target)))
	}
	return r.renamed[id], nil
}

// looseTree rewrites a tree that is tagged, and so stands for a commit's.
func (r *Rewrite) looseTree(id odb.ID) (odb.ID, error) {
	tree, err := r.strip(place{tree: id})
	if err == nil && r.shelf != nil {
		tree, err = r.setManifests(tree, nil)
	}
	return r.keep(cmp.Or(tree, id)), err
}

func targetOf(tag []byte) odb.ID {
	line, _, _ := bytes.Cut(tag, []byte("\n"))
	return plumbing.NewHash(string(bytes.TrimPrefix(line, []byte("object "))))
}

func retag(tag []byte, target odb.ID) []byte {
	_, rest, _ := bytes.Cut(unsigned(tag), []byte("\n"))
	// git takes the last such line for the start of the signature.
	if found := tagSignature.FindAllIndex(rest, -1); found != nil {
		rest = rest[:found[len(found)-1][0]]
	}
	return append([]byte("object "+target.String()+"\n"), rest...)
}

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
