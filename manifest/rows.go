package manifest

import (
	"crypto/sha256"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/base/document"
)

// weigh returns the size of the rows of all documents under f, or budget as
// soon as it is known to be that much or more.
func (u *update) weigh(f *folder) (int, error) {
	key := sha256.Sum256(append(f.id[:], f.path...))
	if weight, ok := u.builder.weights.Get(key); ok {
		return weight, nil
	}
	weight, err := u.weighUncached(f)
	if err != nil {
		return 0, err
	}
	weight = min(weight, budget)
	u.builder.weights.Add(key, weight)
	return weight, nil
}

func (u *update) weighUncached(f *folder) (int, error) {
	if f.knownInline() {
		return len(f.oldPage.rowsUnder(f.path)), nil
	}
	if r, err := u.revise(f); r != nil || err != nil {
		return budget, err
	}
	if err := u.open(f); err != nil {
		return 0, err
	}
	if f.leastWeight() >= budget {
		return budget, nil
	}
	total := 0
	for i := 0; i < len(f.items) && total < budget; i++ {
		weight, err := u.weighItem(f, &f.items[i])
		if err != nil {
			return 0, err
		}
		total += weight
	}
	return total, nil
}

func (u *update) weighItem(f *folder, it *item) (int, error) {
	if it.sub != nil {
		return u.weigh(it.sub)
	}
	row, err := u.row(f, it)
	return len(row), err
}

// leastWeight is a lower bound on the weight of an open folder. It spares a
// very wide folder from having any of its items read.
func (f *folder) leastWeight() int {
	total := 0
	for _, it := range f.items {
		if it.sub == nil || it.sub.knownLinked() {
			total += rowOverhead + len(f.path) + len(it.entry.Name)
		}
	}
	return total
}

func (u *update) hasDocuments(f *folder) (bool, error) {
	if f.knownLinked() {
		return true, nil
	}
	weight, err := u.weigh(f)
	return weight > 0, err
}

// allRows returns the rows of all documents under f, in git order.
func (u *update) allRows(f *folder) (string, error) {
	if f.knownInline() {
		return f.oldPage.rowsUnder(f.path), nil
	}
	return u.rows(f, true)
}

// directRows returns the rows of the documents in f itself.
func (u *update) directRows(f *folder) (string, error) { return u.rows(f, false) }

func (u *update) rows(f *folder, recursive bool) (string, error) {
	if err := u.open(f); err != nil {
		return "", err
	}
	var out strings.Builder
	for i := range f.items {
		var rows string
		var err error
		if it := &f.items[i]; it.sub == nil {
			rows, err = u.row(f, it)
		} else if recursive {
			rows, err = u.allRows(it.sub)
		}
		if err != nil {
			return "", err
		}
		out.WriteString(rows)
	}
	return out.String(), nil
}

func (u *update) row(f *folder, it *item) (string, error) {
	if it.row == "" {
		path := f.path + it.entry.Name
		desc, err := u.describeEntry(path, it.entry)
		if err != nil {
			return "", err
		}
		it.row = formatRow(path, desc)
	}
	return it.row, nil
}

type description = document.Description

type blobKey struct {
	id   plumbing.Hash
	kind document.Kind
}

func (u *update) describeEntry(path string, entry object.TreeEntry) (description, error) {
	if entry.Mode == filemode.Submodule {
		return description{Title: document.Title(entry.Name), Summary: "Git submodule."}, nil
	}
	key := blobKey{id: entry.Hash, kind: document.KindOf(entry)}
	desc, ok := u.builder.descriptions.Get(key)
	if !ok {
		content, err := u.readBlob(path, entry.Hash)
		if err != nil {
			return description{}, err
		}
		desc = document.Describe(key.kind, content)
		u.builder.descriptions.Add(key, desc)
	}
	if desc.Title == "" {
		desc.Title = document.Title(entry.Name)
	}
	return desc, nil
}
