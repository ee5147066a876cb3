package odb

import "github.com/go-git/go-git/v5/plumbing"

// Raw returns the bytes of an object of that kind, which the caller must not change.
func (s *Store) Raw(id ID, kind plumbing.ObjectType) ([]byte, error) { return s.read(id, kind) }
