package attributes

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/gittest"
)

// gitsDiffer matches a ** after other text, which some versions of git let cross folders.
var gitsDiffer = regexp.MustCompile(`[^/*\s]\*\*`)

func FuzzIsLFS(f *testing.F) {
	// A $ stands for filter=lfs.
	for _, seed := range [][2]string{
		{"*.png $ -text\r\n", "a/x.png"},
		{"\ufeff[attr]big $\na/**/[!x-z]?.[[:alpha:]] big\n", "a/b/cd.e"},
		{`"/a\040b\\*" $`, "a b*"},
		{"* $\n/a/* !filter", "a/b"},
		{"*.png $ # pictures", "x.png"},
		{"* $ -", "a"},
		{"a[+-9]b $\na[[:punct:]]b $", "a/b"},
		{"a[/x]b $", "axb"},
		{`"\x61" $`, "a"},
		{"\"caf\xe9 *\" $", "caf\xe9 x"},
		{"[[:word:]] $", "a"},
		{"a $\x00b", "a"},
		{`**\/[]-a][a-] $`, "x/y/^-"},
	} {
		f.Add(seed[0], seed[1])
	}
	shared := gittest.Shared(f)
	f.Fuzz(func(t *testing.T, text, name string) {
		if !fs.ValidPath(asLatin1(name)) || name == "." || strings.Contains(name, "\x00") || gitsDiffer.MatchString(text) {
			return
		}
		r, text := shared(t), strings.ReplaceAll(text, "$", "filter=lfs")
		got, err := NewReader(r.Store).IsLFS(r.TreeOf(map[string]string{FileName: text}), name)
		if err != nil {
			return
		}
		r.Check(os.MkdirAll(filepath.Join(r.Dir, "info"), 0o700))
		r.Check(os.WriteFile(filepath.Join(r.Dir, "info", "attributes"), []byte(text), 0o600))
		if want := r.Git(name, "check-attr", "--stdin", "-z", "filter"); got != strings.HasSuffix(want, "\x00lfs\x00") {
			t.Errorf("got %v, and git says %q, under %q", got, want, text)
		}
	})
}
