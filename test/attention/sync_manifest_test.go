package attention

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// manyLessons are enough to move memory/ to a manifest of its own.
func manyLessons(content string) files {
	lessons := files{}
	for n := range 120 {
		lessons[fmt.Sprint("memory/many/", n, ".md")] = content
	}
	return lessons
}

func TestManifests_neverConflictInAClone(t *testing.T) {
	server := start(t).Server
	for name, clone := range map[string]func(shelf) terminal{
		"gitshelf clone": func(s shelf) terminal { return s.cloned(s.token("a")) },
		"a sandbox":      func(s shelf) terminal { return s.attached("a").terminal },
		"synced once": func(s shelf) terminal {
			a := s.agent("a")
			a.Write(".git/info/attributes", "*.txt -diff")
			a.sync()
			expect.Contains(s.t, a.Git("check-attr", "diff", "a.txt"), "unset")
			return a
		},
		"resumed": func(s shelf) terminal {
			b := s.box("a")
			b.Env = append(b.Env, "GIT_LFS_SKIP_SMUDGE=1")
			b.Shell("mv " + s.agent("a").Dir + "/.git .git && git reset -q --hard")
			b.attach("")
			return b.terminal
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := on(t, server)
			a := clone(s)
			revert := func(landing string) {
				a.Shell("git pull -q", "git revert --no-edit -m 1 "+landing)
				expect.Equal(t, "the checkout's changes", a.status(), "")
			}
			first := s.land(files{x: "# X\n"})
			s.land(files{y: "# Y\n"})
			revert(first)
			s.land(files{z: "# Z\n"})
			a.Shell("git pull -q --rebase", "git push -q")
			s.mainHas(files{x: absent, y: "# Y\n", z: "# Z\n"})

			// The revert deletes manifests that have changed since.
			many := s.land(manyLessons("# A lesson\n\n" + strings.Repeat("word ", 30) + "\n"))
			s.land(files{"memory/many/late.md": "# Late\n"})
			expect.Contains(t, s.read("memory/many/MANIFEST.md"), "Late")
			revert(many)
			s.land(files{"memory/many/later.md": "# Later\n"})
			a.Shell("git pull -q --no-rebase --no-edit", "git push -q", "git pull -q")
			a.inSync()
			s.mainHas(files{"memory/many/0.md": absent, "memory/many/later.md": "# Later\n"})
			expect.Equal(t, "the manifest", a.Read("MANIFEST.md"), s.read("MANIFEST.md"))
		})
	}
}
