package textfile_test

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/testkit/texttest"
)

func TestDecode_readsUTF8AndMarkedUTF16(t *testing.T) {
	for _, want := range []string{"", "a", "był テスト 😀 \ufffd", strings.Repeat("ż", 10_000)} {
		for name, saved := range texttest.Savings(want) {
			if got, ok := textfile.Decode([]byte(saved)); got != want || !ok {
				t.Errorf("%s of %.20q gave %.20q, %t", name, want, got, ok)
			}
		}
	}
}

func TestDecode_guessesNothing(t *testing.T) {
	for name, saved := range map[string]string{
		"Windows-1250":              "by\xb3",
		"Shift-JIS":                 "\x83e\x83X\x83g",
		"Latin-1 after a mark":      "\ufeffcaf\xe9",
		"UTF-16 without its mark":   "a\x00b\x00",
		"UTF-32":                    "\xff\xfe\x00\x00a\x00\x00\x00",
		"UTF-16 appended to UTF-8":  "a\n" + texttest.UTF16("b\n"),
		"UTF-8 appended to UTF-16":  texttest.UTF16("a\n") + "more\n",
		"a lone surrogate":          "\xff\xfe\x3d\xd8a\x00",
		"a big-endian one":          "\xfe\xff\x00a\xde\x00",
		"a character cut in halves": "ż"[:1],
	} {
		if got, ok := textfile.Decode([]byte(saved)); ok {
			t.Errorf("%s passed as %q", name, got)
		}
	}
}
