package secretscan

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
	"github.com/gitshelf/gitshelf/internal/testkit/texttest"
)

func TestFind_readsUTF16(t *testing.T) {
	text := "# Notes\n\n" + secrettest.GitHubToken(1) + "\n"
	saved := texttest.Savings(text)
	saved["without its mark"] = texttest.UTF16(text)[2:]
	saved["appended to UTF-8"] = "# Notes\n\n" + texttest.UTF16(secrettest.GitHubToken(1))
	saved["with a hidden character"] = texttest.UTF16(strings.Replace(text, "_", "_\u200b", 1))
	for name, file := range saved {
		if got := findAll(file); len(got) != 1 || got[0] != findAll(text)[0] {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if got := findAll(texttest.UTF16(text) + secrettest.GitHubToken(2)); len(got) != 2 {
		t.Errorf("with UTF-8 appended, got %v", got)
	}
}

// findsAs checks that a disguised value is found once, on its line, as the plain one is.
func findsAs(t *testing.T, plain, disguised string) {
	t.Helper()
	const lead = "one \\n &#10; %0A\ntwo\n"
	if got, want := findAll(lead+disguised), findAll(lead+plain); len(got) != 1 || len(want) != 1 || got[0] != want[0] {
		t.Errorf("%q: found %d, on line 3 or not: %v", disguised, len(got), got)
	}
}

func TestFind_tokensBetweenEscapes(t *testing.T) {
	for _, values := range tokens(1) {
		for _, place := range []string{
			"\x1b[32m@\x1b[0m", "is\x1b[01;38:5:2m\x1b[K@\x1b[m\x1b[Kok", "\x1b(B@", "[32m@[0m", "^[[32m@", "␛[1m@",
			`\033[32m@\033[0m`, `\e[32m@`, `"\u001b[32m@\u001b[0m"`, `"\\u001b[32m@"`, "%1B%5B1%3B32m@", "&#27;[32m@",
			`a\n@`, `a\\n@`, `a\u003d@\u0026`, `a\x3d@`, "t%253D@", "a&#61;@", "a\u200b@\u200b", "**@**", "<b>@</b>",
		} {
			findsAs(t, values[0], strings.Replace(place, "@", values[0], 1))
		}
		// Where the alphabet has the underscore, a closing one reads as part of the value.
		if !Holds([]byte("__" + values[0] + "__")) {
			t.Errorf("%s was missed in emphasis", values[0])
		}
	}
}

func TestFind_tokensWithSomethingHiddenInside(t *testing.T) {
	token := secrettest.GitHubToken(1)
	for at := 1; at < len(token); at++ {
		for _, hidden := range []string{
			"\x1b[0m", "\x1b[m\x1b[K", `\u001b[0m`, "\x1b", "\x00", "\x08", "\x7f", "\u0085", "\u00ad", "\u200b", "\u200d",
			"\u202e", "\u2060", "\ufeff", "\ufe0f", "\U000e0041", "&shy;", "&#x200b;", `\u200b`,
			"*", "**", "`", "<wbr>", `</span><span class="s">`, "<!-- a -->", "**\x1b[0m\u200b",
		} {
			findsAs(t, token, token[:at]+hidden+token[at:])
		}
		for _, escape := range []string{"%%%02X", "&#%d;", "&#x%x;", `\x%02x`, `\u%04x`, `\U%08x`} {
			findsAs(t, token, token[:at]+fmt.Sprintf(escape, token[at])+token[at+1:])
		}
	}
	findsAs(t, token, strings.Replace(token, "_", "&lowbar;", 1))
	markdown := strings.NewReplacer("_", `\_`, "-", `\-`, ".", `\.`, "+", `\+`, "/", `\/`, "~", `\~`)
	for _, values := range tokens(1) {
		findsAs(t, values[0], markdown.Replace(values[0]))
	}
}

func TestFind_privateKeysInAColouredDiff(t *testing.T) {
	for name, key := range privateKeys() {
		diff := "\x1b[32m+" + strings.ReplaceAll(key, "\n", "\x1b[m\n\x1b[32m+\x1b[m\x1b[32m")
		if !Holds([]byte(diff)) {
			t.Errorf("%s was missed", name)
		}
	}
}

func FuzzReveal(f *testing.F) {
	for _, seed := range []string{"a\x1b[1\n2m", `\`, "%0", `\U7fffffff`, "a<b\n>c", "&#10;&", "a*", "^[[", "\x1b", "\\\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		newline := []byte("\n")
		if revealed := reveal(text); revealed != nil && bytes.Count(revealed, newline) != bytes.Count(text, newline) {
			t.Errorf("%q has other lines than %q", revealed, text)
		}
		Holds(text)
	})
}
