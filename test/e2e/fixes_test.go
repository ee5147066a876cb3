package e2e

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// refusalCase makes a push that is refused, to then run the commands that the
// refusal names.
type refusalCase struct {
	paths []string
	// arrange returns the push's arguments, or nil for a plain git push.
	arrange func(p project, a *testbed.Repo) []string
	says    string
	// after checks a fresh clone, beyond the fix having been accepted.
	after func(t *testing.T, fresh, a *testbed.Repo)
}

func saves(path, content string) func(project, *testbed.Repo) []string {
	return func(_ project, a *testbed.Repo) []string {
		a.Write("memory/fine.md", "fine")
		a.Save(path, content)
		return nil
	}
}

func runs(script string) func(project, *testbed.Repo) []string {
	return func(_ project, a *testbed.Repo) []string {
		a.Shell(script)
		a.Save("memory/fine.md", "fine")
		return nil
	}
}

func pushesTo(ref string) func(project, *testbed.Repo) []string {
	return func(_ project, a *testbed.Repo) []string {
		a.Save("memory/side.md", "side")
		return []string{"push", "origin", "HEAD:" + ref}
	}
}

func has(paths ...string) func(*testing.T, *testbed.Repo, *testbed.Repo) {
	return func(t *testing.T, fresh, _ *testbed.Repo) {
		for _, path := range paths {
			if listed := fresh.Git("ls-files", "--", strings.TrimPrefix(path, "!")) != ""; listed == strings.HasPrefix(path, "!") {
				t.Errorf("want %q, and main has:\n%s", path, fresh.Git("ls-files"))
			}
		}
	}
}

func meanwhile(p project, change func(other *testbed.Repo)) {
	other := p.admin()
	change(other)
	other.Commit("Meanwhile")
	other.Git("push")
}

var refusalCases = map[string]refusalCase{
	"root file":      {arrange: saves("my notes's.txt", "x"), says: "fit nowhere", after: has("memory/my notes's.txt", "memory/fine.md")},
	"root folder":    {arrange: saves("src/main.go", "x"), says: `"src"`, after: has("memory/src/main.go")},
	"newline":        {arrange: saves("a\nb$(x).md", "x"), says: "fit nowhere", after: has("memory/a\nb$(x).md")},
	"demand file":    {arrange: saves("demand/plan.md", "x"), says: "fit nowhere", after: has("demand/a/plan.md")},
	"reserved name":  {arrange: saves("memory/Manifest.md", "x"), says: "the server generates", after: has("memory/Manifest-2.md")},
	"overlong path":  {arrange: saves("memory/"+strings.Repeat(strings.Repeat("n", 150)+"/", 5)+strings.Repeat("n", 140)+".md", "x"), says: "every system", after: has("memory/renamed.md")},
	"case":           {arrange: saves("memory/readme.md", "x"), says: "letter case", after: has("memory/readme-2.md", "memory/README.md")},
	"another demand": {arrange: saves("demand/b/[x].md", "x"), says: "other demands' folders", after: has("!demand/b", "memory/fine.md")},
	"token paths":    {paths: []string{"memory/"}, arrange: saves("rules/README.md", "none"), says: `only "memory/"`, after: has("memory/fine.md")},
	"submodule":      {arrange: runs("git init -q memory/sub && git -C memory/sub commit -q --allow-empty -m x"), says: "submodule", after: has("!memory/sub", "memory/fine.md")},
	"absolute link":  {arrange: runs("ln -s /etc/hostname memory/link"), says: "symlink", after: has("!memory/link", "memory/fine.md")},
	"climbing link":  {arrange: runs("ln -s ../../x memory/link; ln -s ../rules memory/good"), says: "symlink", after: has("!memory/link", "memory/good")},
	"chained link":   {arrange: runs("ln -s .. memory/up; ln -s up/../x memory/link"), says: "symlink", after: has("!memory/link", "memory/up")},
	"link into .git": {arrange: runs("ln -s ../.git/config memory/link"), says: "symlink", after: has("!memory/link")},
	"odd pointer":    {arrange: saves("memory/a.png", "version https://git-lfs.github.com/spec/v1\r\noid sha256:"+strings.Repeat("a", 64)+"\r\nsize 1\r\n"), says: "plain form", after: has("!memory/a.png", "memory/fine.md")},
	"not UTF-8": {says: "must be UTF-8", after: has("memory/caf_.md"), arrange: func(p project, a *testbed.Repo) []string {
		if runtime.GOOS == "darwin" {
			testbed.Skip(p.t, "macOS cannot make the file")
		}
		return saves("memory/caf\xe9.md", "x")(p, a)
	}},
	"CRLF as text": {arrange: func(_ project, a *testbed.Repo) []string {
		a.Save("memory/a.txt", "a\r\n")
		a.Shell("echo '*.txt text' >memory/.gitattributes", "git add memory/.gitattributes", "git commit -qm Text")
		return nil
	}, says: "CRLF", after: func(t *testing.T, fresh, _ *testbed.Repo) { equal(t, "the file", fresh.Read("memory/a.txt"), "a\n") }},
	"ident":                    {arrange: saves("memory/.gitattributes", "*.md ident"), says: "rewritten at checkout", after: has("memory/fine.md")},
	"tag named HEAD":           {arrange: pushesTo("refs/tags/HEAD"), says: "for another"},
	"branch that shadows main": {arrange: pushesTo("refs/heads/refs/heads/main"), says: "for another"},
	"a branch that is not checked out": {says: "symlink", after: has("memory/fine.md", "!memory/private.md"), arrange: func(p project, a *testbed.Repo) []string {
		runs("git switch -qc topic; ln -s /etc/hostname memory/link")(p, a)
		a.Git("switch", "main")
		a.Save("memory/private.md", "not to be pushed")
		return []string{"push", "origin", "topic:main"}
	}},
	"author, with another's branch merged": {says: "this token writes for", arrange: func(p project, a *testbed.Repo) []string {
		other := p.admin()
		other.Git("config", "author.email", "other@example.com")
		other.Save("memory/side.md", "side")
		other.Git("push", "origin", "HEAD:refs/heads/side")
		other.Git("reset", "--hard", "HEAD~")
		other.Save("memory/landed.md", "landed")
		other.Git("push")
		a.Git("pull")
		a.Git("config", "author.email", "wrong@example.com")
		a.Save("memory/mine.md", "mine")
		a.Git("merge", "--no-edit", "origin/side")
		return nil
	}, after: func(t *testing.T, fresh, _ *testbed.Repo) {
		equal(t, "the authors", fresh.Git("log", "--full-history", "--no-merges", "--format=%ae", "--", "memory/side.md", "memory/landed.md"), "other@example.com\nother@example.com")
	}},
	"server's ref":   {arrange: pushesTo("refs/gitshelf/kept/x"), says: "belong to the server"},
	"other ref":      {arrange: pushesTo("refs/replace/x"), says: "only branches, tags and notes"},
	"tag named main": {arrange: pushesTo("refs/tags/main"), says: "mistaken for"},
	"ref under main": {arrange: pushesTo("refs/heads/main/x"), says: "folder of another"},
	"oversize and deleted again": {says: "big.txt", after: has("memory/fine.md"), arrange: func(p project, a *testbed.Repo) []string {
		saves("memory/big.txt", strings.Repeat("x", 6<<20))(p, a)
		a.Git("rm", "-q", "memory/big.txt")
		a.Commit("Delete")
		return nil
	}},
	"oversize on a branch": {says: "big.txt", arrange: func(p project, a *testbed.Repo) []string {
		testbed.Need(p.t, "git-lfs")
		saves("memory/big.txt", strings.Repeat("x", 6<<20))(p, a)
		return []string{"push", "origin", "HEAD:refs/heads/side"}
	}},
	"link that came by a branch": {says: "symlink", after: has("memory/fine.md"), arrange: func(p project, a *testbed.Repo) []string {
		runs("ln -s /etc/hostname memory/link")(p, a)
		a.Git("rm", "-q", "memory/link")
		a.Commit("Delete")
		a.Git("push", "origin", "HEAD:refs/heads/side")
		return nil
	}},
	"Unicode form, against another's push": {says: `caf\u00e9`, after: has("memory/cafe\u0301-2.md", "memory/caf\u00e9.md"),
		arrange: func(p project, a *testbed.Repo) []string {
			meanwhile(p, func(other *testbed.Repo) { other.Write("memory/caf\u00e9.md", "composed") })
			return saves("memory/cafe\u0301.md", "decomposed")(p, a)
		}},
	"folder case, against another's push": {says: "letter case", after: has("memory/notes-2/b.md"),
		arrange: func(p project, a *testbed.Repo) []string {
			meanwhile(p, func(other *testbed.Repo) { other.Write("memory/Notes/a.md", "a") })
			return saves("memory/notes/b.md", "b")(p, a)
		}},
	"edit carried to a forbidden path": {paths: []string{"memory/"}, says: "rules/doc.md",
		arrange: func(p project, a *testbed.Repo) []string {
			a.Save("memory/doc.md", lines("top", "end"))
			a.Git("push")
			meanwhile(p, func(other *testbed.Repo) { other.Git("mv", "memory/doc.md", "rules/doc.md") })
			return saves("memory/doc.md", lines("top", "END"))(p, a)
		},
		after: func(t *testing.T, fresh, _ *testbed.Repo) {
			equal(t, "the rule", fresh.Read("rules/doc.md"), lines("top", "end"))
		}},
	"conflict in a forbidden path": {paths: []string{"memory/"}, says: `only "memory/"`, after: has("memory/fine.md"),
		arrange: func(p project, a *testbed.Repo) []string {
			meanwhile(p, func(other *testbed.Repo) { other.Write("rules/README.md", "theirs") })
			return saves("rules/README.md", "mine")(p, a)
		}},
	"author": {says: "this token writes for Test Author", arrange: func(_ project, a *testbed.Repo) []string {
		a.Env = append(a.Env, "GIT_AUTHOR_NAME=Other", "GIT_AUTHOR_EMAIL=other@example.com")
		a.Save("memory/one.md", "1")
		a.Save("memory/two.md", "2")
		a.Write("memory/one.md", "not yet committed")
		return nil
	}, after: has("memory/one.md", "memory/two.md")},
	"rewind": {says: "append-only", after: has("!memory/two.md", "memory/one.md"), arrange: func(_ project, a *testbed.Repo) []string {
		a.Save("memory/one.md", "1")
		a.Save("memory/two.md", "2")
		a.Git("push")
		a.Git("reset", "--hard", "HEAD~")
		return []string{"push", "--force"}
	}},
	"amend": {says: "rewrites", after: has("!memory/wrong.md", "memory/fine.md"), arrange: func(p project, a *testbed.Repo) []string {
		saves("memory/wrong.md", "wrong")(p, a)
		a.Shell("git push", "git rm -q memory/wrong.md", "git commit --amend --no-edit")
		return nil
	}},
	"another's branch": {says: "another made", arrange: func(p project, a *testbed.Repo) []string {
		other := p.agent("b")
		other.Save("memory/b.md", "b")
		other.Git("push", "origin", "HEAD:refs/heads/theirs")
		return append(pushesTo("refs/heads/theirs")(p, a), "--force")
	}},
	"unrelated history": {says: "gitshelf project import", after: has("index/imported/guide.md"), arrange: func(p project, a *testbed.Repo) []string {
		a.Env = append(a.Env, "GITSHELF_URL="+p.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
		a.Shell("git checkout -q --orphan other", "git rm -qrf .")
		a.Save("guide.md", "# Guide")
		return []string{"push", "origin", "HEAD:main"}
	}},
}

func TestRefusals_nameAFixThatWorks(t *testing.T) {
	server := start(t, gitshelf.KindShelf).Server
	var count int
	for name, c := range refusalCases {
		count++
		projectName := fmt.Sprint("acme/case-", count)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := create(t, server, projectName, gitshelf.KindShelf)
			a := p.Clone(p.name, p.token("a", c.paths...))
			push := c.arrange(p, a)
			if push == nil {
				push = []string{"push"}
			}
			before := len(p.Events(p.name, ""))
			output := a.Refused(c.says, push...)
			equal(t, "the number of events after the refusal", len(p.Events(p.name, "")), before)

			pushes := len(p.pushes())
			a.Shell(testbed.FixCommands(output)...)
			equal(t, "the number of pushes after the fix", len(p.pushes()), pushes+1)
			if c.after != nil {
				c.after(t, p.admin(), a)
			}
		})
	}
}

func TestConflict_namesAFixThatWorks(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.agent("a")
	meanwhile(p, func(other *testbed.Repo) { other.Write("memory/x.md", "theirs") })
	a.Save("memory/x.md", "mine")
	commands := testbed.FixCommands(a.Refused(`"memory/x.md"`, "push"))

	edit := slices.IndexFunc(commands, func(command string) bool { return strings.HasPrefix(command, "#") })
	a.Shell("! " + commands[edit-1])
	contains(t, a.Read("memory/x.md"), "<<<<<<<")
	a.Write("memory/x.md", "theirs")
	a.Shell(commands[edit:]...)
	equal(t, "the item's state", p.attention()[0].State, gitshelf.AttentionResolved)
}
