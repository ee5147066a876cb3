package attention

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const wrong = "memory/wrong.md"

// cloned is a checkout that gitshelf clone made.
func (s shelf) cloned(token string) terminal {
	u := terminal{testbed.NewRepo(s.t), s.t}
	u.Write("../token", token)
	u.Env = append(u.Env, "GIT_LFS_SKIP_SMUDGE=1")
	u.run("gitshelf", "clone", s.CloneURL(s.name), ".", "--token-file", u.Home+"/token")
	return u
}

// way is a kind of clone, and the command with which it sends its commits.
type way struct {
	clone func(s shelf, token string) terminal
	send  []string
	// knowsRewrites is false for a clone that cannot tell the server what it rewrote.
	knowsRewrites bool
}

func plainClone(s shelf, token string) terminal { return terminal{s.Clone(s.name, token), s.t} }

var ways = map[string]way{
	"plain clone": {clone: plainClone, send: []string{"git", "push"}},
	"our clone":   {clone: shelf.cloned, send: []string{"git", "push"}, knowsRewrites: true},
	"sync":        {clone: plainClone, send: []string{helper, "sync"}, knowsRewrites: true},
}

// rewrite is a change to commits that have landed.
type rewrite struct {
	// arrange starts from a clone that has just pushed x and wrong in one commit.
	arrange func(s shelf, a terminal)
	want    files
	// leavesNoTrace says that the pushed commit looks just like another clone's.
	leavesNoTrace bool
	// lands says that a clone which knows of the rewrite is not refused.
	lands bool
}

func runs(commands ...string) func(shelf, terminal) {
	return func(_ shelf, a terminal) { a.Shell(commands...) }
}

// editTodo runs git rebase -i with a sed script for its list of commits.
func editTodo(script, onto string) string {
	return fmt.Sprintf(`GIT_SEQUENCE_EDITOR="sed -i.bak '%s'" git rebase -q -i %s`, script, onto)
}

// pullsThenSquashes pulls another's change, and squashes across it with a change of its own.
func pullsThenSquashes(pulled, afterwards files, own string) func(shelf, terminal) {
	return func(s shelf, a terminal) {
		s.land(files{z: document("top")})
		a.Git("pull")
		base := a.Git("rev-parse", "HEAD")
		s.land(pulled)
		a.Git("pull")
		a.Shell(own, "git add --all", "git reset --soft "+base, "git commit -qm Squashed")
		s.land(afterwards)
	}
}

var rewrites = map[string]rewrite{
	"amend a file away": {
		arrange: runs("git rm -q "+wrong, "git commit -q --amend --no-edit"),
		want:    files{wrong: absent, x: "x\n"}, lands: true,
	},
	"amend into something else": {
		arrange: runs("git rm -q "+wrong+" "+x, "mkdir -p memory", "echo y >"+y, "git add .", "git commit -q --amend -m Other"),
		want:    files{wrong: absent, x: absent, y: "y\n"}, lands: true,
	},
	"amend a line": {
		arrange: runs("echo right >"+wrong, "git commit -qa --amend --no-edit"),
		want:    files{wrong: "right\n"}, lands: true,
	},
	"amend twice": {
		arrange: func(s shelf, a terminal) {
			a.Shell("echo y >"+y, "git add .", "git commit -q --amend --no-edit", "git push -q")
			a.Shell("git rm -q "+wrong, "git commit -q --amend --no-edit")
			s.land(files{y: absent})
		},
		want: files{wrong: absent, y: absent, x: "x\n"}, lands: true,
	},
	"amend after a fetch": {
		arrange: func(s shelf, a terminal) {
			s.land(files{other: "other\n"})
			a.Shell("git fetch -q", "git rm -q "+wrong, "git commit -q --amend --no-edit")
		},
		want: files{wrong: absent, other: "other\n"}, lands: true,
	},
	"amend after a pull": {
		arrange: runs("git pull -q", "git rm -q "+wrong, "git commit -q --amend --no-edit"),
		want:    files{wrong: absent, x: "x\n"}, lands: true,
	},
	"reset --soft": {
		arrange: runs("git reset -q --soft HEAD~", "git rm -qf "+wrong, "git commit -qm Again --date=2030-01-01T00:00:00"),
		want:    files{wrong: absent, x: "x\n"}, lands: true,
	},
	"reset --soft after a pull": {
		arrange: runs("git pull -q", "git reset -q --soft HEAD~", "git rm -qf "+wrong, "git commit -qm Again"),
		want:    files{wrong: absent, x: "x\n"},
	},
	"reset --hard": {
		arrange: runs("git reset -q --hard HEAD~", "echo y >"+y, "git add .", "git commit -qm Instead"),
		want:    files{wrong: absent, x: absent, y: "y\n"}, leavesNoTrace: true, lands: true,
	},
	"reset --hard and no more": {
		arrange: runs("git reset -q --hard HEAD~"),
		want:    files{wrong: absent, x: absent}, leavesNoTrace: true,
	},
	"reset --hard past another's landing too": {
		arrange: func(s shelf, a terminal) {
			base := a.Git("rev-parse", "HEAD~")
			s.land(files{other: "other\n"})
			a.Shell("git pull -q", "git reset -q --hard "+base, "echo y >"+y, "git add .", "git commit -qm Instead")
		},
		want: files{wrong: absent, y: "y\n", other: "other\n"}, leavesNoTrace: true,
	},
	"reset --hard past only another's landing": {
		arrange: func(s shelf, a terminal) {
			s.land(files{other: "other\n"})
			a.Shell("git pull -q", "git reset -q --hard HEAD~", "echo y >"+y, "git add .", "git commit -qm Instead")
		},
		want: files{wrong: "wrong\n", y: "y\n", other: "other\n"},
	},
	"rebase -i drops": {
		arrange: runs("echo y >"+y, "git add .", "git commit -qm Second", "git push -q", editTodo("1d", "HEAD~2")),
		want:    files{wrong: absent, x: absent, y: "y\n"}, lands: true,
	},
	"rebase -i fixes up": {
		arrange: runs("git rm -q "+wrong, "git commit -qm Oops", editTodo("2s/^pick/fixup/", "HEAD~2")),
		want:    files{wrong: absent, x: "x\n"}, lands: true,
	},
	"rebase -i fixes up after a pull": {
		arrange: runs("git pull -q", "git rm -q "+wrong, "git commit -qm Oops", editTodo("2s/^pick/fixup/", "HEAD~2")),
		want:    files{wrong: absent, x: "x\n"},
	},
	"rebase -i squashes what another has deleted since": {
		arrange: func(s shelf, a terminal) {
			a.Shell("echo y >"+y, "git add .", "git commit -qm Second", editTodo("2s/^pick/squash/", "HEAD~2"))
			s.land(files{wrong: absent})
		},
		want: files{wrong: absent, x: "x\n", y: "y\n"}, lands: true,
	},
	"squash across a file that another has deleted since": {
		arrange: pullsThenSquashes(files{other: "other\n"}, files{other: absent}, "echo y >"+y),
		want:    files{other: absent, y: "y\n"}, lands: true,
	},
	"squash across a line that another has removed since": {
		arrange: pullsThenSquashes(files{z: document("top") + "\nmore\n"}, files{z: document("top")}, "echo y >"+y),
		want:    files{z: document("top"), y: "y\n"}, lands: true,
	},
	"squash across a line that is then corrected": {
		arrange: pullsThenSquashes(files{other: "other\n", x: "theirs\n"}, files{y: "y\n"}, "echo x >"+x),
		want:    files{other: "other\n", x: "x\n", y: "y\n"},
	},
}

func TestRewrite_landsWhatWasMeantOrNamesAFixThatDoes(t *testing.T) {
	server := start(t).Server
	for name, c := range rewrites {
		for wayName, way := range ways {
			if c.leavesNoTrace && !way.knowsRewrites {
				continue
			}
			t.Run(name+", "+wayName, func(t *testing.T) {
				s := on(t, server)
				a := way.clone(s, s.token("a"))
				a.Write(x, "x\n")
				a.Save(wrong, "wrong\n")
				a.Git("push")
				c.arrange(s, a)
				if output, err := a.try(way.send[0], way.send[1:]...); err != nil {
					if c.lands && way.knowsRewrites {
						t.Fatalf("it was refused:\n%s", output)
					}
					a.Shell(testbed.FixCommands(output)...)
				}
				s.mainHas(c.want)
				expect.Equal(t, "the number of items", len(s.items()), 0)

				// The next push must neither repeat the correction nor undo it.
				s.land(files{wrong: "written anew\n"})
				a.Save("memory/next.md", "next\n")
				a.run(way.send[0], way.send[1:]...)
				s.mainHas(with(c.want, files{wrong: "written anew\n", "memory/next.md": "next\n"}))
			})
		}
	}
}

func TestRewrite_clonesOfOneScriptAreNone(t *testing.T) {
	s, want := start(t), files{}
	var clones []terminal
	for range 6 {
		clones = append(clones, plainClone(s, testbed.AdminToken))
	}
	// All are dated in the second in which the first will land.
	date := fmt.Sprint("@", time.Now().Unix()+2, " +0000")
	for n, clone := range clones {
		path := fmt.Sprintf("memory/%d.md", n)
		want[path] = path
		clone.Env = append(clone.Env, "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
		clone.Save(path, path)
	}
	testbed.Eventually(t, "that second has come", func() bool { return fmt.Sprint("@", time.Now().Unix(), " +0000") >= date })
	for _, clone := range clones {
		clone.Git("push")
	}
	s.mainHas(want)
}

func TestRewrite_siblingsOfOneDemandAreNone(t *testing.T) {
	server := start(t).Server
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			s := on(t, server)
			shared, want := s.token("a"), files{}
			var threads []terminal
			for _, token := range []string{shared, shared, s.token("a"), s.token("a")} {
				threads = append(threads, way.clone(s, token))
			}
			for round := range 2 {
				// They all commit within one second, under one name and with one message.
				date := fmt.Sprint("@", time.Now().Unix()-60+int64(round), " +0000")
				for n, thread := range threads {
					path := fmt.Sprintf("memory/%d-%d.md", round, n)
					want[path] = path
					thread.Env = append(thread.Env, "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
					thread.Save(path, path)
				}
				for _, thread := range threads {
					thread.run(way.send[0], way.send[1:]...)
				}
			}
			s.mainHas(want)
		})
	}
}

func TestRewrite_aSiblingThatIsTakenForOneLosesNothing(t *testing.T) {
	s := start(t)
	token := s.token("a")
	a, b := plainClone(s, token), plainClone(s, token)
	a.Write(z, "the same\n")
	a.Save(x, "x\n")
	a.Git("push")
	b.Write(z, "the same\n")
	b.Save(y, "y\n")
	b.Shell(testbed.FixCommands(b.Refused("looks as if it rewrites", "push"))...)
	s.mainHas(files{x: "x\n", y: "y\n", z: "the same\n"})
}

func TestRewrite_anEmptyFileIsNoTraceOfOne(t *testing.T) {
	s := start(t)
	token := s.token("a")
	a, b := plainClone(s, token), plainClone(s, token)
	a.Env = append(a.Env, "GIT_AUTHOR_DATE=2020-01-01T00:00:00")
	for path, thread := range map[string]terminal{x: a, y: b} {
		thread.Write("index/new/.gitkeep", "")
		thread.Save(path, path)
		thread.Git("push")
	}
	s.mainHas(files{x: x, y: y})
}

func TestRewrite_ofMainIsToldFromAnyBranch(t *testing.T) {
	s := start(t)
	a := s.cloned(s.token("a"))
	a.Save(wrong, "wrong\n")
	a.Shell("git push -q", "git reset -q --hard HEAD~")
	a.Save(y, "y\n")
	a.Shell("git switch -qc side", "git push origin main")
	s.mainHas(files{wrong: absent, y: "y\n"})
}

func TestRewrite_ofOneThreadLeavesItsSiblingAlone(t *testing.T) {
	s := start(t)
	token := s.token("a")
	a, b := s.cloned(token), s.cloned(token)
	a.Save(wrong, "wrong\n")
	a.Git("push")
	b.Write(y, "y\n")
	b.sync("-m", "Mine")
	a.Shell("git rm -q "+wrong, "git commit -q --amend --allow-empty --no-edit")
	expect.Contains(t, a.Git("push"), `the rewrite decides "memory/wrong.md"`)
	s.mainHas(files{wrong: absent, y: "y\n"})
	for _, push := range s.pushes() {
		expect.Equal(t, "the options of a push", len(push.Options), 0)
	}
}

func TestRewrite_aThreadThatIsOnlyBehindAnotherIsNotRefused(t *testing.T) {
	s := start(t)
	a := s.agent("a")
	idle := plainClone(s, s.Mint(s.name, gitshelf.TokenRequest{Demand: "a", Person: testbed.Person, Agent: "thread-2"}).Token)
	a.Save(x, "x\n")
	a.Git("push")
	expect.Contains(t, idle.Git("push"), "nothing new")
}

func TestRewrite_isNotUndoneByAPull(t *testing.T) {
	s := start(t)
	a := s.cloned(s.token("a"))
	for _, pull := range []string{"pull", "pull --no-rebase", "rebase origin/main"} {
		a.Write(x, pull)
		a.Save(wrong, "wrong\n")
		a.Shell("git push -q", "git fetch -q", "git rm -q "+wrong, "git commit -q --amend --no-edit")
		a.Shell(commands(a.Refused("would undo", strings.Fields(pull)...))...)
		s.mainHas(files{wrong: absent, x: pull})
		a.inSync()
	}
}

func TestRewrite_thatConflictsIsKeptAsTheCorrectionThatItIs(t *testing.T) {
	s := start(t)
	a := s.cloned(s.token("a"))
	a.Write(x, "x\n")
	a.Save(wrong, "wrong\n")
	a.Git("push")
	s.land(files{x: "theirs\n"})
	a.Shell("git rm -q "+wrong, "echo mine >"+x, "git commit -qa --amend --no-edit")
	fix := testbed.FixCommands(a.fails("rewrites", helper, "sync"))
	a.Shell(fix[:len(fix)-1]...)
	expect.Contains(t, a.sync(), "attention item")
	s.resolve(s.onlyItem().ID, keepKept)
	s.mainHas(files{wrong: absent, x: "mine\n"})
}

func TestRewrite_byAPersonInAPlainClone(t *testing.T) {
	s := start(t)
	a := plainClone(s, testbed.AdminToken)
	a.Save(wrong, "wrong\n")
	a.Shell("git push -q", "git rm -q "+wrong, "git commit -q --amend --allow-empty --no-edit")
	a.Shell(testbed.FixCommands(a.Refused("rewrites", "push"))...)
	s.mainHas(files{wrong: absent})
}

func TestRewrite_outlivesParking(t *testing.T) {
	s := start(t)
	first := s.attached("a")
	first.Save(wrong, "wrong\n")
	first.Shell("git push -q", "git reset -q --hard HEAD~")
	first.Save(y, "y\n")
	s.land(files{other: "other\n"})
	second := s.box("a")
	second.attach(first.park())
	second.sync()
	s.mainHas(files{wrong: absent, y: "y\n", other: "other\n"})

	// Restoring work moves main back, and that is no rewrite.
	second.Save(z, "z\n")
	s.land(files{x: "x\n"})
	third := s.box("a")
	third.attach(second.park())
	third.Git("push")
	s.mainHas(files{x: "x\n", z: "z\n"})
}
