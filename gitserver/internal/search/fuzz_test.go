package search

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/gitshelf/gitshelf/gitserver/internal/odb"
)

func FuzzSearch(f *testing.F) {
	f.Add("# Title\n\nSome words, and 数据库.", `"some words" NEAR(tit* 数据`)
	f.Fuzz(func(t *testing.T, content, text string) {
		query, err := Parse(text)
		if err != nil {
			return
		}
		objects := odb.NewStore(odb.NewCache(0), odb.NewFacts(), nil)
		tree := objects.PutTree([]odb.Entry{{Name: "a.md", Mode: filemode.Regular, Hash: objects.Put(plumbing.BlobObject, []byte(content))}})
		index, err := Open(t.Context(), filepath.Join(t.TempDir(), FileName), objects, tree)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = index.Close() }()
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
	})
}
