package odb_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

// completedPack was thin, so its delta comes before the base that git appended.
func completedPack(t *testing.T) []byte {
	r := gittest.New(t)
	base := r.CommitOf(r.TreeOf(map[string]string{"file": version(1)}))
	tip := r.CommitOf(r.TreeOf(map[string]string{"file": version(2)}), base)
	r.Flush(tip)
	thin := r.Git(tip.ID.String()+"\n^"+base.ID.String()+"\n", "pack-objects", "--revs", "--thin", "--stdout", "--no-reuse-object")
	if _, err := gittest.New(t).Reindex([]byte(thin)); err == nil {
		t.Error("a thin pack was indexed")
	}
	path := filepath.Join(t.TempDir(), "completed.pack")
	r.Git(thin, "index-pack", "--stdin", "--fix-thin", path)
	data, err := os.ReadFile(path)
	r.Check(err)
	return data
}

func TestReindex_writesWhatGitDoes(t *testing.T) {
	for name, data := range map[string][]byte{"by id": deltaPack(t), "by offset": deltaPack(t, "--delta-base-offset"), "completed": completedPack(t)} {
		r, dir := gittest.New(t), t.TempDir()
		made, err := r.Reindex(data)
		r.Check(err)
		pack, err := made.Save(dir)
		r.Check(err)
		pack.Release()
		path := odb.PackPath(dir, pack.Checksum)
		r.Git("", "index-pack", "-o", path+"-git.idx", path+".pack")
		ours, oursErr := os.ReadFile(path + ".idx")
		gits, gitsErr := os.ReadFile(path + "-git.idx")
		if r.Check(errors.Join(oursErr, gitsErr)); !bytes.Equal(ours, gits) {
			t.Errorf("%s: the index is not git's", name)
		}
		data[len(data)/2]++
		if _, err := r.Reindex(data); !errors.Is(err, odb.ErrCorrupt) {
			t.Errorf("%s: a damaged pack gave %v", name, err)
		}
	}
}

func TestReindex_leavesALargeObjectToGit(t *testing.T) {
	r := gittest.New(t)
	made, err := r.PackMade(r.CommitOf(r.TreeOf(map[string]string{"file": strings.Repeat("a", 9<<20)})).ID)
	r.Check(err)
	if _, err := r.Reindex(made.Data); !errors.Is(err, odb.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
