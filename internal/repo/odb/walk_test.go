package odb_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func TestWalks_agreeWithGit(t *testing.T) {
	var severalBases int
	rapid.Check(t, func(rt *rapid.T) {
		r := gittest.New(t)
		tree := r.TreeOf(map[string]string{"file": "content"})
		var commits []*odb.Node
		for i := range rapid.IntRange(8, 30).Draw(rt, "commits") {
			var parents []*odb.Node
			if i > 0 {
				recent := rapid.SampledFrom(commits[max(i-5, 0):])
				count := min(i, rapid.SampledFrom([]int{2, 2, 1, 2, 3, 0}).Draw(rt, "parents"))
				parents = rapid.SliceOfNDistinct(recent, count, count, func(n *odb.Node) odb.ID { return n.ID }).Draw(rt, "which")
			}
			commits = append(commits, r.CommitOf(tree, parents...))
		}
		r.Flush(commits...)
		slices.Reverse(commits)
		a, b := commits[0], rapid.SampledFrom(commits[1:]).Draw(rt, "other")
		same := func(what string, got []*odb.Node, args ...string) {
			output, _ := r.Try("", args...) // merge-base fails when there is none
			if want := slices.Sorted(strings.FieldsSeq(output)); fmt.Sprint(gittest.IDs(got)) != fmt.Sprint(want) {
				rt.Fatalf("%s: got %v, and git says %v", what, gittest.IDs(got), want)
			}
		}

		bases := odb.MergeBases(a, b)
		same("merge bases", bases, "merge-base", "--all", a.ID.String(), b.ID.String())
		same("exclusive", odb.Exclusive([]*odb.Node{a}, []*odb.Node{b}), "rev-list", a.ID.String(), "^"+b.ID.String())
		if isBase := len(bases) == 1 && bases[0].ID == b.ID; a.Reaches(b) != isBase {
			rt.Fatalf("Reaches is %v", !isBase)
		}
		if len(bases) > 1 {
			severalBases++
		}
		for distance, want := 0, a; distance < len(commits); distance++ {
			if a.Back(distance).ID != want.ID {
				rt.Fatalf("Back(%d) is wrong", distance)
			}
			if want.FirstParent() != nil {
				want = want.FirstParent()
			}
		}
	})
	if severalBases == 0 {
		t.Error("no history had several merge bases")
	}
}
