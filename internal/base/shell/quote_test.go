package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestQuote_givesTheShellTheSameWord(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("bash is not installed")
	}
	for _, word := range []string{"", "plain/a.md", "a b", "it's", `it's "$HOME"`, "`id`;$(id)", "~", "a=b", "*", "#", "new\nline'\\", "\xff\x01" + "7", "日本語", "\u202e"} {
		got, err := exec.Command(bash, "-c", "printf '%s|' "+Quote(word)).Output()
		if err != nil || string(got) != word+"|" {
			t.Errorf("%s gave %q and %v, want %q", Quote(word), got, err, word)
		}
	}
}

func TestScript_survivesAShell(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"$HOME" \ *`, "`true`;~", "a\nb"}
	output, err := exec.Command("sh", "-c", `printf '%s|' `+Script(words...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(output) != want {
		t.Errorf("got %q, %v; want %q", output, err, want)
	}
}
