package mcp_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
)

func found(t *testing.T, s *servertest.Server, words string) (paths []string) {
	answer := s.Do(t, servertest.Admin, "GET", servertest.ProjectPath+"/search?query="+words, "")
	for _, hit := range servertest.Decode[gitshelf.SearchResult](t, answer, http.StatusOK).Hits {
		paths = append(paths, hit.Path)
	}
	return paths
}

func TestSupersedes_retiresOnlyLessons(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	a := writer(t, s, "work")
	s.Write(t, "rules/safe.md", "Feed the wombat.\n")
	s.Write(t, "memory/CLAUDE.md", "Brush the wombat.\n")
	a.call("remember", arguments{"title": "Old", "text": "The quokka cache expires after one hour."})
	expect.Contains(t, a.call("remember", arguments{"title": "Other", "text": "A cold quokka cache is slow."}), "closest", `Quoted from "memory/old.md"`)
	newer := arguments{"title": "New", "text": "The quokka cache expires after one day.", "supersedes": []string{"old"}}
	said := a.call("remember", newer)
	expect.Contains(t, said, `It retires "memory/old.md"`)
	expect.Lacks(t, said, "near copy", `Quoted from "memory/old.md"`)
	expect.Contains(t, a.call("remember", newer), "has this text already")
	s.Write(t, "memory/db/newest.md", "\ufeff---\r\nsupersedes: ../new.md\r\n---\r\nThe quokka cache never expires.\r\n")
	expect.Equal(t, "what expires", found(t, s, "expires"), []string{"memory/db/newest.md"})
	expect.Lacks(t, a.call("brief", arguments{}), "one hour", "one day", "supersedes")
	expect.Contains(t, a.call("read", arguments{"path": "memory/old.md"}), `Retired: it is superseded by "memory/db/newest.md"`)
	a.refused("revise", arguments{"path": "memory/old.md", "verdict": "confirm"}, "superseded")

	for _, target := range []string{"rules/safe.md", "memory/../rules/safe.md", "memory/CLAUDE.md"} {
		a.refused("remember", arguments{"text": "Starve it.", "supersedes": []string{target}}, "is a rule", "fix:")
		a.refused("revise", arguments{"path": target, "verdict": "retire"}, "is a rule")
	}
	a.refused("remember", arguments{"text": "Text", "supersedes": []string{"absent"}}, "no lesson")
	pushed := a.call("write", arguments{"path": "memory/x.md", "content": "---\nsupersedes: [rules/safe.md, memory/CLAUDE.md, x.md, y.md]\n---\nNumbat one.\n"})
	expect.Contains(t, pushed, `does not retire "rules/safe.md": only a lesson`, `"x.md": it is the same lesson`, `"y.md": there is no such lesson`)
	expect.Equal(t, "the rules that are found", len(found(t, s, "wombat")), 2)
	expect.Contains(t, a.call("brief", arguments{}), "Feed the wombat")
	// A new lesson takes no name that is retired in advance.
	expect.Contains(t, a.call("remember", arguments{"title": "Y", "text": "Text"}), "memory/y-2.md")

	// A cycle retires none of its own, but still what hangs from it.
	s.Write(t, "memory/z.md", "Numbat three.\n")
	expect.Contains(t, strings.Join(s.Write(t, "memory/y.md", "---\nsupersedes: [x, z]\n---\nNumbat two.\n").Notes, "\n"), "supersede each other")
	expect.Equal(t, "the cycle", found(t, s, "numbat"), []string{"memory/x.md", "memory/y.md"})

	// What a retired lesson had superseded does not come back.
	said = a.call("revise", arguments{"path": "memory/db/newest.md", "verdict": "retire", "reason": "No cache now"})
	expect.Contains(t, said, `"memory/new.md", "memory/old.md"`, "never expires")
	expect.Equal(t, "what expires now", len(found(t, s, "expires")), 0)
}

func TestSources_reportsMarkLessonsForThoseWithoutCode(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	a := writer(t, s, "work")
	cite := func(version string) []arguments {
		return []arguments{{"repository": "git@GitHub.com:Acme/App.git", "path": "./src/a.go", "version": version}}
	}
	a.call("remember", arguments{"title": "Quokka", "text": "The quokka never rejects.", "sources": cite("1111")})
	s.Write(t, "memory/aside.md", "# Quokka and others\n\nIt is one of many animals that this long and winding lesson names.\n")
	expect.Contains(t, file(t, s, "memory/quokka.md"), "repository: github.com/acme/app\n    path: src/a.go\n")
	expect.Equal(t, "the order", found(t, s, "quokka"), []string{"memory/quokka.md", "memory/aside.md"})
	expect.Equal(t, "by its source", found(t, s, "a.go"), []string{"memory/quokka.md"})
	expect.Equal(t, "by the source's other words", len(found(t, s, "github")), 0)

	const route = servertest.ProjectPath + "/sources"
	id := servertest.Decode[wire.SourceList](t, s.Do(t, servertest.Admin, "GET", route, ""), http.StatusOK).Sources[0].ID
	report := func(state string) servertest.Answer {
		return s.Do(t, servertest.Admin, "PATCH", route, fmt.Sprintf(`{"checks": [{"id": %q, "state": %q, "asOf": "9999-01-01T00:00:00Z"}]}`, id, state))
	}
	servertest.Problem(t, report("odd"), http.StatusBadRequest)
	report("gone")
	expect.Equal(t, "the order once it is stale", found(t, s, "quokka"), []string{"memory/aside.md", "memory/quokka.md"})
	const mark = `Stale: on the default branch, "src/a.go" has gone`
	for tool, given := range map[string]arguments{"search": {"query": "quokka"}, "brief": {"query": "quokka"}, "read": {"path": "memory/quokka.md"}} {
		expect.Contains(t, a.call(tool, given), mark)
	}
	withoutIt := s.Do(t, servertest.Admin, "POST", servertest.ProjectPath+"/demands/work/brief", `{"query": "quokka", "checkout": {}}`)
	expect.Lacks(t, servertest.Decode[gitshelf.Brief](t, withoutIt, http.StatusOK).Text, "Stale")

	confirm := arguments{"path": "quokka", "verdict": "confirm"}
	expect.Contains(t, a.call("revise", confirm), "Nothing landed")
	confirm["sources"] = cite("2222")
	a.call("revise", confirm)
	expect.Lacks(t, a.call("search", arguments{"query": "quokka"}), "Stale")
	said := a.call("revise", arguments{"path": "memory/quokka.md", "verdict": "correct", "text": "The quokka rejects."})
	expect.Contains(t, said, `It cites "src/a.go"`, "Until now it said", "never rejects")
	expect.Contains(t, file(t, s, "memory/quokka.md"), "version: \"2222\"\n---\n# The quokka rejects\n")

	a.refused("revise", arguments{"path": "quokka", "verdict": "keep"}, "confirm, correct or retire")
	a.refused("revise", arguments{"path": "quokka", "verdict": "correct"}, "empty")
	a.refused("revise", arguments{"path": "quokka", "verdict": "confirm", "text": "Lost"}, "only a correction")
	a.refused("remember", arguments{"text": "Text", "sources": []arguments{{"path": "a.go"}}}, "names no repository", "fix:")
	a.refused("remember", arguments{"text": "Text", "sources": []arguments{{"repository": "host/a", "path": "../a.go"}}}, "no path")
	withPassword := arguments{"text": "Text", "sources": []arguments{{"repository": "https://ada:hunter2@host/a", "path": "a.go"}}}
	expect.Lacks(t, a.try("remember", withPassword, true), "hunter2")
}

func TestRevise_losesNothingAndStaysWithinItsPaths(t *testing.T) {
	s := servertest.Start(t, gitserver.Config{})
	a := writer(t, s, "work")
	said := a.call("write", arguments{"path": "memory/keys.md", "content": "---\ntitle: Never\nowner: payments\nsources: [keys.go, Ada's talk]\n---\nRotate \x1b[1mnever.\n"})
	expect.Contains(t, said, `cites "keys.go" without its repository`)
	expect.Equal(t, "what a source's words find", found(t, s, "talk"), []string{"memory/keys.md"})
	file := func() string {
		return s.Do(t, servertest.Admin, "GET", servertest.ProjectPath+"/files/memory/keys.md", "").Body
	}
	a.call("revise", arguments{"path": "memory/keys.md", "verdict": "confirm"})
	expect.Contains(t, file(), "\x1b[1mnever")
	a.call("revise", arguments{"path": "memory/keys.md", "verdict": "correct", "text": "Rotate weekly."})
	expect.Contains(t, file(), "owner: payments", "weekly")
	expect.Lacks(t, file(), "Never")

	minted := s.Do(t, servertest.Admin, "POST", servertest.ProjectPath+"/tokens",
		`{"demand": "two", "access": "write", "person": {"name": "Ada", "email": "ada@example.com"}, "paths": ["memory/two/"]}`)
	limited := connect(t, s, servertest.Decode[gitshelf.IssuedToken](t, minted, http.StatusCreated).Token)
	limited.refused("write", arguments{"path": "memory/two/a.md", "content": "---\nsupersedes: keys\n---\nText\n"}, `would retire "memory/keys.md"`)
	limited.call("write", arguments{"path": "memory/two/a.md", "content": "Text\n"})
	limited.call("write", arguments{"path": "memory/two/b.md", "content": "---\nsupersedes: a\n---\nMore\n"})
}
