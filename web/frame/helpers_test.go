package frame

import (
	"testing"
	"time"

	"github.com/gitshelf/gitshelf/web/paths"
)

func TestHelpers(t *testing.T) {
	now, url := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), paths.URLs{Prefix: "/git"}
	reveal := func(html string) string { return string(revealUnseen([]byte(html))) }
	for _, test := range [][2]string{
		{relative(now.Add(2*time.Second), now), "just now"},
		{relative(now.Add(-time.Minute), now), "1 minute ago"},
		{relative(now.Add(47*time.Hour), now), "in 2 days"},
		{relative(now.Add(-31*day), now), "29 Jan 2026"},
		{Count(1000, "file"), "1,000 files"},
		{Bytes(1023), "1023 B"},
		{Bytes(3 << 19), "1.5 MiB"},
		{sentence("there is none"), "There is none"},
		{sentence("acme/app exists"), "acme/app exists"},
		{url.Document("acme/app", "a&b", "rules/50% #1?.md"), "/git/-/p/acme/app/doc/rules/50%25%20%231%3F.md?ref=a%26b"},
		{url.With("/a?after=1&q=x", "after", "", "type", "push"), "/a?q=x&type=push"},
		{reveal("<p>a\u202eb\x1b</p>"), `<p>a<span class="unseen">U+202E</span>b<span class="unseen">U+001B</span></p>`},
		{reveal("<title>\U000E0041</title>"), "<title>[U+E0041]</title>"},
		{reveal("<input value=\"\u202e\"><textarea>\u202e</textarea>\t👩\u200d💻"), "<input value=\"\u202e\"><textarea>\u202e</textarea>\t👩\u200d💻"},
	} {
		if got, want := test[0], test[1]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
