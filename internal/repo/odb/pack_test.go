package odb_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

const versions = 40

func version(n int) string {
	var text strings.Builder
	for line := range 200 + n {
		fmt.Fprintf(&text, "line %d\n", line*7919)
	}
	return text.String()
}

// deltaPack has git pack many versions of a file, which makes chains of deltas.
func deltaPack(t *testing.T, flags ...string) []byte {
	r := gittest.New(t)
	var tip []*odb.Node
	for n := range versions {
		tip = []*odb.Node{r.CommitOf(r.TreeOf(map[string]string{"a/b/file": version(n), "a.txt": ""}), tip...)}
	}
	r.Flush(tip...)
	return []byte(r.Git(tip[0].ID.String(), append([]string{"pack-objects", "--revs", "--stdout", "--no-reuse-object"}, flags...)...))
}

func TestStore_readsWhatGitPacks(t *testing.T) {
	for _, flags := range [][]string{nil, {"--delta-base-offset"}} {
		r := gittest.New(t)
		pack := r.Index(deltaPack(t, flags...))
		listing := r.Git("", "cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype) %(objectsize) %(deltabase)")
		var deltas int
		for id := range pack.IDs() {
			kind, kindErr := r.Kind(id)
			size, sizeErr := r.Size(id)
			r.Check(errors.Join(kindErr, sizeErr))
			line := fmt.Sprint(id, " ", kind, " ", size, " ")
			if !strings.Contains(listing, line) {
				t.Errorf("git does not list %q", line)
			}
			if !strings.Contains(listing, line+plumbing.ZeroHash.String()) {
				deltas++
			}
			if kind == plumbing.BlobObject {
				content, err := r.Blob(id)
				if r.Check(err); plumbing.ComputeHash(kind, content) != id {
					t.Errorf("blob %s reads back wrong", id)
				}
			}
		}
		if deltas < versions/2 {
			t.Errorf("only %d objects were deltas", deltas)
		}
	}
}

func TestScanPack_countsWhatDeltasBuild(t *testing.T) {
	pack := deltaPack(t, "--delta-base-offset")
	var files int64
	for n := range versions {
		files += int64(len(version(n)))
	}
	scan := func(data []byte, objects int, inflated int64) (odb.PackStats, error) {
		return odb.ScanPack(bytes.NewReader(data), odb.PackBounds{Objects: objects, InflatedBytes: inflated})
	}
	stats, err := scan(pack, 1000, 2*files)
	if want := int64(len(version(versions - 1))); err != nil || stats.Largest != want || stats.Objects != 5*versions+1 {
		t.Errorf("got %+v and %v, want the largest to be %d", stats, err, want)
	}
	if _, err := scan(pack, 1000, files); !errors.Is(err, odb.ErrInflatesTooFar) {
		t.Errorf("with room for the files alone: %v", err)
	}
	if _, err := scan(pack, 5*versions, 2*files); !errors.Is(err, odb.ErrTooManyObjects) {
		t.Errorf("with one object too many: %v", err)
	}
	for length := 0; length < len(pack); length += 97 {
		if _, err := scan(pack[:length], 1000, 2*files); err == nil {
			t.Errorf("the first %d of %d bytes passed", length, len(pack))
		}
	}
}

func TestEditTree_filesAndFolders(t *testing.T) {
	r := gittest.New(t)
	tree := r.TreeOf(map[string]string{"a/one": "1", "a.b": "2", "file": "3"})
	file, err := r.Find(tree, "file")
	r.Check(err)
	put := func(path string) odb.Edit { return odb.Edit{Path: path, Mode: file.Mode, ID: file.Hash} }

	swapped, err := r.EditTree(tree, []odb.Edit{{Path: "a/one"}, put("a"), {Path: "file"}, put("file/deep")})
	if r.Check(err); swapped != r.TreeOf(map[string]string{"a": "3", "a.b": "2", "file/deep": "3"}) {
		t.Error("a file and a folder did not trade places")
	}
	for _, edits := range [][]odb.Edit{{put("a")}, {put("file/deep")}, {put("new"), put("new/deep")}} {
		_, err := r.EditTree(tree, edits)
		if _, ok := errors.AsType[*odb.ClashError](err); !ok {
			t.Errorf("%v gave %v", edits, err)
		}
	}
}

func TestPack_Commits_findsThoseThatAreDeltas(t *testing.T) {
	toLonger := func(base, more string) string {
		return string([]byte{byte(len(base)), byte(len(base) + len(more)), 0x90, byte(len(base)), byte(len(more))}) + more
	}
	const base = "tree " + emptyTreeID + "\nauthor A <a> 1 +0000\ncommitter A <a> 1 +0000\n\n"
	idOf := func(text string) odb.ID { return plumbing.ComputeHash(plumbing.CommitObject, []byte(text)) }
	baseID, blobID := idOf(base), plumbing.ComputeHash(plumbing.BlobObject, []byte(base))
	pack := gittest.New(t).Index(packOfEntries(
		packEntry(plumbing.REFDeltaObject, string(baseID[:]), toLonger(base, "before")),
		packEntry(plumbing.CommitObject, "", base), packEntry(plumbing.BlobObject, "", base), packEntry(plumbing.TreeObject, "", ""),
		packEntry(plumbing.REFDeltaObject, string(blobID[:]), toLonger(base, "blob")),
		packEntry(plumbing.REFDeltaObject, string(baseID[:]), toLonger(base, "after"))))
	if got, err := pack.Commits(); err != nil || !slices.Equal(got, []odb.ID{idOf(base + "before"), baseID, idOf(base + "after")}) {
		t.Errorf("got %s and %v", got, err)
	}
}
