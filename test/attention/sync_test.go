package attention

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestSync_pushesPullsAndNamesWhatIsUncommitted(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	s.land(files{other: "other\n"})
	a.Save(x, "x\n")
	a.Write(y, "y\n")
	a.Write("memory/[z].md", "z\n")
	expect.Contains(t, a.sync(), `Not committed, so not pushed: "memory/[z].md", "memory/y.md"`)
	expect.Equal(t, "the pulled file", a.Read(other), "other\n")
	s.mainHas(files{x: "x\n", y: absent})

	a.fails("names no file", helper, "sync", "-m", "Mine", "memory/typo.md")
	a.fails("needs a message", helper, "sync", y)
	a.Shell("git add "+y, "git rm -q "+x, "cd memory", "gitshelf-sandbox sync -m Mine '[z].md' x.md")
	s.mainHas(files{"memory/[z].md": "z\n", x: absent, y: absent})
	expect.Equal(t, "another thread's file", a.status(), "A  "+y)

	a.sync("-m", "The rest")
	pushes := len(s.pushes())
	a.sync("-m", "Nothing")
	a.inSync()
	s.mainHas(files{y: "y\n"})
	expect.Equal(t, "the number of pushes after an idle sync", len(s.pushes()), pushes)
}

func TestSync_worksInAnyClone(t *testing.T) {
	s := start(t)
	s.land(files{other: "other\n"})
	reader := terminal{s.Clone(s.name, s.Mint(s.name, gitshelf.TokenRequest{Demand: "r", Access: gitshelf.AccessRead}).Token), t}
	for n, flag := range []string{"--depth=1", "--filter=blob:none", "--origin=shelf"} {
		a := s.agent(fmt.Sprint("a", n), flag)
		s.land(files{x: flag})
		a.Write(x, "mine\n")
		added := fmt.Sprint("memory/added-", n, ".md")
		a.Write(added, flag)
		expect.Contains(t, a.sync("-m", "Mine"), "attention item")
		expect.Equal(t, "the checkout's changes", a.status(), "")
		s.mainHas(files{x: flag, added: flag})
	}
	reader.sync()
	reader.inSync()
	reader.Write(z, "z\n")
	reader.fails("may only read", helper, "sync", "-m", "Mine")

	outside := s.person()
	outside.fails("no clone of a shelf", helper, "sync")
	outside.Git("init", "--quiet")
	outside.fails("no clone of a shelf", helper, "sync")
	expect.Contains(t, outside.run(helper, "sync", "--help"), "-m MESSAGE")
}

func TestSync_setsAConflictAsideAndBringsTheResult(t *testing.T) {
	server := start(t).Server
	for name, c := range shapes {
		t.Run(name, func(t *testing.T) {
			if !slices.Contains([]string{"both edit", "kept renames", "file and folder"}, name) {
				testbed.Slow(t)
			}
			s := on(t, server)
			s.land(c.base)
			a := s.agent("a")
			s.land(c.main)
			for path, content := range with(c.kept, files{other: "first\n"}) {
				if a.Write(path, content); content == absent {
					a.Git("rm", "--quiet", "--force", path)
				}
			}
			mine := a.Commit("Mine")
			expect.Contains(t, a.sync(), "Your other changes have landed")
			a.inSync()
			item := s.onlyItem()
			expect.Equal(t, "the state", item.State, gitshelf.AttentionOpen)
			s.mainHas(with(c.main, files{other: "first\n"}))

			a.Write(other, "second\n")
			a.sync("-m", "Carry on")
			s.resolve(item.ID, keepKept)
			s.mainHas(with(c.ifKept, files{other: "second\n"}))
			a.sync()
			a.inSync()
			a.Git("merge-base", "--is-ancestor", mine, "HEAD")
		})
	}
}

func TestSync_workThatWasSetAsideOutlivesLaterPushes(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	var mine []string
	for n := range 2 {
		s.land(files{x: fmt.Sprintln("main", n)})
		mine = append(mine, a.Save(x, fmt.Sprintln("mine", n)))
		a.sync()
	}
	a.Write(x, "a later edit\n")
	a.sync("-m", "Later")
	items := s.items()
	expect.Equal(t, "the number of items", len(items), 2)
	for n, item := range items {
		expect.Equal(t, "the item", fmt.Sprint(item.State, item.Commit), fmt.Sprint(gitshelf.AttentionOpen, mine[n]))
	}
}

func TestSync_resolvesWhatAMergeDriverCan(t *testing.T) {
	s := start(t)
	s.land(files{"memory/.gitattributes": "x.md merge=both\n", x: "0\n"})
	a := s.agent("a")
	a.Git("config", "merge.both.driver", "git merge-file --union %A %O %B")
	s.land(files{x: "0\n1\n"})
	a.Save(x, "0\n2\n")
	a.sync()
	a.inSync()
	s.mainHas(files{x: "0\n1\n2\n"})
	expect.Equal(t, "the state", s.onlyItem().State, gitshelf.AttentionResolved)
}

func TestSync_keepsAllWhenTheRestIsRefused(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	s.land(files{x: "1\n"})
	a.Write("stray.md", "stray\n")
	mine := a.Save(x, "2\n")
	expect.Contains(t, a.sync(), "fit nowhere")
	a.inSync()
	expect.Equal(t, "the kept commit", s.onlyItem().Commit, mine)
}

func TestSync_twoMergeBases(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	pulled := s.land(files{x: "1\n"})
	a.Save(y, "y\n")
	a.Git("push")
	a.Git("fetch")
	a.Git("merge", "--no-edit", pulled)
	s.land(files{x: "3\n"})
	a.Write(x, "2\n")
	a.Write(other, "other\n")
	expect.Contains(t, a.sync("-m", "Mine"), "Your other changes have landed")
	s.resolve(s.onlyItem().ID, keepKept)
	s.mainHas(files{x: "2\n", y: "y\n", other: "other\n"})
}

func TestSync_neverOverwritesUncommittedWork(t *testing.T) {
	s := start(t)
	s.land(files{x: document("0") + "end\n"})
	a := s.agent("a")
	s.land(files{x: document("1") + "end\n"})
	a.Write(x, document("0")+"my end\n")
	a.Save(y, "y\n")
	a.Git("reset", "--quiet", "HEAD~")
	a.Shell("git add "+y, "git commit -qm Mine")
	fix := commands(a.fails(`uncommitted changes to "memory/x.md"`, helper, "sync"))
	s.mainHas(files{y: "y\n"})
	a.Shell(fix...)
	expect.Equal(t, "the file", a.Read(x), document("1")+"my end\n")

	s.land(files{y: "main\n"})
	a.Save(y, "committed\n")
	a.Write(y, "not committed\n")
	a.Shell(commands(a.fails("kept on the server", helper, "sync"))...)
	expect.Equal(t, "the kept side", *s.show(s.onlyItem().ID).Conflicts[0].Kept.Text, "not committed\n")
	a.inSync()
}

func TestSync_manifestsNeverConflict(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	for n, args := range [][]string{nil, {"-m", "Edit the manifest"}} {
		s.land(files{fmt.Sprint("memory/", n, ".md"): "# Title\n"})
		a.Write("MANIFEST.md", "My own list\n")
		expect.Contains(t, a.sync(args...), "overwritten")
		a.inSync()
	}
	expect.Equal(t, "the number of items", len(s.items()), 0)
}

func TestSync_refusalsNameAFixThatWorks(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	a.Write("stray.md", "stray\n")
	a.Shell(testbed.FixCommands(a.fails("fit nowhere", helper, "sync", "-m", "Mine"))...)

	a.Git("switch", "--quiet", "--create", "topic")
	a.Save(y, "y\n")
	a.Shell(commands(a.fails("not on main", helper, "sync"))...)
	s.mainHas(files{"memory/stray.md": "stray\n", y: "y\n"})

	s.land(files{x: "1\n"})
	a.Save(x, "2\n")
	a.Refused("CONFLICT", "pull")
	a.Shell(commands(a.fails("rebase is stopped halfway", helper, "sync", "-m", "Mine"))...)
	a.inSync()

	a.Write(y, "stashed\n")
	a.Git("stash")
	a.Save(y, "committed\n")
	a.Refused("CONFLICT", "stash", "pop")
	fix := commands(a.fails("unsettled conflicts", helper, "sync", "-m", "Mine"))
	a.Write(y, "both\n")
	a.Shell(fix...)
	s.mainHas(files{y: "both\n"})
}

func TestSync_whateverRemovesTextWaitsWithTheConflict(t *testing.T) {
	s := start(t)
	const shortened, reworded, moved, binary = "memory/short.md", "memory/word.md", "memory/from.md", "memory/b.bin"
	before := files{
		y: "old lesson\n", shortened: "1\n2\n", reworded: "1\n", moved: document("moved"), binary: noise(0, 99),
		"memory/a": "a file\n", "memory/to.md": absent, "memory/a/in.md": absent,
	}
	s.land(with(files{x: "0\nlast\n", z: "no newline"}, present(before)))
	a := s.agent("a")
	s.land(files{x: "0\nmain\n"})
	removing := files{
		x: "0\nold lesson\n2\n", y: absent, shortened: "1\n", reworded: "one\n", moved: absent, binary: noise(1, 99),
		"memory/to.md": document("moved"), "memory/a/in.md": "in\n",
	}
	adding := files{z: "no newline\nmore\n", other: "other\n", "memory/new.bin": noise(2, 99)}
	a.Git("rm", "--quiet", y, moved, "memory/a")
	for path, content := range present(with(removing, adding)) {
		a.Write(path, content)
	}
	expect.Contains(t, a.sync("-m", "Gather the lessons"), `"memory/y.md"`)
	s.mainHas(with(before, adding))
	a.inSync()

	s.resolve(s.onlyItem().ID, keepKept)
	s.mainHas(with(removing, adding))
}

// present leaves out the files that are absent.
func present(f files) files {
	f = maps.Clone(f)
	maps.DeleteFunc(f, func(_, content string) bool { return content == absent })
	return f
}
