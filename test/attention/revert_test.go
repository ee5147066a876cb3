package attention

import (
	"fmt"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (s shelf) revert(demand string, dryRun bool) gitshelf.Revert {
	s.t.Helper()
	return expect.Value(s.API.RevertDemand(s.t.Context(), s.name, demand, gitshelf.RevertRequest{DryRun: dryRun}))(s.t)
}

func TestRevert_undoesInterleavedPushesInOneCommit(t *testing.T) {
	s := start(t)
	const (
		twice, gone, added, picture = "memory/twice.md", "memory/gone.md", "demand/a/plan.md", "memory/a.png"
		since, between, blocked     = "memory/since.md", "memory/between.md", "memory/blocked"
	)
	original := files{twice: "0", gone: "0", picture: noise(0, 99), since: "0", between: "0", blocked: "0"}
	s.land(original)
	a := s.token("a")
	s.landAs(a, files{twice: "1", gone: absent, added: "1", picture: noise(1, 99), since: "1", between: "1", blocked: absent, z: "1"})
	s.landAs(s.token("b"), files{other: "b", between: "b", blocked + "/in.md": "b"})
	s.landAs(a, files{twice: "2", between: "2", z: absent})
	s.land(files{since: "later"})
	// Trailers prove nothing, and a branch is no landing.
	forger := s.agent("c")
	forger.Write(y, "c")
	forger.Commit("Land a push from demand a\n\nGitshelf-Demand: a")
	forger.Git("push")
	expect.Value(s.Client(a).Commit(t.Context(), s.name, gitshelf.CommitRequest{Message: "Side", Branch: "side", Files: files{y: "side"}.edits()}))(t)

	pushes, person := len(s.pushes()), s.person()
	dry := person.run("gitshelf", "demand", "revert", s.name, "a", "--dry-run")
	expect.Contains(t, dry, "would change 4 files")
	expect.Contains(t, dry, "skipped   "+since)
	expect.Equal(t, "the number of pushes after a dry run", len(s.pushes()), pushes)

	revert := s.revert("A", false)
	expect.Equal(t, "the paths", fmt.Sprint(revert.Paths), "[{demand/a/plan.md deleted} {memory/a.png modified} {memory/gone.md added} {memory/twice.md modified}]")
	expect.Equal(t, "the skipped", fmt.Sprint(revert.Skipped), fmt.Sprint([]string{between, blocked, since}))
	s.mainHas(files{twice: "0", gone: "0", picture: original[picture], added: absent, since: "later", between: "2", blocked + "/in.md": "b", other: "b", y: "c"})
	push := s.pushes()[pushes]
	expect.Equal(t, "the push", fmt.Sprint(push.After, push.Reverts, push.Actor.Token, len(push.Commits)), fmt.Sprint(revert.Landing, "a", "admin", 1))

	// Not even when someone has put the demand's very text back.
	s.land(files{twice: "2"})
	expect.Contains(t, person.run("gitshelf", "demand", "revert", s.name, "a"), "main stays as it is")
	expect.Equal(t, "the number of pushes after a repeat", len(s.pushes()), pushes+2)

	s.landAs(a, files{added: "again"})
	expect.Equal(t, "the paths of later work", fmt.Sprint(s.revert("a", false).Paths), "[{demand/a/plan.md deleted}]")
}

func TestRevert_coversWorkThatAPersonResolved(t *testing.T) {
	s := start(t)
	s.resolve(s.conflict(files{x: "0\n"}, files{x: "1\n"}, files{x: "2\n", other: "o"}).ID, keepKept)
	expect.Equal(t, "whether it left a lesson", expect.Value(s.API.Demand(t.Context(), s.name, "a"))(t).LeftLesson, true)
	s.revert("a", false)
	s.mainHas(files{x: "1\n", other: absent})
}

func TestRevert_readsEveryPageOfTheJournal(t *testing.T) {
	testbed.Slow(t)
	s := start(t, "--token-rate", "10000")
	a := s.token("a")
	for n := range 102 {
		s.landAs(a, files{x: fmt.Sprint(n)})
	}
	s.revert("a", false)
	s.mainHas(files{x: absent})
}

func TestRevert_refusals(t *testing.T) {
	s := start(t)
	_, err := s.Client(s.token("a")).RevertDemand(t.Context(), s.name, "a", gitshelf.RevertRequest{})
	expect.Refused(t, err, gitshelf.ErrForbidden, "a demand token cannot revert")
	person := s.person()
	person.fails("no demand", "gitshelf", "demand", "revert", s.name, "nobody")

	s.name = s.Create("acme/plain", gitshelf.KindPlain).Name
	commit := s.landAs(s.token("a"), files{"main.go": "package main\n"})
	expect.Contains(t, person.Shell(commands(person.fails("plain project", "gitshelf", "demand", "revert", s.name, "a"))...), commit)
}

func TestRevert_followsRenames(t *testing.T) {
	server := start(t).Server
	rule, edited, twice := list(), list("rule 02", "by the demand"), list("rule 02", "by the demand", "rule 09", "again")
	theirs := list("rule 09", "by another")
	type landing struct {
		byDemand bool
		files
	}
	demand := func(f files) landing { return landing{true, f} }
	another := func(f files) landing { return landing{false, f} }
	for name, c := range map[string]struct {
		landings []landing
		want     files
		skipped  []string
	}{
		"it renames": {[]landing{demand(files{x: absent, y: edited})}, files{x: rule}, nil},
		"it renames, and another edits": {
			[]landing{demand(files{x: absent, y: rule}), another(files{y: theirs})}, files{y: theirs}, []string{y},
		},
		"it copies and then deletes, and another edits": {
			[]landing{demand(files{y: rule}), demand(files{x: absent}), another(files{y: theirs})}, files{y: theirs}, []string{y},
		},
		"it renames, and another takes the old name": {
			[]landing{demand(files{x: absent, y: rule}), another(files{x: "new\n"})}, files{x: "new\n", y: rule}, []string{x, y},
		},
		"it renames, and another deletes": {[]landing{demand(files{x: absent, y: rule}), another(files{y: absent})}, files{}, nil},
		"it renames, and another renames": {
			[]landing{demand(files{x: absent, y: edited}), another(files{y: absent, z: edited})}, files{x: rule}, nil,
		},
		"it moves the text into a file that another edits": {
			[]landing{another(files{y: "0\n"}), demand(files{x: absent, y: "0\n" + rule}), another(files{y: "1\n" + rule})},
			files{y: "1\n" + rule}, []string{x, y},
		},
		"another renames afterwards": {
			[]landing{demand(files{x: edited}), another(files{x: absent, y: edited}), another(files{y: absent, z: edited})},
			files{z: rule}, nil,
		},
		"another renames and edits": {
			[]landing{demand(files{x: edited}), another(files{x: absent, y: twice})}, files{y: twice}, []string{y},
		},
		"another renames in between": {
			[]landing{demand(files{x: edited}), another(files{x: absent, y: edited}), demand(files{y: twice})}, files{y: rule}, nil,
		},
		"another renames before": {[]landing{another(files{x: absent, y: rule}), demand(files{y: edited})}, files{y: rule}, nil},
		"another renames what it added": {
			[]landing{demand(files{y: "new\n"}), another(files{y: absent, z: "new\n"})}, files{x: rule}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := on(t, server)
			s.land(files{x: rule})
			tokens := map[bool]string{true: s.token("a"), false: testbed.AdminToken}
			for _, l := range c.landings {
				s.landAs(tokens[l.byDemand], l.files)
			}
			expect.Equal(t, "the skipped", fmt.Sprint(s.revert("a", false).Skipped), fmt.Sprint(c.skipped))
			s.mainHas(with(files{x: absent, y: absent, z: absent}, c.want))
			again := s.revert("a", true)
			expect.Equal(t, "a repeat", fmt.Sprint(again.Paths, again.Skipped), fmt.Sprint("[] ", c.skipped))
		})
	}
}
