package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
)

func TestIsManifest(t *testing.T) {
	for path, want := range map[string]bool{
		"MANIFEST.md": true, "a/b/MANIFEST.md": true,
		"": false, "OLD-MANIFEST.md": false, "manifest.md": false, "MANIFEST.md/a": false,
	} {
		if got := IsManifest(path); got != want {
			t.Errorf("IsManifest(%q) = %v", path, got)
		}
	}
}

// If this text has to change, so does the number in marker.
func TestBuilder_Update_format(t *testing.T) {
	const doc = "# Style\n\nKeep it short.\n"
	files := built(t, shelf{
		"README.md":         regular("Only a paragraph.\n"),
		".gitattributes":    regular("*.bin filter=lfs\n"),
		"rules/style.md":    regular(doc),
		"rules/style.txt":   regular(doc),
		"index/.gitkeep":    regular(""),
		"demand/7/latest":   {"plan.md", filemode.Symlink},
		"demand/7/logo.png": regular("\x89PNG\x00"),
		"demand/7/plan.md":  regular(""),
	})
	want := rootHeader + strings.ReplaceAll(`
## 'rules/'

| Path | Title | Summary |
|---|---|---|
| 'rules/style.md' | Style | Keep it short. |
| 'rules/style.txt' | style.txt | Text file, not Markdown. |

## 'index/'

No documents yet.

## 'memory/'

No documents yet.

## 'demand/'

| Path | Title | Summary |
|---|---|---|
| 'demand/7/latest' | latest | Symbolic link to plan.md |
| 'demand/7/logo.png' | logo.png | Binary file. |
| 'demand/7/plan.md' | plan.md | Empty file. |

## Root files

| Path | Title | Summary |
|---|---|---|
| 'README.md' | README.md | Only a paragraph. |
`, "'", "`")
	if got := files[Name].content; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestBuilder_Update_placement(t *testing.T) {
	for name, tc := range map[string]struct {
		files shelf
		want  []string // folders with a manifest, besides the root
	}{
		"all fits":           {shelf{}.fill("rules/%d.md", 30).fill("memory/%d.md", 30), nil},
		"largest moves":      {shelf{}.fill("rules/%d.md", 30).fill("memory/a/%d.md", 45), []string{"memory"}},
		"until the rest fit": {shelf{}.fill("rules/%d.md", 50).fill("index/%d.md", 40).fill("memory/%d.md", 45), []string{"memory", "rules"}},
		"flat folder":        {shelf{}.fill("memory/%d.md", 120), []string{"memory"}},
		"recursive split": {
			shelf{"demand/c/.gitkeep": regular("")}.fill("demand/a/x/%d.md", 80).fill("demand/b/x/%d.md", 1),
			[]string{"demand", "demand/a", "demand/a/x", "demand/b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := []string{Name}
			for _, folder := range tc.want {
				want = append(want, folder+"/"+Name)
			}
			if got := built(t, tc.files).manifests(); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			checkReachable(t, tc.files)
		})
	}
}

func TestBuilder_Update_rootBudgetToTheByte(t *testing.T) {
	files := shelf{}.fill("memory/%d.md", 60)
	room := 16<<10 - 1 - len(built(t, maps.Clone(files))[Name].content) - len("| `memory/z` | z | Empty file. |\n")
	for extra, want := range []int{1, 2} {
		padded := maps.Clone(files)
		padded["memory/"+strings.Repeat("p", room+extra-1)+"/z"] = regular("")
		if got := built(t, padded).manifests(); len(got) != want {
			t.Errorf("%d bytes past the limit: manifests %q", extra, got)
		}
	}
}

const formatOne = "<!-- gitshelf manifest, format 1 -->\n"

// Format 1 guessed encodings, and showed a credential that a colour code had hidden from the scan.
func TestBuilder_Update_mendsTheRowsOfFormatOne(t *testing.T) {
	token := secrettest.GitHubToken(1)
	const folder = "demand/3/"
	want := built(t, shelf{
		"rules/polish.md": regular("# by\xb3\n"),
		folder + "log.md": regular("\x1b[32m" + token),
	}.fill("demand/%d/a.md", 80))
	asItWas := strings.NewReplacer(marker, formatOne,
		"polish.md | Text file, not UTF-8.", "by³ | ", "Withheld: it holds a credential.", token)
	files := maps.Clone(want)
	for _, path := range []string{Name, folder + Name} {
		files[path] = regular(asItWas.Replace(files[path].content))
	}
	if !strings.Contains(files[Name].content, "by³") || !strings.Contains(files[folder+Name].content, token) {
		t.Fatalf("the rows to mend are missing from\n%s%s", files[Name].content, files[folder+Name].content)
	}
	s := newStore()
	s.land(t, NewBuilder(), s.put(files), files)
	if !maps.Equal(files, want) {
		t.Errorf("the manifests are\n%s%s", files[Name].content, files[folder+Name].content)
	}
}

func TestBuilder_Update_otherFormatIsRebuilt(t *testing.T) {
	want := built(t, shelf{}.fill("demand/%d/a.md", 80))
	files := maps.Clone(want)
	files[Name] = regular(strings.Replace(files[Name].content, marker, formatOne, 1))
	files["demand/3/"+Name] = regular("an older layout")
	s := newStore()
	s.land(t, NewBuilder(), s.put(files), files)
	if !maps.Equal(files, want) {
		t.Errorf("demand/3 holds %q", files["demand/3/"+Name].content)
	}
}

func TestBuilder_Update_treesThatTheLayoutRefuses(t *testing.T) {
	for name, files := range map[string]shelf{
		"submodules":       {"rules/lib": {mode: filemode.Submodule}, "rules/" + Name: {mode: filemode.Submodule}},
		"reserved folders": {Name + "/a.md": regular("a"), "rules/" + Name + "/a.md": regular("a")},
		"many root files":  shelf{}.fill("%d.md", 200).fill("rules/%d.md", 2),
		"many sections":    shelf{}.fill("section-%d/a.md", 400),
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore()
			previous := s.put(files)
			edits := s.land(t, NewBuilder(), previous, files)
			if size := len(files[Name].content); size == 0 || size >= 16<<10 {
				t.Errorf("root manifest has %d bytes after %d edits", size, len(edits))
			}
		})
	}
}

func TestBuilder_Update_afterCutRoot(t *testing.T) {
	s, files := newStore(), built(t, shelf{}.fill("section-%d/a.md", 400))
	previous := s.put(files)
	maps.DeleteFunc(files, func(name string, _ file) bool {
		return name != Name && !strings.HasPrefix(name, "section-99/")
	})
	s.land(t, NewBuilder(), previous, files)
	checkReachable(t, files)
}

func TestBuilder_Update_readErrors(t *testing.T) {
	files := built(t, shelf{}.fill("demand/%d/a.md", 80).fill("rules/%d.md", 2))
	s := newStore()
	previous := s.put(files)
	tree := s.put(files.fill("demand/7/new/%d.md", 1).fill("rules/new/%d.md", 1))
	s.reads = 0
	want, err := NewBuilder().Update(s, previous, tree)
	if err != nil {
		t.Fatal(err)
	}
	for n := range s.reads {
		b := NewBuilder()
		if _, err := b.Update(&failingSource{s, n}, previous, tree); !errors.Is(err, plumbing.ErrObjectNotFound) {
			t.Fatalf("read %d failed, yet Update returned %v", n, err)
		}
		if got, err := b.Update(s, previous, tree); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("after read %d failed, a retry gave other edits (error %v)", n, err)
		}
	}
}

// failingSource fails one blob or tree read.
type failingSource struct {
	*store
	readsLeft int
}

func (f *failingSource) lose(id plumbing.Hash) plumbing.Hash {
	if f.readsLeft--; f.readsLeft == -1 {
		return plumbing.ZeroHash
	}
	return id
}

func (f *failingSource) Blob(id plumbing.Hash) ([]byte, error) { return f.store.Blob(f.lose(id)) }

func (f *failingSource) Tree(id plumbing.Hash) ([]object.TreeEntry, error) {
	return f.store.Tree(f.lose(id))
}

func (f *failingSource) Find(tree plumbing.Hash, name string) (object.TreeEntry, error) {
	return f.store.Find(f.lose(tree), name)
}

func (f *failingSource) Align(trees []plumbing.Hash, visit func(string, []object.TreeEntry) error) error {
	return f.store.Align([]plumbing.Hash{f.lose(trees[0]), f.lose(trees[1])}, visit)
}

func TestBuilder_Update_concurrent(t *testing.T) {
	want := built(t, shelf{}.fill("demand/%d/a.md", 80))
	b := NewBuilder()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			s, files := newStore(), want.withoutManifests()
			edits, err := b.Update(s, plumbing.ZeroHash, s.put(files))
			if files.apply(edits); err != nil || !maps.Equal(files, want) {
				t.Errorf("manifests differ (error %v)", err)
			}
		})
	}
	wg.Wait()
}
