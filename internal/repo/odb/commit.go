package odb

import (
	"bytes"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Commit reads a whole commit.
func (s *Store) Commit(id ID) (*object.Commit, error) {
	data, err := s.read(id, plumbing.CommitObject)
	if err != nil {
		return nil, err
	}
	// The decoder would copy a long message several times over.
	parts := bytes.SplitAfterN(data, []byte("\n\n"), 2)
	var encoded plumbing.MemoryObject
	encoded.SetType(plumbing.CommitObject)
	_, _ = encoded.Write(parts[0]) // memory does not fail
	var commit object.Commit
	if err := commit.Decode(&encoded); err != nil {
		return nil, fmt.Errorf("read commit %s: %w: %w", id, ErrUnreadable, err)
	}
	commit.Hash = id
	if len(parts) == 2 {
		commit.Message += string(parts[1])
	}
	return &commit, nil
}

// PutCommit makes a commit in memory.
func (s *Store) PutCommit(commit *object.Commit) (ID, error) {
	var encoded plumbing.MemoryObject
	if err := commit.Encode(&encoded); err != nil {
		return ID{}, fmt.Errorf("encode commit: %w", err)
	}
	reader, _ := encoded.Reader() // memory does not fail
	data, _ := io.ReadAll(reader)
	return s.Put(plumbing.CommitObject, data), nil
}

// Links reads only the tree and parents of a commit.
func (s *Store) Links(id ID) (tree ID, parents []ID, err error) {
	rest, err := s.read(id, plumbing.CommitObject)
	if err != nil {
		return ID{}, nil, err
	}
	tree, rest, _ = cutLink(rest, "tree ")
	for {
		parent, next, ok := cutLink(rest, "parent ")
		if !ok {
			return tree, parents, nil
		}
		parents, rest = append(parents, parent), next
	}
}

// cutLink reads a header line that names an object. fsck has checked its form.
func cutLink(data []byte, key string) (id ID, rest []byte, ok bool) {
	line, rest, _ := bytes.Cut(data, []byte("\n"))
	hex, ok := bytes.CutPrefix(line, []byte(key))
	return plumbing.NewHash(string(hex)), rest, ok
}

// Peel follows annotated tags from an object that exists to one that is no tag.
func (s *Store) Peel(id ID) (ID, plumbing.ObjectType, error) {
	if known, ok := s.shared.peeled.Get(id); ok {
		return known.id, known.kind, nil
	}
	for target := id; ; {
		kind, err := s.Kind(target)
		if err != nil {
			return ID{}, kind, err
		}
		if kind != plumbing.TagObject {
			s.shared.peeled.Add(id, peeled{target, kind})
			return target, kind, nil
		}
		data, err := s.read(target, plumbing.TagObject)
		if err != nil {
			return ID{}, kind, err
		}
		target, _, _ = cutLink(data, "object ")
	}
}
