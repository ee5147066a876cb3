package odb

import (
	"fmt"
	"slices"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"pgregory.net/rapid"
)

func sortedIDs(nodes []*Node) (ids []string) {
	for _, node := range nodes {
		ids = append(ids, node.ID.String())
	}
	slices.Sort(ids)
	return ids
}

func TestShortcuts_agreeWithTheWalks(t *testing.T) {
	var byMerge int
	dir := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		check := func(err error) {
			if err != nil {
				rt.Fatal(err)
			}
		}
		s := NewStore(NewCache(1<<20), NewFacts(), nil)
		var ids []ID
		grow := func(most int) {
			for range rapid.IntRange(1, most).Draw(rt, "commits") {
				commit := &object.Commit{Message: fmt.Sprint(len(ids)), TreeHash: EmptyTree}
				if count := min(len(ids), rapid.SampledFrom([]int{1, 2, 1, 2, 3, 0}).Draw(rt, "parents")); count > 0 {
					commit.ParentHashes = rapid.SliceOfNDistinct(rapid.SampledFrom(ids[max(len(ids)-5, 0):]), count, count, rapid.ID[plumbing.Hash]).Draw(rt, "which")
				}
				id, err := s.PutCommit(commit)
				check(err)
				ids = append(ids, id)
			}
		}
		grow(20)
		made, err := s.PackMade(ids...)
		check(err)
		pack, err := made.Save(dir)
		check(err)
		defer pack.Release()
		s.Rebase([]*Pack{pack})
		stored := len(ids)
		grow(3)
		nodes := make([]*Node, len(ids))
		for i, id := range ids {
			nodes[i], err = s.Node(t.Context(), id)
			check(err)
		}

		for _, tip := range nodes[:stored] {
			for _, pushed := range nodes {
				tips, pushes := []*Node{tip}, []*Node{pushed}
				if !slices.Equal(sortedIDs(s.Bases(tip, pushed)), sortedIDs(MergeBases(tip, pushed))) ||
					!slices.Equal(sortedIDs(s.Gained(pushes, tips)), sortedIDs(Exclusive(pushes, tips))) ||
					tip.Reaches(pushed) != (len(Exclusive(pushes, tips)) == 0) {
					rt.Fatalf("they differ for tip %s and pushed %s", tip.ID, pushed.ID)
				}
				if tip.plainlyReaches(pushed) && !tip.HasFirstAncestor(pushed) {
					byMerge++
				}
			}
		}
	})
	if byMerge == 0 {
		t.Error("no shortcut led through a merge")
	}
}
