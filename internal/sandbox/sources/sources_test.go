package sources

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// code is a repository that the test is in. Its script function "publish" makes HEAD the default branch.
type code struct{ t *testing.T }

func start(t *testing.T, script string) code {
	t.Chdir(t.TempDir())
	t.Setenv("GITSHELF_SPEC", "absent")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
	c := code{t}
	c.sh(`git init -q -b main; git config user.name A; git config user.email a@example.com
		git remote add origin https://ada:hunter2@Forge.example:8443/Acme/App.git; ` + script)
	return c
}

func (c code) sh(script string) string {
	c.t.Helper()
	const functions = `save() { git add -A; git commit -qm "$*"; }; publish() { git update-ref refs/remotes/origin/main HEAD; }; `
	output, err := exec.Command("sh", "-ec", functions+script).CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (c code) checkouts() Checkouts {
	return Find(c.t.Context(), api.Project{Server: "https://forge.example", Name: "Acme/App"})
}

func (c code) cite(path string) gitshelf.LessonSource {
	c.t.Helper()
	return expect.Value(c.checkouts().Cite(c.t.Context(), []gitshelf.LessonSource{{Path: path}}, ""))(c.t)[0]
}

// after runs a script, and checks what has become of a source.
func (c code) after(script string, source gitshelf.LessonSource, want gitshelf.SourceState) {
	c.t.Helper()
	c.sh(script)
	states := expect.Value(c.checkouts().of(source.Repository).judge(c.t.Context(), []gitshelf.LessonSource{source}, "HEAD", true))(c.t)
	expect.Equal(c.t, source.Path+" after: "+script, states[0], want)
}

func TestJudge_tellsChangedFromOlder(t *testing.T) {
	const current, changed, gone, elsewhere = gitshelf.SourceCurrent, gitshelf.SourceChanged, gitshelf.SourceGone, gitshelf.SourceElsewhere
	c := start(t, `mkdir src; echo 1 > src/a.go; save one; git tag one; echo 2 > src/a.go; save two; git tag two; publish`)
	file, folder := c.cite("src/a.go:12"), c.cite("src")
	expect.Equal(t, "the source", file, gitshelf.LessonSource{
		Repository: "forge.example:8443/Acme/App", Path: "src/a.go", Version: c.sh("git rev-parse HEAD:src/a.go"), Commit: c.sh("git rev-parse HEAD"),
	})
	c.after("echo other > b.go; save other; touch src/a.go", file, current)
	c.after("echo 3 > src/a.go", file, changed)
	c.after("save three", folder, changed)
	c.after("rm src/a.go", file, gone)
	c.after("git checkout -qf one", file, elsewhere)
	c.after("true", folder, elsewhere)
	c.after("echo release > src/a.go; save release", file, elsewhere)
	c.after("git checkout -qf two; git sparse-checkout set docs; test ! -e src/a.go", file, current)
	c.sh("git sparse-checkout disable")

	// Uncommitted work on a branch, which is then squashed.
	c.sh("git checkout -qB work two; echo draft > src/a.go; save draft; echo final > src/a.go; echo new > src/new.go")
	edited, added := c.cite("src/a.go"), c.cite("./src/new.go")
	c.after("true", added, current)
	c.after("save final; git checkout -qB main two", edited, elsewhere)
	c.after("true", added, elsewhere)
	c.after("git merge -q --squash work; save squashed; git branch -qD work; publish", edited, current)
	c.after("git revert --no-edit HEAD", edited, changed)
	c.after("true", added, gone)
	added.Version = strings.Repeat("2", 40) // It was edited again before it merged.
	c.after("true", added, gone)

	// The version came back, so a checkout from in between is older.
	c.sh("publish")
	c.after("git checkout -q HEAD~", c.cite("src/a.go"), elsewhere)

	// A rewrite of history took the commit, and left the content.
	file.Commit = strings.Repeat("1", 40)
	c.after("true", file, changed)

	for version, want := range map[string]gitshelf.SourceState{
		"two": changed, c.sh("git rev-parse --short HEAD"): current, c.sh("git rev-parse --short HEAD:src/a.go"): current,
		"": "", "--all": elsewhere, "HEAD\n:/x": elsewhere,
	} {
		c.after("true", gitshelf.LessonSource{Repository: "acme/app", Path: "src/a.go", Version: version}, want)
	}
	c.after("git checkout -q main", gitshelf.LessonSource{Repository: "app", Path: "src/new.go"}, gone)
	for _, path := range []string{"../a.go", ".git/config", "a\nb", ":(top)*"} {
		c.after("true", gitshelf.LessonSource{Repository: "app", Path: path}, "")
	}
}

func TestCite_findsWhatATextNames(t *testing.T) {
	c := start(t, `mkdir a b; echo 'func parseToken()' > a/token.go; echo parseToken > notes.md
		for f in a/util.go b/util.go c.go d.go; do echo everyWhere > $f; done; save one`)
	for text, want := range map[string]string{
		"See `a/util.go:3`, and token.go.":                 "a/token.go a/util.go",
		"In " + expect.Must(os.Getwd()) + "/b/util.go.":    "b/util.go",
		"parseToken never rejects.":                        "a/token.go",
		"util.go has everyWhere: https://example.com/c.go": "",
	} {
		var paths []string
		for _, source := range expect.Value(c.checkouts().Cite(t.Context(), nil, text))(t) {
			paths = append(paths, source.Path)
		}
		expect.Equal(t, text, strings.Join(paths, " "), want)
	}
	_, err := c.checkouts().Cite(t.Context(), []gitshelf.LessonSource{{Path: "absent.go"}}, "")
	expect.Refused(t, err, gitshelf.ErrNotFound, "absent.go")
	t.Chdir("a")
	expect.Equal(t, "a path from the caller's folder", c.cite("util.go").Path, "a/util.go")

	for spelling, want := range map[string]bool{
		"git@forge.example:acme/app.git": true, "ssh://git@forge.example:2222/Acme/App": true, "http://forge.example/acme/app/": true,
		"forge.example/acme/app": true, "acme/app": true, "forge.example/acme/app2": false, "other.example/acme/app": false, "*": false,
	} {
		expect.Equal(t, spelling, c.checkouts().of(spelling) != nil, want)
	}
}
