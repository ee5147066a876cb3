package contract

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
)

func (f fixture) list(ref, folder string) map[string]gitshelf.TreeEntry {
	f.Helper()
	tree, err := f.repo.ListFiles(f.Context(), app, ref, folder)
	f.ok(err)
	byPath := map[string]gitshelf.TreeEntry{}
	for _, entry := range tree.Entries {
		byPath[entry.Path] = entry
	}
	return byPath
}

func TestListFiles_ofANewShelf(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		root := f.list("", "")
		for _, folder := range []string{"rules", "index", "memory", "demand"} {
			readme := f.list("main", folder)[folder+"/README.md"]
			content, _ := f.read("", folder+"/README.md")
			if root[folder].Type != gitshelf.EntryFolder || readme.Type != gitshelf.EntryFile ||
				readme.Name != "README.md" || readme.Size != int64(len(content)) {
				f.Errorf("%s is %+v, with %+v", folder, root[folder], readme)
			}
		}
		if root["MANIFEST.md"].Type != gitshelf.EntryFile {
			f.Errorf("the root holds %+v", root)
		}
	})
}

func TestReadFile_atEachKindOfRef(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		first := f.commit("", edit("rules/a.md", "one"))
		second := f.commit("", edit("rules/a.md", "two"))
		f.holds(first.After, "rules/a.md", "one")
		f.holds("", "/rules/a.md", "two")
		for _, ref := range []string{"", "main", "refs/heads/main", second.After} {
			if content, commit := f.read(ref, "rules/a.md"); content != "two" || commit != second.After {
				f.Errorf("%q gives %q at %s, want %s", ref, content, commit, second.After)
			}
		}
	})
}

func TestReading_refusals(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		for _, c := range []struct{ ref, path string }{
			{"", "rules/absent.md"},
			{"absent", "rules"},
			{strings.Repeat("1", 40), "rules"},
			{"", "rules/../MANIFEST.md"},
		} {
			f.refused("read "+c.ref+":"+c.path, failure(f.repo.ReadFile(f.Context(), app, c.ref, c.path)), gitshelf.ErrNotFound)
			f.refused("list "+c.ref+":"+c.path, failure(f.repo.ListFiles(f.Context(), app, c.ref, c.path)), gitshelf.ErrNotFound)
		}
	})
}

func TestFiles_withOddNames(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		names := []string{"a b", `"quoted" it's`, "line\nbreak", "100%", "%41%2F", "what?x=1&y", "#1", "a+b;c", "-rf", "*", "{x}", "日本語", "ملف", "🙂"}
		var edits []gitshelf.FileEdit
		for _, name := range names {
			edits = append(edits, edit("index/"+name+"/"+name+".md", name))
		}
		event := f.commit("", edits...)
		for i, name := range names {
			path := edits[i].Path
			f.holds("", path, name)
			if f.list("", "index/"+name)[path].Name != name+".md" {
				f.Errorf("%q is not listed", path)
			}
			if !slices.Contains(event.Paths, gitshelf.PathChange{Path: path, Change: gitshelf.ChangeAdded}) {
				f.Errorf("%q is not in the event", path)
			}
		}
	})
}

func TestFiles_keepTheirBytes(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		noise := make([]byte, 2<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		edits := []gitshelf.FileEdit{
			{Path: "index/noise.dat", Content: noise},
			{Path: "index/empty.md"},
			edit("index/windows.md", "\uFEFF# Title\r\n\r\n<b>\x00\xff"),
		}
		f.commit("", edits...)
		for _, edit := range edits {
			f.holds("", edit.Path, string(edit.Content))
		}
	})
}
