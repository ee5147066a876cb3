package attention

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	project "github.com/gitshelf/gitshelf/internal/sandbox/shelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// fingerprint is all that a user can tell about a checkout's work.
func (u terminal) fingerprint() string {
	return u.Shell(
		"git status --untracked-files=all | sed 's/detached from.*/detached/'", "git status --porcelain=v2", "git ls-files --stage", "git diff",
		"git for-each-ref --format='%(refname) %(objectname) %(upstream)' refs/heads refs/tags refs/notes refs/gitshelf",
		"git stash list --format='%H %gs'", "git rev-parse HEAD", "git fsck --no-dangling --no-progress",
		"find . -name .git -prune -o -type f -exec cksum {} + -o -type l -print | sort")
}

const diverge = `git switch -qc topic; echo topic >memory/x.md; git commit -qam Topic; echo more >memory/z.md; git add -A; git commit -qm More
git switch -q main; echo main >memory/x.md; git commit -qam Main`

func TestPark_bringsWorkBackAsItWas(t *testing.T) {
	server := start(t).Server
	for name, c := range map[string]struct{ work, goOn string }{
		"files": {work: `echo staged >memory/x.md; git add -A; echo modified >memory/x.md; rm memory/y.md; git rm -q --cached rules/README.md
			mkdir src; echo stray >'src/a b'; chmod +x src/*; echo odd >$'memory/caf\xe9\n.md'; ln -s /nowhere link; echo soon >memory/z.md; git add -N memory/z.md`},
		"refs": {work: diverge + `
			git tag -am Tagged v1 topic; git tag light; git notes add -m Noted; git branch -q --track follower origin/main
			git commit -q --allow-empty --author 'Other <other@example.com>' -m Foreign
			echo one >memory/y.md; git stash -q; echo two >memory/new.md; git stash push -qu -m 'My second'
			git switch -q --detach; git commit -q --allow-empty -m Detached`,
			goOn: "git stash pop; grep two memory/new.md; git stash pop; grep one memory/y.md"},
		"only a stash": {work: "echo one >memory/y.md; git stash -q"},
		"only a tag":   {work: "git tag -am Tagged v1"},
		"merge": {work: diverge + "; ! git merge topic",
			goOn: "git checkout --theirs memory/x.md; git commit -qa --no-edit; test $(git rev-parse HEAD^2) = $(git rev-parse topic)"},
		"rebase": {work: diverge + "; git switch -q topic; echo dirty >memory/y.md; ! git rebase --autostash main",
			goOn: "echo both >memory/x.md; git add -u; git rebase --continue; grep more memory/z.md; grep dirty memory/y.md; git branch --show-current | grep topic"},
		"cherry-pick": {work: diverge + "; ! git cherry-pick main..topic; git branch -qD topic",
			goOn: "git cherry-pick --skip; grep more memory/z.md"},
	} {
		t.Run(name, func(t *testing.T) {
			if !slices.Contains([]string{"files", "refs", "rebase"}, name) {
				testbed.Slow(t)
			}
			s := on(t, server)
			s.land(files{x: "0\n", y: "0\n"})
			first := s.attached("a")
			first.Shell(c.work)
			before := first.fingerprint()
			ref := first.park()
			expect.Equal(t, "the checkout after parking", first.fingerprint(), before)

			second := s.box("a")
			expect.Equal(t, "the restored ref", second.attach(ref).Restored, "refs/parked/a/box")
			expect.Equal(t, "the restored checkout", second.fingerprint(), before)
			expect.Equal(t, "the parked refs", second.Git("ls-remote", "origin", "refs/parked/*"), "")
			if c.goOn != "" {
				second.Shell(c.goOn)
			}
		})
	}
}

func TestPark_carriesLFSBytes(t *testing.T) {
	testbed.Need(t, "git-lfs")
	s := start(t)
	s.land(files{"memory/old.png": noise(0, 3000)})
	first := s.attached("a")
	expect.Equal(t, "the attached file is whole", first.Read("memory/old.png") == noise(0, 3000), true)
	first.Save("memory/a.png", noise(1, 3000))
	first.Write("memory/a.png", noise(2, 3000))
	first.Git("add", "--all")
	first.Write("memory/a.png", noise(3, 3000))

	second := s.box("a")
	second.attach(first.park())
	expect.Equal(t, "the restored checkout", second.fingerprint(), first.fingerprint())
	second.Git("restore", ".")
	expect.Equal(t, "the staged file is whole", second.Read("memory/a.png") == noise(2, 3000), true)
	second.Git("reset", "--hard")
	second.sync()
	s.mainHas(files{"memory/a.png": noise(1, 3000)})
}

func TestPark_isRepeatableAndNoPush(t *testing.T) {
	s := start(t)
	b := s.attached("odd..id.lock")
	parkings := func() int { return len(s.Events(s.name, gitshelf.EventWorkParked)) }
	b.Write(x, "1\n")
	ref := b.park()
	expect.Equal(t, "a repeat", fmt.Sprint(b.park(), parkings()), fmt.Sprint(ref, 1))
	b.Write(x, "2\n")
	expect.Equal(t, "after more work", fmt.Sprint(b.park(), parkings()), fmt.Sprint(ref, 2))
	demand := expect.Value(s.API.Demand(t.Context(), s.name, "odd..id.lock"))(t)
	expect.Equal(t, "the demand's pushes", demand.PushCount+len(demand.Pushes), 0)
	expect.Equal(t, "its parked work", demand.Parked[0].Name, ref)

	// The checkout outlived the suspension.
	b.Write(x, "3\n")
	expect.Equal(t, "the restored ref", b.attach(ref).Restored, ref)
	expect.Equal(t, "the file", b.Read(x), "3\n")

	b.park()
	b.sync("-m", "Mine")
	expect.Equal(t, "the ref of work that was pushed since", b.park()+b.Git("ls-remote", "origin", "refs/parked/*"), "")
	s.Stop()
	expect.Equal(t, "the ref of nothing, with no server", b.park(), "")
}

func TestPark_isFoundByALaterSandboxAndByAPerson(t *testing.T) {
	s := start(t)
	var refs []string
	for _, content := range []string{"first\n", "second\n"} {
		b := s.attached("a")
		b.Write(x, content)
		refs = append(refs, b.park())
	}
	later := s.box("a")
	expect.Equal(t, "the parked work", fmt.Sprint(later.attach("").Parked), "[refs/parked/a/box refs/parked/a/box-2]")
	later.Write(y, "its own\n")
	expect.Equal(t, "what is restored over other work", later.attach(refs[0]).Restored, "")
	later.Shell(commands(later.fails("work of its own", helper, "unpark", refs[0]))...)
	expect.Equal(t, "the file", later.Read(x), "first\n")
	s.mainHas(files{y: "its own\n"})

	stranger := s.agent("b")
	stranger.Refused("only under refs/parked/b/", "push", "origin", ":"+refs[1])
	stranger.Shell(testbed.FixCommands(stranger.Refused("only under", "push", "origin", "HEAD:refs/parked/a/mine"))...)
	stranger.Shell(commands(stranger.fails("not parked by", helper, "unpark", "b/work"))...)

	expect.Contains(t, s.person().run("gitshelf", "demand", "show", s.name, "a"), refs[1])
	person := terminal{s.Clone(s.name, testbed.AdminToken), t}
	person.run(helper, "unpark", "--keep", refs[1])
	expect.Equal(t, "the file", person.Read(x), "second\n")
	expect.Contains(t, person.Shell(commands(person.fails("nothing is parked", helper, "unpark", refs[0]))...), refs[1])
	person.Git("push", "origin", ":"+refs[1])
}

func TestPark_staysOnTheServerUntilItIsRestored(t *testing.T) {
	s := start(t)
	first := s.attached("a")
	first.Save(x, "x\n")
	first.Write(z, "z\n")
	ref := first.park()

	second := s.attached("a")
	second.Write(".git/info/attributes", z+" filter=broken\n")
	second.Shell("git config filter.broken.smudge false", "git config filter.broken.required true")
	second.spec.Shelf.Restore = ref
	if _, err := project.Attach(t.Context(), second.spec, gitshelf.Ref{}, io.Discard); err == nil {
		t.Fatal("the restore should have failed")
	}
	expect.Equal(t, "the ref of half-restored work", second.park(), ref)
	second.Write(".git/info/attributes", "")
	second.attach(ref)
	expect.Equal(t, "the restored checkout", second.fingerprint(), first.fingerprint())
}

func TestPark_goesToTheServerWhateverMainFollows(t *testing.T) {
	s := start(t)
	b := s.attached("a")
	b.Save(x, "x\n")
	b.Shell("git init -q --bare ../backup", "git remote add backup ../backup", "git push -qu backup main")
	later := s.box("a")
	expect.Equal(t, "the restored ref", later.attach(b.park()).Restored, "refs/parked/a/box")
}

func TestPark_givesEachSandboxItsOwnRef(t *testing.T) {
	s := start(t)
	for _, name := range []string{"one", "two"} {
		b := s.box("a")
		b.spec.Name = name
		b.attach("")
		b.Write(x, "the same\n")
		expect.Equal(t, "the ref", b.park(), "refs/parked/a/"+name)
	}
}

func TestUnpark_restoresWhatTheCheckoutParkedAndThenDropped(t *testing.T) {
	s := start(t)
	b := s.attached("a")
	b.Write(x, "x\n")
	ref := b.park()
	b.Git("clean", "--force")
	b.run(helper, "unpark", ref)
	expect.Equal(t, "the checkout's changes", b.status(), "?? "+x)
}

func TestPark_doesNotExemptCommitsFromTheRules(t *testing.T) {
	s := start(t)
	b := s.attached("a")
	b.Git("commit", "--allow-empty", "--author=Other <other@example.com>", "--message=Foreign")
	b.park()
	b.Refused("this token writes for", "push")
}

func TestPark_saysWhatCannotBeParked(t *testing.T) {
	server := start(t).Server
	for says, arrange := range map[string]func(shelf, box){
		"may only read": func(s shelf, b box) {
			b.Write(x, "x\n")
			token := s.Mint(s.name, gitshelf.TokenRequest{Demand: "a", Access: gitshelf.AccessRead}).Token
			expect.Value(0, os.WriteFile(b.spec.Shelf.TokenFile, []byte(token), 0o600))(s.t)
		},
		"memory/token.md":           func(_ shelf, b box) { b.Write("memory/token.md", secrettest.GitHubToken(1)) },
		`at most: "memory/big.txt"`: func(_ shelf, b box) { b.Write("memory/big.txt", strings.Repeat("x", 6<<20)) },
		"repository of its own":     func(_ shelf, b box) { b.Shell("git init -q memory/sub", "echo x >memory/sub/x") },
		`"memory/committed" is a git repository`: func(_ shelf, b box) {
			b.Shell("git init -q memory/committed", "git -C memory/committed -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m Inner",
				"git add --all", "git commit -qm Outer")
		},
		"its worktree": func(_ shelf, b box) { b.Shell("git worktree add -q ../side", "echo x >../side/x") },
	} {
		t.Run(says, func(t *testing.T) {
			s := on(t, server)
			b := s.attached("a")
			arrange(s, b)
			before := b.fingerprint()
			_, err := project.Park(t.Context(), b.spec)
			expect.Refused(t, err, gitshelf.ErrRefused, says)
			if strings.Contains(err.Error(), secrettest.GitHubToken(1)) {
				t.Error("the error repeats the secret")
			}
			expect.Equal(t, "the checkout", b.fingerprint(), before)
		})
	}
}
