package lesson

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestSplit_readsWhatPeopleWrite(t *testing.T) {
	source := []gitshelf.LessonSource{{Repository: "git@host:a/b.git", Path: "a.go", Version: "1234e56"}}
	for text, want := range map[string]struct {
		sources    []gitshelf.LessonSource
		supersedes []string
		rest       string
	}{
		"Plain\n": {rest: "Plain\n"},
		"---\nsources:\n- repo: git@host:a/b.git\n  path: a.go\n  version: 1234e56\n---\n\nText\n": {sources: source, rest: "Text\n"},
		"---\ntitle: Fix: x\nSources: {url: 'git@host:a/b.git', path: a.go, version: 1234e56}\nsupersedes: old\n---\nText\n": {
			source, []string{"old"}, "---\ntitle: Fix: x\n---\nText\n",
		},
		"---\nsupersedes: [[old]]\nsources:\n---\nText\n": {supersedes: []string{"old"}, rest: "Text\n"},
		"---\nsupersedes: [open\n---\nText\n":             {rest: "---\nsupersedes: [open\n---\nText\n"},
	} {
		for _, form := range []string{"as written", "joined again"} {
			matter, rest := Split(text)
			expect.Equal(t, form+": the sources of "+text, matter.Sources, want.sources)
			expect.Equal(t, form+": what supersedes names in "+text, matter.Supersedes, want.supersedes)
			expect.Equal(t, form+": the rest of "+text, rest, want.rest)
			text = matter.Join(rest)
		}
	}
}

func TestJoin_keepsLinksAndOddPaths(t *testing.T) {
	matter, rest := Split("---\nsources: [https://example.com/post]\n---\nText\n")
	matter.Sources = []gitshelf.LessonSource{{Repository: "host/a", Path: "---\n#: 'x'", Version: "0000"}}
	again, _ := Split(matter.Join(rest))
	expect.Equal(t, "the sources", again.Sources, matter.Sources)
	expect.Contains(t, again.Join(rest), "  - https://example.com/post\n")
}

func TestIs(t *testing.T) {
	for name, want := range map[string]bool{
		"memory/a.md": true, "memory/db/README.md": true, "memory/notes.TXT": true,
		"memory/.gitkeep": false, "memory/README.md": false, "memory/db/MANIFEST.md": false, "memory/chart.png": false,
		"memory/CLAUDE.md": false, "memory/x/SKILL.md": false, "rules/a.md": false, "index/a.md": false,
	} {
		expect.Equal(t, name, Is(name), want)
	}
}

func TestJoin_keepsWhatElseASourceSays(t *testing.T) {
	matter, rest := Split("---\nsources:\n  # the handler\n  - repo: host/a\n    path: a.go # was b.go\n    version: old\n    lines: 10-20\n---\nText\n")
	matter.Sources[0].Version = "new"
	joined := matter.Join(rest)
	expect.Contains(t, joined, "# the handler", "path: a.go # was b.go", "version: new", "lines: 10-20")
	expect.Lacks(t, joined, "old", "repo:")
}
