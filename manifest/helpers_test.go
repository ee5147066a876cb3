package manifest

import (
	"flag"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfmast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
)

// TestMain keeps the property tests seeded and quick; -rapid.seed and
// -rapid.checks still override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type file struct {
	content string
	mode    filemode.FileMode
}

func regular(content string) file { return file{content, filemode.Regular} }

// shelf is a tree's files by path.
type shelf map[string]file

func (s shelf) apply(edits []File) {
	for _, edit := range edits {
		if edit.Content == nil {
			delete(s, edit.Path)
		} else {
			s[edit.Path] = regular(string(edit.Content))
		}
	}
}

func (s shelf) withoutManifests() shelf {
	out := maps.Clone(s)
	maps.DeleteFunc(out, func(path string, _ file) bool { return IsManifest(path) })
	return out
}

func (s shelf) paths() []string { return slices.Sorted(maps.Keys(s)) }

func (s shelf) manifests() []string {
	return slices.DeleteFunc(s.paths(), func(path string) bool { return !IsManifest(path) })
}

// fill adds n documents, each with a row of about 230 bytes, at pattern's paths.
func (s shelf) fill(pattern string, n int) shelf {
	for i := range n {
		name := fmt.Sprintf(pattern, i)
		s[name] = regular(fmt.Sprintf("# Note %d on a subject that takes some words\n\n%s%q\n", i, strings.Repeat("word ", 40), name))
	}
	return s
}

// store is an in-memory Source that counts reads.
type store struct {
	trees map[plumbing.Hash][]object.TreeEntry
	blobs map[plumbing.Hash][]byte
	ids   map[string]plumbing.Hash
	reads int
}

func newStore() *store {
	return &store{trees: map[plumbing.Hash][]object.TreeEntry{}, blobs: map[plumbing.Hash][]byte{}, ids: map[string]plumbing.Hash{}}
}

func (s *store) Tree(id plumbing.Hash) ([]object.TreeEntry, error) { return read(s, s.trees, id) }
func (s *store) Blob(id plumbing.Hash) ([]byte, error)             { return read(s, s.blobs, id) }

func (s *store) Find(tree plumbing.Hash, name string) (object.TreeEntry, error) {
	entries, err := s.Tree(tree)
	if at := slices.IndexFunc(entries, func(entry object.TreeEntry) bool { return entry.Name == name }); at >= 0 {
		return entries[at], nil
	}
	return object.TreeEntry{}, err
}

func (s *store) Align(trees []plumbing.Hash, visit func(string, []object.TreeEntry) error) error {
	rows := map[string][2]object.TreeEntry{}
	for side, tree := range trees {
		entries, err := s.Tree(tree)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			row := rows[orderOf(entry)]
			row[side] = entry
			rows[orderOf(entry)] = row
		}
	}
	for _, order := range slices.Sorted(maps.Keys(rows)) {
		if row := rows[order]; row[0] != row[1] {
			if err := visit(strings.TrimSuffix(order, "/"), row[:]); err != nil {
				return err
			}
		}
	}
	return nil
}

func read[T any](s *store, objects map[plumbing.Hash]T, id plumbing.Hash) (T, error) {
	s.reads++
	value, ok := objects[id]
	if !ok {
		return value, plumbing.ErrObjectNotFound
	}
	return value, nil
}

func (s *store) put(files shelf) plumbing.Hash { return s.putTree(files, "", files.paths()) }

// putTree stores the sorted paths under prefix. A file of mode Dir is an empty tree.
func (s *store) putTree(files shelf, prefix string, paths []string) plumbing.Hash {
	var entries []object.TreeEntry
	var encoded []byte
	for len(paths) > 0 {
		name, _, isFolder := strings.Cut(paths[0][len(prefix):], "/")
		entry, n := object.TreeEntry{Name: name, Mode: files[paths[0]].mode}, 1
		switch {
		case isFolder:
			for n < len(paths) && strings.HasPrefix(paths[n], prefix+name+"/") {
				n++
			}
			entry.Mode, entry.Hash = filemode.Dir, s.putTree(files, prefix+name+"/", paths[:n])
		case entry.Mode == filemode.Dir:
			entry.Hash = s.putTree(nil, "", nil)
		case entry.Mode == filemode.Submodule:
			entry.Hash = plumbing.Hash{1}
		default:
			entry.Hash = s.putBlob(files[paths[0]].content)
		}
		entries, paths = append(entries, entry), paths[n:]
		encoded = append(fmt.Appendf(encoded, "%o %s\x00", uint32(entry.Mode), name), entry.Hash[:]...)
	}
	id := plumbing.ComputeHash(plumbing.TreeObject, encoded)
	s.trees[id] = entries
	return id
}

func (s *store) putBlob(content string) plumbing.Hash {
	id, ok := s.ids[content]
	if !ok {
		id = plumbing.ComputeHash(plumbing.BlobObject, []byte(content))
		s.ids[content], s.blobs[id] = id, []byte(content)
	}
	return id
}

// land updates the manifests in files and returns the edits.
func (s *store) land(t rapid.TB, b *Builder, previous plumbing.Hash, files shelf) []File {
	t.Helper()
	edits, err := b.Update(s, previous, s.put(files))
	if err != nil {
		t.Fatal(err)
	}
	files.apply(edits)
	return edits
}

// built adds manifests to files from scratch.
func built(t rapid.TB, files shelf) shelf {
	t.Helper()
	newStore().land(t, NewBuilder(), plumbing.ZeroHash, files)
	return files
}

var gfm = goldmark.New(goldmark.WithExtensions(extension.GFM))

// reachable follows links from the manifest at name as a GFM reader would, and
// returns the path in each row.
func reachable(t rapid.TB, files shelf, name string) []string {
	t.Helper()
	manifest, ok := files[name]
	if !ok {
		t.Fatalf("%q is linked but missing", name)
	}
	source := []byte(manifest.content)
	var paths []string
	_ = ast.Walk(gfm.Parser().Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, ok := n.(*ast.Link); ok && entering {
			target, err := url.Parse(string(link.Destination))
			if err != nil || target.Scheme != "" || target.RawQuery != "" || target.Fragment != "" {
				t.Fatalf("%q: %q is not a relative path", name, link.Destination)
			}
			next := path.Join(path.Dir(name), target.Path)
			if shown := spanPath(t, link.FirstChild(), source); shown != next {
				t.Fatalf("%q: link shows %q but leads to %q", name, shown, next)
			}
			paths = append(paths, reachable(t, files, next)...)
		} else if n.Kind() == gfmast.KindTableRow && entering {
			paths = append(paths, spanPath(t, n.FirstChild().FirstChild(), source))
		}
		return ast.WalkContinue, nil
	})
	return paths
}

func spanPath(t rapid.TB, n ast.Node, source []byte) string {
	t.Helper()
	if n.Kind() != ast.KindCodeSpan || n.NextSibling() != nil || n.ChildCount() != 1 {
		t.Fatalf("a path is not one code span in:\n%s", source)
	}
	shown := string(n.FirstChild().(*ast.Text).Value(source))
	if !strings.HasPrefix(shown, `"`) {
		return shown
	}
	unquoted, err := strconv.Unquote(shown)
	if err != nil {
		t.Fatalf("unquote %s: %v", shown, err)
	}
	return unquoted
}

func checkReachable(t rapid.TB, files shelf) {
	t.Helper()
	want := slices.DeleteFunc(files.withoutManifests().paths(), func(name string) bool {
		return isGitDotFile(path.Base(name)) || files[name].mode == filemode.Dir
	})
	if got := slices.Sorted(slices.Values(reachable(t, files, Name))); !slices.Equal(got, want) {
		t.Fatalf("reachable from the root:\n%q\nwant:\n%q", got, want)
	}
}
