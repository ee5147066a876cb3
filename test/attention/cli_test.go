package attention

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestShow_printsBothSidesAndCommandsThatWork(t *testing.T) {
	server := start(t).Server
	for at, want := range []files{{x: "1\n", other: "o"}, {x: "2\x1b[2J\n", other: "o"}, {x: "1\n2\x1b[2J\n", other: "o"}, {x: "1\n", other: absent}} {
		t.Run(fmt.Sprint(at), func(t *testing.T) {
			s := on(t, server)
			item := s.conflict(files{x: "0\n"}, files{x: "1\n"}, files{x: "2\x1b[2J\n", other: "o"})
			person := s.person()
			shown := person.run("gitshelf", "attention", "show", s.name, item.ID)
			for _, part := range []string{"--- base\n0\n", "--- main\n1\n", "--- kept\n2\\x1b[2J\n", "--- merged\n<<<<<<< main\n", "added  " + other} {
				expect.Contains(t, shown, part)
			}
			person.Shell(commands(shown)[at])
			s.mainHas(want)
			expect.Contains(t, person.run("gitshelf", "attention", "show", s.name, item.ID), s.onlyItem().Landing)
		})
	}
}

func TestShow_writesLargeAndLFSFilesToEdit(t *testing.T) {
	s := start(t)
	const large, picture = "memory/a=b 'c'.md", "memory/picture.png"
	filler := strings.Repeat("a line of a large file\n", 60_000)
	side := func(n byte) files { return files{large: fmt.Sprintln(n) + filler, picture: noise(n, 2000)} }
	item := s.conflict(side(0), side(1), side(2))
	expect.Equal(t, "the view", outline(s.show(item.ID)), "a=b 'c'.md: file file file file, picture.png: lfs lfs lfs -")

	person := s.person()
	shown := person.run("gitshelf", "attention", "show", s.name, item.ID, "--out", "out")
	for n, name := range []string{"base", "main", "kept"} {
		for path, content := range side(byte(n)) {
			expect.Equal(t, name+" of "+path+" is whole", person.Read("out/"+name+"/"+path) == content, true)
		}
	}
	expect.Equal(t, "the merged file is whole", person.Read("out/merged/"+large) == "<<<<<<< main\n1\n=======\n2\n>>>>>>> kept\n"+filler, true)
	person.fails("not empty", "gitshelf", "attention", "show", s.name, item.ID, "--out", "out")

	person.Write("out/merged/"+large, "both\n"+filler)
	person.Write("new.png", noise(9, 2000))
	person.Shell(commands(shown)[3] + " --file " + picture + "=new.png")
	s.mainHas(files{large: "both\n" + filler, picture: noise(9, 2000)})
	expect.Contains(t, expect.Value(s.API.Diff(t.Context(), s.name, gitshelf.DiffQuery{Path: picture}))(t).Patch, "+oid sha256:")
}

func TestResolve_goesByWhatShowLastPrinted(t *testing.T) {
	s := start(t)
	item := s.conflict(files{x: "0\n", y: "0\n"}, files{x: "1\n", y: "1\n"}, files{x: "2\n", y: "2\n"})
	person := s.person()
	resolve := []string{"attention", "resolve", s.name, item.ID}
	person.fails("--dismiss", "gitshelf", resolve...)
	person.fails("cannot read", "gitshelf", append(resolve, "--file", x+"=missing")...)
	person.run("gitshelf", "attention", "show", s.name, item.ID, "--json")
	s.land(files{x: "3\n"})
	resolve = append(resolve, "--keep", x+"=kept", "--delete", y)
	expect.Contains(t, person.Shell(commands(person.fails("main has changed", "gitshelf", resolve...))...), "--- main\n3\n")
	person.run("gitshelf", resolve...)
	s.mainHas(files{x: "2\n", y: absent})
}

func TestShow_itemThatTheServerRaised(t *testing.T) {
	s := start(t, "--outage-grace", "5ms", "--allow-egress", "127.0.0.1/32")
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	expect.Value(s.API.AddWebhook(t.Context(), s.name, gitshelf.WebhookRequest{Name: "index", URL: receiver.URL}))(t)
	s.land(files{x: "x\n"})
	testbed.Eventually(t, "an item opens", func() bool { return len(s.items()) > 0 })

	item, person := s.onlyItem(), s.person()
	shown := person.run("gitshelf", "attention", "show", s.name, item.ID)
	expect.Contains(t, shown, "answered 404")
	expect.Contains(t, shown, "fix: "+item.Fix)
	suggested := commands(shown)
	person.Shell(suggested[len(suggested)-1])
	expect.Equal(t, "dismissed", s.onlyItem().Dismissed, true)
}

func TestNote_goesOverGitAndIsDismissed(t *testing.T) {
	s := start(t)
	a, person := s.agent("a"), s.person()
	const note = "- The rules disagree.\n- Which one holds? ✓"
	refs := a.Git("ls-remote", "origin")
	for range 2 {
		expect.Contains(t, a.run(helper, "note", note), s.onlyItem().ID)
	}
	item := s.onlyItem()
	expect.Equal(t, "the item", fmt.Sprint(item.Kind, item.State, item.Demand, item.Actor.Agent, item.Message), fmt.Sprint(gitshelf.AttentionNote, gitshelf.AttentionOpen, "a", "thread-1", note))
	expect.Equal(t, "the refs", a.Git("ls-remote", "origin"), refs)
	expect.Equal(t, "the number of pushes", len(s.pushes()), 0)
	expect.Contains(t, person.run("gitshelf", "attention", "list", s.name), "The rules disagree.")
	expect.Contains(t, person.run("gitshelf", "attention", "show", s.name, item.ID), note)

	person.Shell(commands(person.fails("no sides", "gitshelf", "attention", "resolve", s.name, item.ID, "--keep", "main"))...)
	expect.Equal(t, "the state", s.onlyItem().State, gitshelf.AttentionResolved)
	expect.Equal(t, "the number of resolved events", len(s.Events(s.name, gitshelf.EventAttentionResolved)), 1)
}

func TestNote_isBounded(t *testing.T) {
	s := start(t)
	a, api := s.agent("a"), s.Client(s.token("a"))
	a.fails("empty", helper, "note", " ")
	a.fails("4096 bytes", helper, "note", strings.Repeat("x", 4097))
	a.fails("not UTF-8", helper, "note", "caf\xe9")
	a.fails("line 1 of the note holds a GitHub token", helper, "note", "Use "+secrettest.GitHubToken(1))
	notCommit := a.Refused("takes a blob", "push", "origin", "HEAD:refs/attention/new")
	a.Shell(commands(strings.ReplaceAll(notCommit, "remote: ", ""))...)
	for n := 1; n < 20; n++ {
		expect.Value(api.RaiseAttention(t.Context(), s.name, fmt.Sprint("Note ", n)))(t)
	}
	full := a.fails("20 of your notes", helper, "note", "One more")
	expect.Value(s.Client(s.token("b")).RaiseAttention(t.Context(), s.name, "Another demand has its own"))(t)
	s.person().Shell(commands(strings.ReplaceAll(full, "remote: ", ""))...)
	a.run(helper, "note", "One", "more")
	expect.Contains(t, s.person().run("gitshelf", "attention", "raise", s.name, "From a person"), s.items()[22].ID)
}
