package secretscan

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// eachMarkdown visits the documents of Go itself and of the module cache.
func eachMarkdown(t testing.TB, visit func(path string, text []byte)) {
	for root := range strings.Lines(string(must(exec.Command("go", "env", "GOMODCACHE", "GOROOT").Output()))) {
		err := filepath.WalkDir(strings.TrimSpace(root), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && filepath.Ext(path) == ".md" {
				visit(path, must(os.ReadFile(path)))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestFind_passesRealMarkdown(t *testing.T) {
	testbed.Slow(t)
	var files, size, refused int
	eachMarkdown(t, func(path string, text []byte) {
		files, size = files+1, size+len(text)
		for found := range Find(text) {
			refused++
			t.Logf("%s:%d: %s", path, found.Line, found.Kind)
			break
		}
	})
	// Some READMEs do print a whole key, and each machine has other modules.
	if t.Logf("%d of %d files, %.1f MB in all", refused, files, float64(size)/1e6); files < 200 || refused*500 > files {
		t.Fail()
	}
}

func BenchmarkFind(b *testing.B) {
	var markdown []byte
	eachMarkdown(b, func(_ string, text []byte) { markdown = append(markdown, text...) })
	for name, text := range map[string][]byte{
		"markdown":    markdown,
		"only marks":  bytes.Repeat([]byte("ghp_ sk-ant- AKIA "), 1<<16),
		"key headers": bytes.Repeat([]byte("-----BEGIN "+"PRIVATE KEY-----\nComment: "), 1<<13),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				for range Find(text) {
				}
			}
		})
	}
}
