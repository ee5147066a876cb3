package attention

import (
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// undoing is a kept commit's change beside its conflict in x, which lands some other way and is undone.
type undoing struct {
	base, kept files
	// since are main's later landings.
	since []files
	// stays is what main holds unless the change is asked for, and back what it holds then.
	stays, back files
}

var undoings = map[string]undoing{
	"a new file": {
		files{}, files{y: "wrong\n"}, []files{{y: "wrong\n"}, {y: absent}}, files{y: absent}, files{y: "wrong\n"},
	},
	"a binary file": {
		files{y: noise(0, 9)}, files{y: noise(1, 9)}, []files{{y: noise(1, 9)}, {y: noise(0, 9)}},
		files{y: noise(0, 9)}, files{y: noise(1, 9)},
	},
	"a deletion": {
		files{y: "right\n"}, files{y: absent}, []files{{y: absent}, {y: "right\n"}}, files{y: "right\n"}, files{y: absent},
	},
	"one of two hunks": {
		files{y: list()}, files{y: list("rule 02", "wrong", "rule 09", "new")}, []files{{y: list("rule 02", "wrong")}, {y: list()}},
		files{y: list("rule 09", "new")}, files{y: list("rule 02", "wrong", "rule 09", "new")},
	},
	"a removed line": {
		files{y: list()}, files{y: list("- rule 02\n", "")},
		[]files{{y: list("- rule 02\n", "", "rule 09", "main")}, {y: list("rule 09", "main")}},
		files{y: list("rule 09", "main")}, files{y: list("- rule 02\n", "", "rule 09", "main")},
	},
	"a file that main renamed since": {
		files{y: list()}, files{y: list("rule 02", "wrong")}, []files{{y: list("rule 02", "wrong")}, {y: list()}, {y: absent, z: list()}},
		files{y: absent, z: list()}, files{y: absent, z: list("rule 02", "wrong")},
	},
	"a file that the kept commit renames": {
		files{y: list()}, files{y: absent, z: list("rule 02", "wrong")}, []files{{y: list("rule 02", "wrong")}, {y: list()}},
		files{y: absent, z: list()}, files{y: absent, z: list("rule 02", "wrong")},
	},
}

func TestResolve_bringsBackAnUndoneChangeOnlyWhenAsked(t *testing.T) {
	server := start(t).Server
	for name, c := range undoings {
		for _, asked := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				s := on(t, server)
				item := s.conflict(with(c.base, files{x: "0\n"}), files{x: "1\n"}, with(c.kept, files{x: "2\n", other: "o\n"}))
				earlier := s.show(item.ID).Version
				for _, landing := range c.since {
					s.land(landing)
				}
				expect.Refused(t, s.tryResolve(item.ID, gitshelf.Resolution{Keep: gitshelf.SideMain, Seen: earlier}),
					gitshelf.ErrConflict, "in the meantime")
				view := s.show(item.ID)
				if len(view.Conflicts) != 2 || view.Conflicts[0].Undone || !view.Conflicts[1].Undone {
					t.Fatalf("the conflicts are %+v", view.Conflicts)
				}
				for _, side := range []gitshelf.Side{gitshelf.SideKept, gitshelf.SideBoth} {
					expect.Refused(t, s.tryResolve(item.ID, gitshelf.Resolution{Keep: side, Seen: view.Version}),
						gitshelf.ErrInvalid, "main has undone")
				}
				choices, want := gitshelf.Resolution{Keep: gitshelf.SideMain, Seen: view.Version}, c.stays
				if asked {
					choices.Sides, want = []gitshelf.PathSide{{Path: view.Conflicts[1].Path, Keep: gitshelf.SideKept}}, c.back
				}
				s.resolve(item.ID, choices)
				s.mainHas(with(want, files{x: "1\n", other: "o\n"}))
			})
		}
	}
}

func TestResolve_leavesOutAnUndoneHunkOfAConflictingFile(t *testing.T) {
	s := start(t)
	item := s.conflict(files{x: list()}, files{x: list("rule 02", "main")}, files{x: list("rule 02", "kept", "rule 09", "wrong")})
	s.land(files{x: list("rule 02", "main", "rule 09", "wrong")})
	s.land(files{x: list("rule 02", "main")})
	named := gitshelf.Resolution{Sides: []gitshelf.PathSide{{Path: x, Keep: gitshelf.SideKept}}}
	expect.Refused(t, s.tryResolve(item.ID, named), gitshelf.ErrConflict, "in the meantime")

	person := s.person()
	shown := person.run("gitshelf", "attention", "show", s.name, item.ID)
	expect.Contains(t, shown, "has undone it since")
	person.Shell(commands(shown)[1])
	s.mainHas(files{x: list("rule 02", "main")})
}

func TestResolve_leavesALineGoneThatMainRemovedBesideTheConflict(t *testing.T) {
	s := start(t)
	s.resolve(s.conflict(files{x: "old\nwrong\n"}, files{x: "old\n"}, files{x: "old\nwrong\nnew\n"}).ID, keepKept)
	s.mainHas(files{x: "old\nnew\n"})
}

func TestResolve_takesTheWritersOwnChangeOfMindForNoUndoing(t *testing.T) {
	s := start(t)
	s.land(files{x: "0\n"})
	a := s.agent("a")
	for _, content := range []string{"lesson\n", "other\n"} {
		a.Save(y, content)
		a.Git("push")
	}
	s.land(files{x: "1\n"})
	a.Write(y, "lesson\n")
	a.Save(x, "2\n")
	a.Refused("conflict", "push")
	s.resolve(s.onlyItem().ID, keepKept)
	s.mainHas(files{x: "2\n", y: "lesson\n"})
}

func TestResolve_doesNotLandHalfOfAMove(t *testing.T) {
	server := start(t).Server
	for name, c := range map[string]struct {
		base, main, kept files
		// letGo says that the text may leave main.
		letGo files
	}{
		"from another file": {
			files{x: "old\nlast\n", y: "moved\n"}, files{x: "old\nmain\n"}, files{x: "old\nmoved\n", y: absent}, files{y: absent},
		},
		"within the file": {
			files{x: "moved\n" + list()}, files{x: "moved\n" + list() + "main\n"}, files{x: list() + "moved\n"}, files{x: list()},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := on(t, server)
			item := s.conflict(c.base, c.main, c.kept)
			expect.Refused(t, s.tryResolve(item.ID, keepMain), gitshelf.ErrInvalid, "would leave that text nowhere")
			s.resolve(item.ID, gitshelf.Resolution{Keep: gitshelf.SideMain, Files: c.letGo.edits()})
			s.mainHas(c.letGo)
		})
	}
}
