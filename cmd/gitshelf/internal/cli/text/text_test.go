package text

import (
	"encoding/json"
	"strings"
	"testing"
)

const awkward = "a\x1b[2Jb\r\n\u009b\u202e\x7f\t日本"

func TestLine(t *testing.T) {
	if got, want := Line(awkward+"\x9b"), `a\x1b[2Jb\r\n\u009b\u202e\x7f\t日本`+"\uFFFD"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBlock(t *testing.T) {
	if got, want := Block("a\n\tb\r\x1b"), "a\n\tb\\r\\x1b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSON_keepsTheValue(t *testing.T) {
	document, err := json.Marshal(awkward)
	if err != nil {
		t.Fatal(err)
	}
	safe := JSON(string(document))
	var value string
	if err := json.Unmarshal([]byte(safe), &value); err != nil || value != awkward || strings.ContainsFunc(safe, isControl) {
		t.Errorf("%q decodes to %q, %v", safe, value, err)
	}
}

func TestWithoutCredentials(t *testing.T) {
	for input, want := range map[string]string{
		"fatal: 'https://me:p@s/s@git.example/a.git/': 403": "fatal: 'https://git.example/a.git/': 403",
		"https://s3cret@git.example/a":                      "https://git.example/a",
		"ssh://git@git.example:2222/a":                      "ssh://git@git.example:2222/a",
		"ssh://me:s3cret@git.example/a":                     "ssh://git.example/a",
		"at 'https://git.example/a?token=s3cret' today":     "at 'https://git.example/a' today",
		"git@git.example:a/b and ada@example.com":           "git@git.example:a/b and ada@example.com",
	} {
		if got := WithoutCredentials(input); got != want {
			t.Errorf("%q: got %q, want %q", input, got, want)
		}
	}
}
