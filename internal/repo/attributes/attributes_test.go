package attributes

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// agree compares IsLFS with git check-attr, and returns how many paths are LFS.
func agree(t interface{ Fatalf(string, ...any) }, r *gittest.Repo, files map[string]string, paths []string) (lfs int) {
	commit := r.CommitOf(r.TreeOf(files))
	r.Flush(commit)
	r.Git("", "read-tree", commit.ID.String())
	answers := strings.Split(r.Git(strings.Join(paths, "\x00"), "check-attr", "--cached", "--stdin", "-z", "filter"), "\x00")
	reader := NewReader(r.Store)
	for i, path := range paths {
		got, err := reader.IsLFS(commit.Tree, path)
		if want := answers[3*i+2] == "lfs"; err != nil || got != want {
			t.Fatalf("%q: got %v and %v, and git says %v, under %q", path, got, err, want, files)
		}
		if got {
			lfs++
		}
	}
	return lfs
}

func TestIsLFS_agreesWithGit(t *testing.T) {
	var paths []string
	for _, folder := range []string{"", "a/", "a/b/", "c/", "c/a/"} {
		for _, name := range []string{"x.png", "X.PNG", "y.txt", "x y.png", "é.png", "[x].png", "b", "-"} {
			if folder+name != "a/b" {
				paths = append(paths, folder+name)
			}
		}
	}
	pattern := rapid.SampledFrom([]string{
		"*.png", "*", "x.png", "/x.png", "a/*.png", "a/**", "**/b", "a/**/x.png", "**/a/*", "b/", "a", "?.png", "??.png",
		"*.[pP][nN][gG]", "[!x].*", "[a-z].txt", "[z-a].txt", "[x-]", "x[[:space:]]y.png", `"x y.png"`, `\[x\].png`, "[x", "!y.txt", "x**g", "#*", "é.*",
	})
	state := rapid.SampledFrom([]string{
		"filter=lfs", "filter=lfs -text", "large", "-filter", "!filter", "filter=other", "text", "-large", "filter=lfs filter=other", "large -filter",
	})
	var lfs int
	rapid.Check(t, func(rt *rapid.T) {
		files := map[string]string{}
		for _, folder := range []string{"", "a/", "a/b/"} {
			text := rapid.SampledFrom([]string{"[attr]large filter=lfs -text\n", ""}).Draw(rt, "start")
			for range rapid.IntRange(0, 4).Draw(rt, "lines") {
				text += pattern.Draw(rt, "pattern") + " " + state.Draw(rt, "state") + rapid.SampledFrom([]string{"\n", "\r\n", " \n\n"}).Draw(rt, "end")
			}
			files[folder+FileName] = text
		}
		lfs += agree(rt, gittest.New(t), files, paths)
	})
	if lfs < 100 {
		t.Errorf("only %d paths were LFS", lfs)
	}
}

func TestTrack_coversThatFileAlone(t *testing.T) {
	names := []string{"a/plain.txt", "a/two words", "a/*", "a/[x]?", `a/"q"`, `a/back\slash`, "a/new\nline", "a/#!é", "a/x1", "a/b/plain.txt"}
	for _, name := range names {
		file, line := Track(name)
		r := gittest.New(t)
		files := map[string]string{file: line}
		if agree(t, r, files, names) != 1 || agree(t, r, files, []string{name}) != 1 {
			t.Errorf("%q does not cover exactly %q", line, name)
		}
	}
}
