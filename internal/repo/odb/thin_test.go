package odb_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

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

func TestThin_joinsToTheSameObjects(t *testing.T) {
	random, withoutBases := rand.New(rand.NewPCG(3, 4)), 0
	for range 20 {
		source, server := gittest.New(t), gittest.New(t)
		history := tangledHistory(source, random)
		source.Flush(history...)
		pack := func(revs string) []byte { return []byte(source.Git(revs, "pack-objects", "--revs", "--stdout")) }
		had := history[random.IntN(8)].ID
		stored := server.Index(pack(had.String() + "\n"))
		pushed := expect.Value(server.Reindex(pack(fmt.Sprintf("%s\n^%s\n", history[len(history)-1].ID, had))))(t).Open()
		server.Stage(pushed)

		thin := expect.Value(server.Thin(t.Context(), pushed, 1<<20))(t)
		replayed := expect.Value(coldStore(stored).Reindex(thin.Data))(t).Open()
		if expect.Equal(t, "it is thin", replayed.IsThin(), thin.Open().IsThin()); replayed.IsThin() {
			withoutBases++
		}
		checkObjects(t, coldStore(stored, replayed), replayed)
		whole := expect.Value(coldStore(stored, replayed).Join(replayed))(t)
		gittest.New(t).Git(string(whole.Data), "index-pack", "--stdin")
		expect.Equal(t, "the objects", idsOf(stored, whole.Open()), idsOf(stored, pushed))
		server.Git(string(thin.Data), "index-pack", "--stdin", "--strict", "--fix-thin")
	}
	if withoutBases == 0 {
		t.Error("no pack leaned on a stored object")
	}
}

// coldStore has no cache, so it reads every object from its packs.
func coldStore(packs ...*odb.Pack) *odb.Store {
	return odb.NewStore(odb.NewCache(0), odb.NewFacts(), packs)
}

func checkObjects(t *testing.T, store *odb.Store, pack *odb.Pack) {
	for id := range pack.IDs() {
		kind := expect.Value(store.Kind(id))(t)
		expect.Equal(t, "an object's id", plumbing.ComputeHash(kind, expect.Value(store.Raw(id, kind))(t)), id)
	}
}

func TestMerge_keepsAWideFoldersVersionsSmallAndTheirChainsShort(t *testing.T) {
	r, files := gittest.New(t), map[string]string{}
	for n := range 1500 {
		files[fmt.Sprint("wide/", n)] = ""
	}
	tip := r.CommitOf(r.TreeOf(files))
	first := expect.Value(r.PackMade(tip.ID))(t).Open()
	packs := []*odb.Pack{first}
	const pushes = 200
	for n := range pushes {
		r.Rebase(packs)
		edit := odb.Edit{Path: fmt.Sprint("wide/", n*37), Mode: filemode.Regular, ID: r.Put(plumbing.BlobObject, fmt.Append(nil, n))}
		tip = r.CommitOf(expect.Value(r.EditTree(tip.Tree, []odb.Edit{edit}))(t), tip)
		thin := expect.Value(r.ThinMade(t.Context(), 1<<20, tip.ID))(t).Open()
		r.Stage(thin)
		packs = append(packs, expect.Value(r.Join(thin))(t).Open())
	}
	merged := expect.Value(coldStore(packs...).Merge(packs...))(t)
	if each := (len(merged.Data) - int(first.Size)) / pushes; each > 500 {
		t.Errorf("each push takes %d bytes", each)
	}
	checkObjects(t, coldStore(merged.Open()), merged.Open())
	reader := gittest.New(t)
	pack := reader.Index(merged.Data)
	reader.Git("", "fsck", "--strict", tip.ID.String())
	chains := reader.Git("", "verify-pack", "--stat-only", odb.PackPath(reader.Dir+"/objects/pack", pack.Checksum)+".idx")
	expect.Contains(t, chains, "chain length = 50:")
	expect.Lacks(t, chains, "chain length = 51:")
}

func TestClone_hasTheObjectsThatGitLists(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 10 {
		source := gittest.New(t)
		history := tangledHistory(source, random)
		source.Flush(history...)
		// The packs overlap, and have deltas against objects that a clone leaves out.
		var packs []*odb.Pack
		for _, commits := range [][]*odb.Node{history[:6], history} {
			revs := strings.Trim(strings.ReplaceAll(fmt.Sprint(gittest.IDs(commits)), " ", "\n"), "[]") + "\n"
			packs = append(packs, source.Index([]byte(source.Git(revs, "pack-objects", "--revs", "--stdout", "--no-reuse-object"))))
		}
		server := coldStore(packs...)
		main := expect.Value(server.Node(t.Context(), history[len(history)-1].ID))(t)
		for _, back := range []int{3, 0, 2} {
			wants := []*odb.Node{main.Back(back), expect.Value(server.Node(t.Context(), history[random.IntN(len(history))].ID))(t)}
			clone := expect.Value(server.Clone(t.Context(), main, wants))(t)
			var sent bytes.Buffer
			expect.NoError(t, clone.Send(&sent))
			expect.Equal(t, "its size", int64(sent.Len()), clone.Size)
			reader := gittest.New(t)
			reader.Git(sent.String(), "index-pack", "--stdin", "--strict")
			want := source.Git("", "rev-list", "--objects", "--no-object-names", wants[0].ID.String(), wants[1].ID.String())
			got := reader.Git("", "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
			expect.Equal(t, "the clone's objects", strings.Fields(got), slices.Sorted(strings.FieldsSeq(want)))
		}
	}
}

func TestMeasure_isTheSameFromASimilarTree(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 20 {
		r := gittest.New(t)
		history := tangledHistory(r, random)
		pack := expect.Value(r.PackMade(gittest.IDs(history)...))(t).Open()
		var like odb.ID
		for _, commit := range history {
			expect.Equal(t, "the shape", expect.Value(r.Measurer(10).Measure(commit.Tree, like))(t), expect.Value(coldStore(pack).Measurer(10).Measure(commit.Tree, odb.ID{}))(t))
			like = commit.Tree
		}
	}
}
