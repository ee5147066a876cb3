package attention

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestJoin_keepsWhatBothSidesAdd(t *testing.T) {
	const conflicts, matter = "(conflicts)", "---\ntags: [ci]\n---\n"
	server := start(t).Server
	for name, c := range map[string]struct{ path, attributes, base, main, pushed, want string }{
		"a lesson":             {"memory/a.md", "", "# A\n", "# A\n- b\n", "# A\n- c\n", "# A\n- b\n- c\n"},
		"below front matter":   {"memory/a.md", "", matter, matter + "b\n", matter + "c\n", matter + "b\nc\n"},
		"as Notepad saves":     {"memory/a.txt", "", "\ufeffa", "\ufeffa\r\nb", "\ufeffa\r\nc", "\ufeffa\r\nb\r\nc"},
		"UTF-16":               {"memory/a.txt", "", "\xff\xfea\x00", "\xff\xfea\x00\n\x00b\x00", "\xff\xfea\x00\n\x00c\x00", "\xff\xfea\x00\n\x00b\x00\n\x00c\x00"},
		"in front matter":      {"memory/a.md", "", "---\na: 1\n---\n", "---\na: 1\nb: 1\n---\n", "---\na: 1\nb: 2\n---\n", conflicts},
		"new front matter":     {"memory/a.md", "", "# A\n", matter + "# A\n", "---\nb: 2\n---\n# A\n", conflicts},
		"a changed line":       {"memory/a.md", "", "a\n", "a\nb\n", "A\nc\n", conflicts},
		"two new files":        {"memory/a.md", "", absent, "a\nb\n", "a\nc\n", conflicts},
		"data":                 {"index/a.yaml", "", "a: 1\n", "a: 1\nb: 1\n", "a: 1\nb: 2\n", conflicts},
		"merging switched off": {"memory/a.md", "a.md -merge", "a\n", "a\nb\n", "a\nc\n", conflicts},
		"merge=union":          {"index/a.csv", "*.csv merge=union", "a\n", "b\n", "c\n", "b\nc\n"},
		"merge=union, binary":  {"index/a.csv", "*.csv merge=union", "a\x00", "b\x00", "c\x00", conflicts},
	} {
		t.Run(name, func(t *testing.T) {
			s := on(t, server)
			first := files{".gitattributes": c.attributes + "\n"}
			if c.base != absent {
				first[c.path] = c.base
			}
			base := s.land(first)
			s.land(files{c.path: c.main})
			request := gitshelf.CommitRequest{Message: "Add", Base: base, Files: files{c.path: c.pushed}.edits()}
			_, err := s.Client(s.token("a")).Commit(t.Context(), s.name, request)
			if c.want == conflicts {
				expect.Refused(t, err, gitshelf.ErrConflict, c.path)
				return
			}
			expect.NoError(t, err)
			s.mainHas(files{c.path: c.want})
		})
	}
}

func TestJoin_losesNoLineOfACrowd(t *testing.T) {
	const agents, rounds, lesson = 6, 3, "memory/flaky.md"
	s := start(t)
	s.land(files{lesson: "# Flaky tests\n"})
	var running sync.WaitGroup
	for i := range agents {
		agent := s.agent(fmt.Sprint("d", i))
		// A third never pulls, a third pulls after each push, and a third syncs.
		send := []string{"git commit -am Add && git push", "git commit -am Add && git push && git pull", "gitshelf-sandbox sync -m Add"}[i%3]
		running.Go(func() {
			for round := range rounds {
				if output, err := agent.try("sh", "-ec", fmt.Sprintf("echo '- %d.%d' >>%s; %s", i, round, lesson, send)); err != nil {
					t.Errorf("%s: %v\n%s", send, err, output)
				}
			}
		})
	}
	running.Wait()
	text := s.read(lesson)
	for n := range agents * rounds {
		line := fmt.Sprintf("- %d.%d\n", n%agents, n/agents)
		expect.Equal(t, "the count of "+line, strings.Count(text, line), 1)
	}
	expect.Equal(t, "the items", len(s.items()), 0)
}

func TestSync_landsAddedLinesBesideAConflict(t *testing.T) {
	const lesson, disputed = "memory/flaky.md", "memory/owner.md"
	s := start(t)
	s.land(files{lesson: "# Flaky\n", disputed: "Ann\n"})
	agent := s.agent("a")
	s.land(files{lesson: "# Flaky\n- login\n", disputed: "Bo\n"})
	agent.Write(lesson, "# Flaky\n- search\n")
	agent.Write(disputed, "Cy\n")
	agent.sync("-m", "Learn")
	agent.inSync()
	s.mainHas(files{lesson: "# Flaky\n- login\n- search\n", disputed: "Bo\n"})
	expect.Equal(t, "the item's paths", s.onlyItem().Paths, []string{disputed})
	s.resolve(s.onlyItem().ID, gitshelf.Resolution{Keep: gitshelf.SideKept})
	s.mainHas(files{lesson: "# Flaky\n- login\n- search\n", disputed: "Cy\n"})
}
