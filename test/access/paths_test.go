package access

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const (
	rule     = "rules/style.md"
	ruleText = "# Style\n\none\n\n2\n\n3\n\n4\n\nfive\n"
	ownFile  = "demand/x/notes.md"
)

// shelfScene is a shelf with the branch "theirs" of a demand that may write
// rules, and a clone on that branch whose token may write only demand/x/.
type shelfScene struct {
	world
	name           string
	owner, limited *testbed.Repo
	limitedToken   string
}

func (w world) newScene(t *testing.T, name string) shelfScene {
	w.t, w.Server = t, w.For(t)
	w.Create(name, gitshelf.KindShelf)
	s := shelfScene{world: w, name: name}
	s.onMain(
		gitshelf.FileEdit{Path: rule, Content: []byte(ruleText)},
		gitshelf.FileEdit{Path: ownFile, Content: []byte(ruleText)},
		gitshelf.FileEdit{Path: "demand/x/plan.md", Content: []byte("# Plan\n")},
	)
	s.owner = w.Clone(name, w.Mint(name, gitshelf.TokenRequest{Demand: "owner"}).Token)
	s.owner.Git("switch", "-c", "theirs")
	s.owner.Save("rules/theirs.md", "# Theirs\n")
	s.owner.Git("push", "origin", "theirs")
	s.limitedToken = w.Mint(name, gitshelf.TokenRequest{Demand: "x", Paths: []string{"demand/x/"}}).Token
	s.limited = w.Clone(name, s.limitedToken, "--branch", "theirs")
	return s
}

func (s shelfScene) onMain(files ...gitshelf.FileEdit) {
	expect.Must(s.API.Commit(s.t.Context(), s.name, gitshelf.CommitRequest{Message: "Change main", Files: files}))
}

func (s shelfScene) changeRuleOnMain() {
	s.onMain(gitshelf.FileEdit{Path: rule, Content: []byte(strings.Replace(ruleText, "one", "main's", 1))})
	s.limited.Git("fetch")
}

func (s shelfScene) changeRuleOnBranch(line string) {
	s.owner.Save(rule, strings.Replace(ruleText, line, "the owner's", 1))
	s.owner.Git("push", "origin", "theirs")
	s.limited.Git("pull", "--ff-only")
}

func TestPaths_bindOnEveryRef(t *testing.T) {
	const plant = "echo planted > rules/planted.md; git add -A; git commit -qm Plant; "
	const fromMain = "git switch -q --detach origin/main; "
	const hide = plant + "side=$(git rev-parse HEAD); git reset -q --hard HEAD^; git merge -q --no-edit --no-ff -s ours $side; "
	cases := []struct {
		name, script, push string
		arrange            func(shelfScene)
	}{
		{name: "another demand's branch", script: plant, push: "HEAD:theirs"},
		{name: "a new branch", script: fromMain + plant, push: "HEAD:refs/heads/mine"},
		{name: "a tag", script: fromMain + plant, push: "HEAD:refs/tags/v1"},
		{name: "a forced push", push: "+HEAD:mine", script: fromMain +
			"git commit -qm First --allow-empty; git push -q origin HEAD:refs/heads/mine; git reset -q HEAD^; " + plant},
		{name: "the owner's change undone", script: "git rm -q rules/theirs.md; git commit -qm Drop", push: "HEAD:theirs"},
		{name: "parked work", script: plant + "git push -q origin HEAD:" + wire.ParkedRefsOf("x") + "work", push: "HEAD:theirs"},
		{name: "main's change dropped in a merge", arrange: shelfScene.changeRuleOnMain,
			script: "git merge -q --no-edit -s ours origin/main", push: "HEAD:theirs"},
		{name: "a commit that main has undone", push: "HEAD:theirs", script: fromMain + plant +
			"planted=$(git rev-parse HEAD); git revert --no-edit HEAD; git push -q origin HEAD:main; " +
			"git switch -q theirs; git merge -q --no-edit $planted"},
		{name: "a branch from a commit that main has undone", push: "HEAD:refs/heads/mine", script: fromMain + plant +
			"git revert --no-edit HEAD; git push -q origin HEAD:main; git switch -q --detach HEAD^"},
		{name: "a branch from parked work", push: "HEAD:refs/heads/mine",
			script: plant + "git push -q origin HEAD:" + wire.ParkedRefsOf("x") + "work"},
		{name: "a commit that the next undoes", push: "HEAD:theirs", script: plant + "git revert --no-edit HEAD"},
		{name: "a commit that a merge hides", push: "HEAD:theirs", script: hide},
		{name: "a commit that a merge hides on a branch of its own", push: "HEAD:refs/heads/mine", script: fromMain + hide},
		{name: "a hidden commit and a merge of main", push: "HEAD:theirs", script: hide + "git merge -q --no-edit origin/main",
			arrange: func(s shelfScene) {
				s.changeRuleOnBranch("five")
				s.changeRuleOnMain()
			}},
		{name: "a merge that the next undoes", push: "HEAD:theirs", script: `mergeIn() {
				side=$(git commit-tree -p theirs -m "$1" theirs^{tree})
				git reset -q --hard $(git commit-tree -p HEAD -p $side -m "$1" $2)
			}
			git switch -q --detach; echo planted > rules/planted.md; git add -A
			mergeIn Plant $(git write-tree); mergeIn Undo theirs^{tree}`},
		{name: "a manifest", push: "HEAD:theirs", script: "echo planted > rules/MANIFEST.md; git add -A; git commit -qm Plant"},
		{name: "an edit that a rename carries", push: "HEAD:theirs",
			arrange: func(s shelfScene) {
				s.onMain(gitshelf.FileEdit{Path: ownFile, Delete: true},
					gitshelf.FileEdit{Path: "rules/promoted.md", Content: []byte(ruleText)})
			},
			script: "echo planted >> " + ownFile + "; git commit -qam Plant"},
		{name: "a conflict decided", push: "HEAD:theirs",
			arrange: func(s shelfScene) {
				s.changeRuleOnBranch("one")
				s.changeRuleOnMain()
			},
			script: "git merge -q --no-edit -X theirs origin/main"},
	}
	w := newWorld(t)
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := w.newScene(t, fmt.Sprintf("acme/refused-%d", i))
			if c.arrange != nil {
				c.arrange(s)
			}
			s.limited.Shell(c.script)
			s.limited.Save("demand/x/kept.md", "kept")
			output := s.limited.Refused(`may write only "demand/x/", and the push changes "rules/`, "push", "origin", c.push)
			s.limited.Shell(testbed.FixCommands(output)...)

			_, ref, _ := strings.Cut(c.push, ":")
			s.owner.Git("fetch", "origin", ref)
			if got := s.owner.Git("ls-tree", "--name-only", "FETCH_HEAD", "demand/x/kept.md"); got == "" {
				t.Fatalf("the fix did not bring the token's own work:\n%s", output)
			}
			if found, err := s.owner.Try("grep", "planted", "FETCH_HEAD", "--", "rules/"); err == nil {
				t.Errorf("the ref holds %s", found)
			}
			if found := s.owner.Git("log", "--oneline", "--full-history", "-m", "-Splanted", "FETCH_HEAD", "--", "rules/"); found != "" {
				t.Errorf("the ref's history holds %s", found)
			}
			if ref == "theirs" {
				s.owner.Git("cat-file", "-e", "FETCH_HEAD:rules/theirs.md")
			}
		})
	}

	t.Run("the commit API", func(t *testing.T) {
		s := w.newScene(t, "acme/api")
		commit := func(path string) error {
			_, err := s.Client(s.limitedToken).Commit(t.Context(), s.name, gitshelf.CommitRequest{
				Branch: "theirs", Message: "Write", Files: []gitshelf.FileEdit{{Path: path, Content: []byte("text")}},
			})
			return err
		}
		if err := commit("rules/planted.md"); !errors.Is(err, gitshelf.ErrForbidden) {
			t.Errorf("a commit outside the token's paths gave %v", err)
		}
		expect.NoError(t, commit(ownFile))
	})

	t.Run("the root's manifest", func(t *testing.T) {
		s := w.newScene(t, "acme/manifest")
		s.limited.Save("MANIFEST.md", "planted")
		s.limited.Refused(`the push changes "MANIFEST.md"`, "push", "origin", "theirs")
	})

	t.Run("a tag of a tree", func(t *testing.T) {
		s := w.newScene(t, "acme/tree")
		s.limited.Shell(plant)
		s.limited.Refused("tag a commit", "push", "origin", "HEAD^{tree}:refs/tags/tree")
	})
}

func TestPaths_allowWhatMainAndOthersBrought(t *testing.T) {
	s := newWorld(t).newScene(t, "acme/honest")
	work := func(script string) {
		t.Helper()
		s.limited.Shell(`work() { echo "$1" > "demand/x/$1.md"; git add -A; git commit -qm "$1"; }`, script)
	}
	work("work one; git push origin theirs")
	work("work two; git push origin theirs")
	work("git switch -c stacked HEAD^; work stacked; git push origin stacked; git tag -am Tag v1; git push origin v1")
	work("git switch -c mine origin/main; work three; git push origin mine")
	work("git notes add -m Note; git push origin refs/notes/commits")

	s.owner.Git("pull", "--ff-only", "origin", "theirs")
	s.limited.Git("switch", "theirs")
	s.changeRuleOnBranch("five")
	s.changeRuleOnMain()
	work("git switch mine; git rebase origin/main; git push --force origin mine")
	work("git switch stacked; git rebase origin/main; git push --force origin stacked")
	work("git switch theirs; git merge --no-edit origin/main; git push origin theirs")
	work("git tag old origin/main^; git push origin old")
	// Our clones keep their own side's manifests in a merge.
	work("git switch -c kept origin/main^; work kept; git merge --no-commit origin/main; " +
		"git checkout HEAD -- MANIFEST.md; git commit --no-edit; git push origin kept; git switch theirs")

	// The branch and main now conflict in a file that the token leaves alone.
	s.onMain(gitshelf.FileEdit{Path: rule, Content: []byte("# Rewritten\n")})
	work("work four; git push origin theirs")
	work("git switch mine; git push origin HEAD:main; work five; git push origin mine")
	work("git pull --no-rebase --no-edit origin main; git push origin mine")
}

func TestPaths_allowRefsFromTheMiddleOfAnothersWork(t *testing.T) {
	s := newWorld(t).newScene(t, "acme/middle")
	const work = `work() { mkdir -p "${1%/*}"; echo "$1" > "$1"; git add -A; git commit -qm "$1"; }`
	s.owner.Shell(work,
		"git switch -c landed origin/main; work demand/owner/a.md; work demand/owner/b.md",
		"git tag first HEAD^; git tag second; git push origin HEAD:main",
		"git switch theirs; work demand/owner/c.md; work demand/owner/d.md; git push origin theirs")
	s.changeRuleOnMain()

	other := s.Clone(s.name, s.Mint(s.name, gitshelf.TokenRequest{Demand: "z"}).Token)
	for _, tag := range []string{"first", "second"} {
		other.Git("tag", tag, s.owner.Git("rev-parse", tag))
		other.Git("push", "origin", tag)
	}
	other.Shell(work,
		"git switch -c from-landed first; work memory/y.md; git push origin from-landed",
		"git switch -c from-branch origin/theirs~1; work memory/z.md; git push origin from-branch",
		"git merge --no-edit origin/main; work memory/later.md; git push origin from-branch")
}
