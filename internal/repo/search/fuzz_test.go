package search

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/internal/repo/odb"
)

func indexOf(t testing.TB, content string) *Index {
	objects := odb.NewStore(odb.NewCache(0), odb.NewFacts(), nil)
	tree := objects.PutTree([]odb.Entry{{Name: "a.md", Mode: filemode.Regular, Hash: objects.Put(plumbing.BlobObject, []byte(content))}})
	index, err := Open(t.Context(), filepath.Join(t.TempDir(), FileName), objects, tree)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = index.Close() })
	return index
}

// checkSearch holds that no query is an error of the database's, and that
// snippets are clean.
func checkSearch(t *testing.T, index *Index, text string) {
	query, err := Parse(text)
	if err != nil {
		return
	}
	result, err := index.Search(t.Context(), query, "", 0, 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, hit := range result.Hits {
		for _, part := range hit.Snippet {
			if !utf8.ValidString(part.Text) || strings.ContainsAny(part.Text, matchStart+matchEnd+wordBreak) {
				t.Errorf("a snippet has %q", part.Text)
			}
		}
	}
}

const (
	fuzzedDocument = "# Title\n\nSome words, and 数据库."
	fuzzedQuery    = `"some words" NEAR(tit* 数据`
)

func FuzzSearch_query(f *testing.F) {
	index := indexOf(f, fuzzedDocument)
	f.Add(fuzzedQuery)
	f.Fuzz(func(t *testing.T, text string) { checkSearch(t, index, text) })
}

func FuzzSearch_document(f *testing.F) {
	f.Add(fuzzedDocument)
	f.Fuzz(func(t *testing.T, content string) { checkSearch(t, indexOf(t, content), fuzzedQuery) })
}

func TestOpen_letsSearchesRunSideBySide(t *testing.T) {
	objects := odb.NewStore(odb.NewCache(0), odb.NewFacts(), nil)
	tree := objects.PutTree([]odb.Entry{{Name: "a.md", Mode: filemode.Regular, Hash: objects.Put(plumbing.BlobObject, []byte("ibex"))}})
	file := filepath.Join(t.TempDir(), FileName)
	var indexes []*Index
	for range 2 {
		index, err := Open(t.Context(), file, objects, tree)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = index.Close() })
		indexes = append(indexes, index)
	}
	for _, index := range indexes {
		if result, err := index.Search(t.Context(), termsOf("ibex"), "", 0, 1); err != nil || result.Total != 1 {
			t.Errorf("got %+v, %v", result, err)
		}
	}
}
