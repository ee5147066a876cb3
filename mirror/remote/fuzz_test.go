package remote

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

const fuzzedSecret = "s3cret"

func packet(text string) string { return fmt.Sprintf("%04x%s", len(text)+4, text) }

// checkShown holds a failure to what a status may show.
func checkShown(t *testing.T, failure *Failure) {
	t.Helper()
	text := failure.Message
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || strings.Contains(text, fuzzedSecret) || utf8.RuneCountInString(text) > 2*maxQuoted {
		t.Errorf("it shows %q", text)
	}
}

func newScrubber() *scrubber { return &scrubber{secrets: []string{fuzzedSecret}} }

func FuzzReadAdvertisement(f *testing.F) {
	id := strings.Repeat("a1", 20)
	f.Add(packet("version 1\n") + packet(id+" refs/heads/a\x00report-status side-band-64k\n") + packet(id+" refs/tags/b^{}\n") + packet(id+" .have") + "0000")
	f.Add(packet("ERR no " + fuzzedSecret + "\x1b"))
	f.Add("<html>")
	f.Fuzz(func(t *testing.T, input string) {
		got, err := readAdvertisement(strings.NewReader(input))
		if err != nil {
			checkShown(t, newScrubber().broken(err))
			return
		}
		for name, id := range got.refs {
			if !strings.HasPrefix(name, "refs/heads/") && !strings.HasPrefix(name, "refs/tags/") ||
				!strings.Contains(input, " "+name) || !strings.Contains(strings.ToLower(input), id.String()+" ") {
				t.Errorf("it finds %q at %s", name, id)
			}
		}
	})
}

func FuzzReport(f *testing.F) {
	const ref = "refs/heads/a"
	moved := packet("unpack ok\n") + packet("ok "+ref+"\n") + "0000"
	f.Add(moved, false)
	f.Add(packet("\x02"+fuzzedSecret+"\r")+packet("\x01"+moved)+"0000", true)
	f.Add(packet("unpack ok")+packet("ng "+ref+" protected "+fuzzedSecret)+"0000", false)
	f.Add(packet("\x03fatal"), true)
	secret := "\x02GH009: —— Key\x1b ——\n locations:\n - commit: 1234567\n path: " + fuzzedSecret + "\n https://a/unblock-secret/" + strings.Repeat("b", maxQuoted)
	f.Add(strings.Repeat(packet(secret), 5)+packet("\x01"+packet("unpack ok")+packet("ng "+ref+" declined")+"0000")+"0000", true)
	f.Fuzz(func(t *testing.T, input string, banded bool) {
		var answer report
		if err := answer.read(strings.NewReader(input), banded); err != nil {
			checkShown(t, newScrubber().broken(err))
		} else if failure := answer.refusals([]Command{{Ref: ref}}, newScrubber())[ref]; failure != nil {
			checkShown(t, failure)
		} else if !banded && (!strings.Contains(input, "unpack ok") || !strings.Contains(input, "ok "+ref)) {
			t.Error("the ref counts as moved")
		}
	})
}
