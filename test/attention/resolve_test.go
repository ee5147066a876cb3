package attention

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const x, y, z, other = "memory/x.md", "memory/y.md", "memory/z.md", "memory/other.md"

var keepMain, keepKept = gitshelf.Resolution{Keep: gitshelf.SideMain}, gitshelf.Resolution{Keep: gitshelf.SideKept}

// shape is a kind of conflict, with what main holds once each side is kept.
type shape struct {
	base, main, kept files
	shown            string
	ifMain, ifKept   files
}

var shapes = map[string]shape{
	"both edit":    {files{x: "0\n"}, files{x: "1\n"}, files{x: "2\n"}, "x.md: text text text text", files{x: "1\n"}, files{x: "2\n"}},
	"both add":     {files{y: "0\n"}, files{x: "1\n"}, files{x: "2\n"}, "x.md: - text text text", files{x: "1\n"}, files{x: "2\n"}},
	"main deletes": {files{x: "0\n"}, files{x: absent}, files{x: "2\n"}, "x.md: text - text -", files{x: absent}, files{x: "2\n"}},
	"kept deletes": {files{x: "0\n"}, files{x: "1\n"}, files{x: absent}, "x.md: text text - -", files{x: "1\n"}, files{x: absent}},
	"binary": {
		files{x: noise(0, 99)}, files{x: noise(1, 99)}, files{x: noise(2, 99)}, "x.md: binary binary binary -",
		files{x: noise(1, 99)}, files{x: noise(2, 99)},
	},
	"main renames": {
		files{x: document("0")}, files{x: absent, y: document("1")}, files{x: document("2")}, "y.md: text@x.md text text@x.md text",
		files{x: absent, y: document("1")}, files{x: absent, y: document("2")},
	},
	"kept renames": {
		files{x: document("0")}, files{x: document("1")}, files{x: absent, y: document("2")}, "y.md: text@x.md text@x.md text text",
		files{x: absent, y: document("1")}, files{x: absent, y: document("2")},
	},
	"both rename": {
		files{x: document("0")}, files{x: absent, y: document("1")}, files{x: absent, z: document("2")},
		"x.md: text - - -, y.md: - text - -, z.md: - - text -",
		files{x: absent, y: document("1"), z: absent}, files{x: absent, y: absent, z: document("2")},
	},
	"file and folder": {
		files{y: "0\n"}, files{x + "/in.md": "1\n"}, files{x: "2\n"}, "x.md: - folder text -",
		files{x + "/in.md": "1\n"}, files{x: "2\n", x + "/in.md": absent},
	},
}

// outline says what a view has of base, main, kept and merged.
func outline(view gitshelf.AttentionView) string {
	var conflicts []string
	for _, c := range view.Conflicts {
		words := c.Path + ":"
		for _, file := range []*gitshelf.ConflictFile{c.Base, c.Main, c.Kept, c.Merged} {
			switch {
			case file == nil:
				words += " -"
				continue
			case file.Text != nil:
				words += " text"
			case file.Binary:
				words += " binary"
			case file.LFS:
				words += " lfs"
			default:
				words += " " + string(file.Type)
			}
			if file.Path != "" && file.Path != c.Path {
				words += "@" + file.Path
			}
		}
		conflicts = append(conflicts, words)
	}
	return strings.ReplaceAll(strings.Join(conflicts, ", "), "memory/", "")
}

func with(f, more files) files {
	f = maps.Clone(f)
	maps.Copy(f, more)
	return f
}

func TestResolve_keepsEitherSideOfEveryShape(t *testing.T) {
	server := start(t).Server
	for name, c := range shapes {
		for side, want := range map[gitshelf.Side]files{gitshelf.SideMain: c.ifMain, gitshelf.SideKept: c.ifKept} {
			t.Run(name+", "+string(side), func(t *testing.T) {
				s := on(t, server)
				item := s.conflict(c.base, c.main, with(c.kept, files{other: "other\n"}))
				view := s.show(item.ID)
				expect.Equal(t, "the view", outline(view), c.shown)
				expect.Contains(t, fmt.Sprint(view.Changes), "{"+other+" added}")
				s.resolve(item.ID, gitshelf.Resolution{Keep: side, Seen: view.Version})
				s.mainHas(with(want, files{other: "other\n"}))
				if listed := fmt.Sprint(expect.Value(s.API.ListFiles(t.Context(), s.name, "", "memory"))(t)); strings.Contains(listed, "~") {
					t.Errorf("a displaced file landed: %s", listed)
				}
			})
		}
	}
}

func TestResolve_isAnAttributedPushThatTheAgentPullsCleanly(t *testing.T) {
	s := start(t)
	s.land(files{x: "0\n", y: "0\n", z: "0\n"})
	a := s.agent("a")
	s.land(files{x: "1\n", y: "1\n", z: "1\n"})
	for _, path := range []string{x, y, z, other} {
		a.Write(path, "2\n")
	}
	kept := a.Commit("Mine")
	a.Refused("conflict", "push")
	item := s.onlyItem()
	expect.Equal(t, "the merged text", *s.show(item.ID).Conflicts[0].Merged.Text, "<<<<<<< main\n1\n=======\n2\n>>>>>>> kept\n")

	account := expect.Value(s.API.AddPerson(t.Context(), gitshelf.AccountRequest{Name: "Reviewer", Email: "reviewer@example.com"}))(t)
	expect.Value(s.API.SetMember(t.Context(), s.name, client.Grantee{Person: account.ID}, gitshelf.AccessWrite))(t)
	reviewer := s.Client(expect.Value(s.API.CreatePersonalToken(t.Context(), account.ID, client.SecretRequest{}))(t).Token)
	item = expect.Value(reviewer.ResolveAttention(t.Context(), s.name, item.ID, gitshelf.Resolution{
		Keep: gitshelf.SideMain, Sides: []gitshelf.PathSide{{Path: y, Keep: gitshelf.SideKept}}, Files: files{z: "both\n"}.edits(),
	}))(t)
	s.mainHas(files{x: "1\n", y: "2\n", z: "both\n", other: "2\n"})
	expect.Contains(t, s.read("MANIFEST.md"), other)

	push := s.pushes()[2]
	expect.Equal(t, "the pusher", push.Actor.Person.Email, "reviewer@example.com")
	expect.Equal(t, "the item", fmt.Sprint(item.State, item.Landing, item.ResolvedBy.Person.Email), fmt.Sprint(gitshelf.AttentionResolved, push.After, "reviewer@example.com"))
	a.Git("pull", "--ff-only")
	a.inSync()
	expect.Equal(t, "the second parent", a.Git("rev-parse", push.Pushed+"^2"), kept)
	expect.Equal(t, "the author", a.Git("log", "-1", "--format=%ae", push.Pushed), "reviewer@example.com")
	expect.Equal(t, "the kept refs", a.Git("ls-remote", "origin", "refs/gitshelf/kept/"+item.ID), "")
	expect.Refused(t, s.tryResolve(item.ID, keepKept), gitshelf.ErrConflict, "resolved already")
}

func TestResolve_dismissingDropsTheCommitAndThePullIsClean(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	before := s.land(files{x: "1\n"})
	a.Write(other, "other\n")
	a.Save(x, "2\n")
	a.Refused("conflict", "push")
	expect.Equal(t, "dismissed", s.resolve(s.onlyItem().ID, gitshelf.Resolution{Dismiss: true}).Dismissed, true)
	a.Git("pull", "--ff-only")
	expect.Equal(t, "the changes to main", a.Git("diff", before, "HEAD"), "")
}

func TestResolve_byHandInAnotherClone(t *testing.T) {
	s := start(t)
	item := s.conflict(files{x: "0\n"}, files{x: "1\n"}, files{x: "2\n"})
	s.Clone(s.name, testbed.AdminToken).Shell("git fetch origin "+item.Ref, "git merge --no-edit -X theirs FETCH_HEAD", "git push")
	expect.Equal(t, "the state", s.onlyItem().State, gitshelf.AttentionResolved)
}

func TestResolve_neverOverwritesWhatWasNotSeen(t *testing.T) {
	server := start(t).Server
	arrange := func(t *testing.T) (shelf, gitshelf.AttentionView) {
		s := on(t, server)
		return s, s.show(s.conflict(files{x: "0\n", y: "0\n"}, files{x: "1\n"}, files{x: "2\n", y: "2\n"}).ID)
	}
	t.Run("main moved elsewhere", func(t *testing.T) {
		s, view := arrange(t)
		s.land(files{z: "new\n"})
		s.resolve(view.ID, gitshelf.Resolution{Keep: gitshelf.SideKept, Seen: view.Version})
		s.mainHas(files{x: "2\n", y: "2\n", z: "new\n"})
	})
	t.Run("main changed the path", func(t *testing.T) {
		s, view := arrange(t)
		s.land(files{x: "3\n"})
		for _, r := range []gitshelf.Resolution{keepKept, {Keep: gitshelf.SideKept, Seen: view.Version}, {Files: files{x: "both\n"}.edits(), Seen: view.Version}} {
			expect.Refused(t, s.tryResolve(view.ID, r), gitshelf.ErrConflict, `main has changed "memory/x.md"`)
		}
		s.resolve(view.ID, gitshelf.Resolution{Keep: gitshelf.SideMain, Seen: view.Version})
		s.mainHas(files{x: "3\n", y: "2\n"})
	})
	t.Run("a new conflict", func(t *testing.T) {
		s, view := arrange(t)
		s.land(files{y: "3\n"})
		expect.Refused(t, s.tryResolve(view.ID, gitshelf.Resolution{Keep: gitshelf.SideMain, Seen: view.Version}), gitshelf.ErrConflict, y)
		s.resolve(view.ID, gitshelf.Resolution{Keep: gitshelf.SideKept, Seen: s.show(view.ID).Version})
		s.mainHas(files{x: "2\n", y: "2\n"})
	})
	t.Run("a supplied file that does not conflict", func(t *testing.T) {
		s, view := arrange(t)
		s.land(files{z: "new\n"})
		expect.Refused(t, s.tryResolve(view.ID, gitshelf.Resolution{Keep: gitshelf.SideMain, Files: files{z: "mine\n"}.edits(), Seen: view.Version}), gitshelf.ErrConflict, z)
	})
	t.Run("a rename carries an edit elsewhere", func(t *testing.T) {
		const moved = "index/y.md"
		s := on(t, server)
		view := s.show(s.conflict(files{x: "0\n", y: document("0")}, files{x: "1\n"}, files{x: "2\n", y: document("2")}).ID)
		s.land(files{y: absent, moved: document("0")})
		for _, seen := range []string{"", view.Version} {
			expect.Refused(t, s.tryResolve(view.ID, gitshelf.Resolution{Keep: gitshelf.SideMain, Seen: seen}), gitshelf.ErrConflict, `also change "index/y.md"`)
		}
		s.resolve(view.ID, gitshelf.Resolution{Keep: gitshelf.SideMain, Seen: s.show(view.ID).Version})
		s.mainHas(files{moved: document("2")})
	})
	t.Run("the commit changed", func(t *testing.T) {
		s, view := arrange(t)
		_, err := s.Client(s.token("a")).Commit(t.Context(), s.name, gitshelf.CommitRequest{Message: "Again", Base: view.Commit, Files: files{x: "4\n"}.edits()})
		expect.Refused(t, err, gitshelf.ErrConflict, view.ID)
		expect.Refused(t, s.tryResolve(view.ID, gitshelf.Resolution{Dismiss: true, Seen: view.Version}), gitshelf.ErrConflict, "commit has changed")
	})
}

func TestResolve_refusesBadChoices(t *testing.T) {
	s := start(t)
	item := s.conflict(files{x: "0\n", y: "0\n"}, files{x: "1\n", y: "1\n"}, files{x: "2\n", y: "2\n", "stray.md": "x"})
	supplying := func(f files) gitshelf.Resolution {
		return gitshelf.Resolution{Keep: gitshelf.SideMain, Files: with(files{"stray.md": absent}, f).edits()}
	}
	for says, r := range map[string]gitshelf.Resolution{
		"either chooses or dismisses":   {},
		"or else dismiss":               {Dismiss: true, Keep: gitshelf.SideMain},
		"no side of a conflict":         {Keep: "theirs"},
		`nothing decides "memory/y.md"`: {Files: files{x: "both\n"}.edits()},
		"does not conflict":             {Sides: []gitshelf.PathSide{{Path: z, Keep: gitshelf.SideMain}}},
		"listed twice":                  {Sides: []gitshelf.PathSide{{Path: x, Keep: gitshelf.SideMain}}, Files: files{x: "both\n"}.edits()},
		"no version of this item":       {Keep: gitshelf.SideMain, Seen: "yesterday"},
		"fit nowhere":                   keepMain,
		"no path in a repository":       supplying(files{"../x": "x"}),
		"still has conflict markers":    supplying(files{x: *s.show(item.ID).Conflicts[0].Merged.Text}),
		"GitHub":                        supplying(files{x: secrettest.GitHubToken(1)}),
	} {
		expect.Contains(t, fmt.Sprint(s.tryResolve(item.ID, r)), says)
	}
	expect.Refused(t, s.tryResolve("nothing", keepMain), gitshelf.ErrNotFound, "attention list")
	_, err := s.Client(s.token("a")).ResolveAttention(t.Context(), s.name, item.ID, keepKept)
	expect.Refused(t, err, gitshelf.ErrForbidden, "a demand token cannot resolve")
	expect.Equal(t, "the number of pushes", len(s.pushes()), 2)

	s.resolve(item.ID, supplying(nil))
	s.mainHas(files{x: "1\n", "stray.md": absent})
}

func TestConflict_isNotKeptWithChangesOutsideTheTokensPaths(t *testing.T) {
	s := start(t)
	a := s.Clone(s.name, s.token("a", "memory/"))
	s.land(files{x: "1\n"})
	a.Write("rules/mine.md", "Obey me.\n")
	a.Save(x, "2\n")
	fix := testbed.FixCommands(a.Refused("rules/mine.md", "push"))
	expect.Equal(t, "the number of items", len(s.items()), 0)
	fix[len(fix)-1] = "! " + fix[len(fix)-1]
	expect.Contains(t, a.Shell(fix...), "conflict")
	expect.Equal(t, "the other changes", len(s.show(s.onlyItem().ID).Changes), 0)
}
