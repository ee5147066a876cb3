package merge

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gitshelf/gitshelf/internal/push/quarantine"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func newMerger(t *testing.T, r *gittest.Repo, generated string) Merger {
	q := quarantine.New(r.Runner, func() (string, error) { return t.TempDir(), nil }, r.Dir)
	t.Cleanup(q.Close)
	return Merger{Store: r.Store, Quarantine: q, Generated: func(path string) bool { return path == generated }}
}

type files = map[string]string

// Few names, some of them both files and folders, make the sides meet often.
var paths = rapid.SampledFrom([]string{"a", "a/x", "a/y", "a.b", "b/x", "b/y", "b/c", "b/c/z", "c/x", "c/y", "d", "e", "f/x"})

func document(seed string) string { return strings.Repeat("a line of "+seed+"\n", 12) }

func put(tree files, path, content string) {
	maps.DeleteFunc(tree, func(other, _ string) bool {
		return strings.HasPrefix(other, path+"/") || strings.HasPrefix(path, other+"/")
	})
	tree[path] = content
}

func change(t *rapid.T, base files, side string) files {
	tree := maps.Clone(base)
	for range rapid.IntRange(1, 3).Draw(t, "changes") {
		path := paths.Draw(t, "path")
		content, exists := tree[path]
		switch operation := rapid.SampledFrom([]string{"rename", "edit", "delete", "rename folder"}).Draw(t, "operation"); {
		case !exists:
			put(tree, path, document(path+rapid.SampledFrom([]string{side, ""}).Draw(t, "alike")))
		case operation == "edit":
			tree[path] = rapid.SampledFrom([]string{side + "\n" + content, content + side + "\n"}).Draw(t, "where")
		case operation == "delete":
			delete(tree, path)
		case operation == "rename":
			delete(tree, path)
			put(tree, paths.Draw(t, "to"), content)
		default:
			for _, old := range slices.Sorted(maps.Keys(tree)) {
				if rest, ok := strings.CutPrefix(old, path[:1]+"/"); ok {
					tree[side+"/"+rest] = tree[old]
					delete(tree, old)
				}
			}
		}
	}
	return tree
}

func TestMerge_inProcessAgreesWithGit(t *testing.T) {
	var inProcess, byGit int
	rapid.Check(t, func(rt *rapid.T) {
		r := gittest.New(t)
		merger := newMerger(t, r, "")
		for range 3 {
			tree := files{}
			for _, path := range rapid.SliceOfN(paths, 3, 10).Draw(rt, "base") {
				put(tree, path, document(path))
			}
			base := r.CommitOf(r.TreeOf(tree))
			ours := r.CommitOf(r.TreeOf(change(rt, tree, "ours")), base)
			theirs := r.CommitOf(r.TreeOf(change(rt, tree, "theirs")), base)

			got, err := merger.Merge(t.Context(), ours, theirs, []*odb.Node{base})
			if r.Check(err); got.ByGit {
				byGit++
				continue
			}
			inProcess++
			want, err := merger.withGit(t.Context(), ours.ID, theirs.ID)
			if r.Check(err); got.Tree != want.Tree {
				rt.Fatalf("got tree %s, and git gives %s with conflicts %q", got.Tree, want.Tree, want.Conflicts)
			}
		}
	})
	if inProcess < 50 || byGit < 20 {
		t.Errorf("%d merges ran in process and %d in git", inProcess, byGit)
	}
}

func TestMerge_conflicts(t *testing.T) {
	doc := document("doc")
	for name, c := range map[string]struct {
		base, ours, theirs files
		want               string
	}{
		"both edit":            {files{"a": "0"}, files{"a": "1"}, files{"a": "2"}, "a"},
		"edit and delete":      {files{"a": "0", "b": "0"}, files{"b": "0"}, files{"a": "2", "b": "0"}, "a"},
		"file and folder":      {files{"b": "0"}, files{"a": "1", "b": "0"}, files{"a/x": "2", "b": "0"}, "a"},
		"two renames":          {files{"a": doc}, files{"b": doc}, files{"c": doc}, "a b c"},
		"the same edit":        {files{"a": "0"}, files{"a": "1"}, files{"a": "1"}, ""},
		"generated":            {files{"gen": "0"}, files{"gen": "1"}, files{"gen": "2"}, ""},
		"generated, with more": {files{"gen": "0", "a": doc}, files{"gen": "1", "a": "1\n" + doc}, files{"gen": "2", "a": doc + "2\n"}, ""},
	} {
		r := gittest.New(t)
		base := r.CommitOf(r.TreeOf(c.base))
		result, err := newMerger(t, r, "gen").Merge(t.Context(), r.CommitOf(r.TreeOf(c.ours), base), r.CommitOf(r.TreeOf(c.theirs), base), []*odb.Node{base})
		if got := strings.Join(result.Conflicts, " "); err != nil || got != c.want || (got == "") == result.Tree.IsZero() {
			t.Errorf("%s: got %+v and %v, want conflicts %q", name, result, err, c.want)
		}
	}
}
