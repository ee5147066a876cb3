package odb

import (
	"errors"
	"hash/maphash"
	"slices"
)

// maxTouched is the most paths that are remembered of one commit.
const maxTouched = 256

var pathSeed = maphash.MakeSeed()

// touched holds hashes of the files and folders in which a commit differs from
// its first parent, as git's changed-path filters do.
type touched struct {
	paths   []uint32
	tooMany bool
}

func hashPath(path string) uint32 { return uint32(maphash.String(pathSeed, path)) }

// MayTouch reports false only if the stored commit has at path what its first
// parent has. It reads trees once for each commit, and then reports worked.
func (s *Store) MayTouch(commit *Node, path string) (may, worked bool, err error) {
	if path == "" || len(commit.Parents) == 0 {
		return true, false, nil
	}
	s.shared.mu.RLock()
	t, known := s.shared.touched[commit.ID]
	s.shared.mu.RUnlock()
	if !known {
		if t, err = s.findTouched(commit); err != nil {
			return false, true, err
		}
		s.shared.mu.Lock()
		s.shared.touched[commit.ID] = t
		s.shared.mu.Unlock()
	}
	return t.tooMany || slices.Contains(t.paths, hashPath(path)), !known, nil
}

func (s *Store) findTouched(commit *Node) (t touched, _ error) {
	err := s.Diff(commit.Parents[0].Tree, commit.Tree, func(change Change) error {
		t.paths = append(t.paths, hashPath(change.Path))
		if len(t.paths) > maxTouched {
			return ErrStop
		}
		return nil
	})
	if errors.Is(err, ErrStop) {
		return touched{tooMany: true}, nil
	}
	return t, err
}
