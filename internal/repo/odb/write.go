package odb

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// PackMade packs the made objects that the commits reach and no pack holds.
func (s *Store) PackMade(commits ...ID) (*MadePack, error) {
	ids, err := s.unpacked(commits)
	if err != nil {
		return nil, err
	}
	return s.pack(ids), nil
}

func (s *Store) pack(made []ID) *MadePack {
	pack := newMadePack()
	for _, id := range made {
		pack.add(id, s.made[id])
		s.cache.add(s.shared.key(id), s.made[id]) // the rules or the next landing read it
	}
	return pack.finish()
}

func (s *Store) unpacked(roots []ID) ([]ID, error) {
	var found []ID
	seen := map[ID]bool{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		object, made := s.made[id]
		if !made || seen[id] || s.isPacked(id) {
			continue
		}
		seen[id] = true
		found = append(found, id)
		switch object.kind {
		case plumbing.CommitObject:
			tree, parents, err := s.Links(id)
			if err != nil {
				return nil, err
			}
			queue = append(append(queue, tree), parents...)
		case plumbing.TreeObject:
			entries, err := s.Tree(id)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if _, made := s.made[entry.Hash]; made && entry.Mode != filemode.Submodule {
					queue = append(queue, entry.Hash)
				}
			}
		}
	}
	return found, nil
}
