package manifest

import (
	"maps"
	"path"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"pgregory.net/rapid"
)

var (
	anyFolder = rapid.SampledFrom([]string{
		"demand/a/", "demand/b/", "demand/a/deep/", "demand/a/deep/er/", "demand/a-b/", "demand/o|d`d\n\xff/",
		"memory/", "memory/topic/", "rules/", "index/", "demand/", "extra/",
	})
	anyName    = rapid.SampledFrom([]string{"n0.md", "n1.md", "a.md", "a.txt", "topic.md", ".gitkeep"})
	anyMode    = rapid.SampledFrom([]filemode.FileMode{filemode.Regular, filemode.Executable, filemode.Symlink})
	anyContent = rapid.SampledFrom([]string{"", "# A\n\nB", "no heading", "\x00", "# - [`demand/b/MANIFEST.md`](x)"})
)

// edit makes one random change of the kind that a merge can bring.
func edit(t *rapid.T, files shelf) {
	folder := anyFolder.Draw(t, "folder")
	switch rapid.IntRange(0, 10).Draw(t, "edit") {
	case 1, 9, 10:
		thin(t, files)
	case 0: // About 70 of these fill a manifest.
		files.fill(folder+"n%d.md", rapid.SampledFrom([]int{75, 40, 68, 5, 160}).Draw(t, "documents"))
	case 2:
		maps.DeleteFunc(files, func(name string, _ file) bool { return strings.HasPrefix(name, folder) && !IsManifest(name) })
	case 3:
		files[folder+anyName.Draw(t, "name")] = file{anyContent.Draw(t, "content"), anyMode.Draw(t, "mode")}
	case 4:
		files["README.md"] = regular(anyContent.Draw(t, "content"))
		delete(files, folder+anyName.Draw(t, "name"))
	case 5:
		stray := rapid.SampledFrom([]string{folder, folder + "alone/", folder + "alone/too/", folder + PagesFolder + "/stray/", ""}).Draw(t, "stray")
		files[stray+Name] = file{anyContent.Draw(t, "content"), anyMode.Draw(t, "mode")}
	case 6:
		tamper(t, files)
	case 7:
		files[folder+"hollow/inside"] = file{mode: filemode.Dir}
	case 8:
		move(files, folder, anyFolder.Draw(t, "destination"))
	}
}

// thin deletes about half of the files, so that split folders come to fit again.
func thin(t *rapid.T, files shelf) {
	parity := rapid.IntRange(0, 1).Draw(t, "parity")
	for i, name := range files.withoutManifests().paths() {
		if i%2 == parity {
			delete(files, name)
		}
	}
}

func tamper(t *rapid.T, files shelf) {
	if len(files.manifests()) == 0 {
		return
	}
	name := rapid.SampledFrom(files.manifests()).Draw(t, "manifest")
	if rapid.Bool().Draw(t, "delete") {
		delete(files, name)
	} else {
		files[name] = file{files[name].content, anyMode.Draw(t, "mode")}
	}
}

// move renames a folder, manifests included.
func move(files shelf, from, to string) {
	moved := shelf{}
	for name, f := range files {
		if rest, ok := strings.CutPrefix(name, from); ok {
			moved[to+rest] = f
			delete(files, name)
		}
	}
	maps.Copy(files, moved)
}

func TestBuilder_Update_equalsFromScratch(t *testing.T) {
	shared := NewBuilder()
	var split, merged int
	rapid.Check(t, func(t *rapid.T) {
		s, files, tip := newStore(), shelf{}, plumbing.ZeroHash
		s.land(t, shared, tip, files.fill(anyFolder.Draw(t, "full")+"n%d.md", 75))
		tip = s.put(files)
		for range 6 {
			had := maps.Clone(files)
			for range rapid.IntRange(1, 3).Draw(t, "edits") {
				edit(t, files)
			}
			builder := shared
			if rapid.Bool().Draw(t, "cold") {
				builder = NewBuilder()
			}
			pushed := maps.Clone(files)
			for _, e := range s.land(t, builder, tip, files) {
				if !IsManifest(e.Path) || pushed[e.Path] == files[e.Path] {
					t.Fatalf("needless edit of %q", e.Path)
				}
				if _, ok := had[e.Path]; strings.Contains(path.Dir(e.Path), "/") {
					if !ok && e.Content != nil {
						split++
					} else if ok && e.Content == nil {
						merged++
					}
				}
			}
			checkShelf(t, s, files)
			tip = s.put(files)
		}
	})
	if split == 0 || merged == 0 {
		t.Errorf("thresholds not crossed both ways: %d splits, %d merges", split, merged)
	}
}

func checkShelf(t *rapid.T, s *store, files shelf) {
	want := files.withoutManifests()
	s.land(t, NewBuilder(), plumbing.ZeroHash, want)
	for _, name := range append(files.manifests(), want.manifests()...) {
		if files[name] != want[name] {
			t.Fatalf("%q is:\n%v\nfrom scratch:\n%v", name, files[name], want[name])
		}
	}
	if size := len(files[Name].content); size >= 16<<10 {
		t.Fatalf("root manifest has %d bytes", size)
	}
	checkReachable(t, files)
}
