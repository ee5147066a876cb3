package odb_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

// tangledHistory has merges, reverts, moves, and files that become folders. Parents come first.
func tangledHistory(r *gittest.Repo, random *rand.Rand) (commits []*odb.Node) {
	first := map[string]string{}
	for n := range 30 {
		first[fmt.Sprint("wide/", n)] = "the same"
	}
	contents := []map[string]string{first}
	commits = append(commits, r.CommitOf(r.TreeOf(first)))
	for len(commits) < 12 {
		from := max(len(commits)-1-random.IntN(3), 0)
		parents, files := []*odb.Node{commits[from]}, maps.Clone(contents[from])
		switch other := random.IntN(len(commits)); random.IntN(4) {
		case 0:
			files = maps.Clone(contents[other])
		case 1:
			if other != from {
				parents = append(parents, commits[other])
			}
		}
		for range random.IntN(3) {
			name := []string{"a", "a/b", "wide/0", "wide/new", "wide/new/deep"}[random.IntN(5)]
			maps.DeleteFunc(files, func(path, _ string) bool {
				return strings.HasPrefix(path, name+"/") || strings.HasPrefix(name, path+"/")
			})
			files[name] = version(random.IntN(3))
		}
		contents, commits = append(contents, files), append(commits, r.CommitOf(r.TreeOf(files), parents...))
	}
	return commits
}

func TestPackChanges_givesAReaderWhatGitWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20 {
		server, reader := gittest.New(t), gittest.New(t)
		history := tangledHistory(server, random)
		server.Flush(history...)
		had, tip := history[random.IntN(8)], history[len(history)-1]
		reader.Git(server.Git(had.ID.String()+"\n", "pack-objects", "--revs", "--stdout"), "index-pack", "--stdin")

		thin := round%4 > 0
		pack := expect.Value(server.PackChanges(odb.Exclusive([]*odb.Node{tip}, []*odb.Node{had}), thin, 1<<20))(t)
		reader.Git(string(pack), slices.Concat([]string{"index-pack", "--stdin", "--strict"}, map[bool][]string{true: {"--fix-thin"}}[thin])...)
		want := server.Git("", "rev-list", "--objects", "--no-object-names", tip.ID.String(), had.ID.String())
		got := reader.Git("", "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
		expect.Equal(t, "the reader's objects", strings.Fields(got), slices.Sorted(strings.FieldsSeq(want)))
	}
}

func TestThin_thickensToTheSameObjects(t *testing.T) {
	random, withoutBases := rand.New(rand.NewPCG(3, 4)), 0
	for range 20 {
		source, server := gittest.New(t), gittest.New(t)
		history := tangledHistory(source, random)
		source.Flush(history...)
		pack := func(revs string) []byte { return []byte(source.Git(revs, "pack-objects", "--revs", "--stdout")) }
		had := history[random.IntN(8)].ID
		stored := server.Index(pack(had.String() + "\n"))
		pushed := expect.Value(odb.Reindex(pack(fmt.Sprintf("%s\n^%s\n", history[len(history)-1].ID, had))))(t).Open()
		server.Stage(pushed)

		thin := expect.Value(server.Thin(t.Context(), pushed, 1<<20))(t)
		if _, err := odb.Reindex(thin.Data); err != nil {
			withoutBases++
		}
		whole := expect.Value(odb.NewStore(odb.NewCache(1<<20), odb.NewFacts(), []*odb.Pack{stored}).Thicken(thin.Data))(t)
		expect.Equal(t, "the objects", idsOf(stored, whole.Open()), idsOf(stored, pushed))
		server.Git(string(thin.Data), "index-pack", "--stdin", "--strict", "--fix-thin")
	}
	if withoutBases == 0 {
		t.Error("no pack leaned on a stored object")
	}
}
