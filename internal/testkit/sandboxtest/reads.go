package sandboxtest

import (
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

// reachesTheForge is false in a container, since the forge is on the host's loopback.
func (w *world) reachesTheForge() bool { return w.Executor != "docker" }

// directRefusal is what git says when it goes to a private repository by itself.
func (w *world) directRefusal() string {
	if w.reachesTheForge() {
		return "could not read Username"
	}
	return "Failed to connect"
}

func otherRepositoriesComeThroughTheCache(w *world) {
	type at = forgetest.Submodule
	lib, deep, later := w.forge.Repo("acme/lib"), w.forge.Repo("acme/deep"), w.forge.Repo("acme/later")
	listed, secret := w.forge.Repo("acme/libs/one"), w.forge.Repo("acme/app2")
	outside := w.forge.Repo("other/public")
	outside.SetAnonymous(true)
	// The entry has only a token, which must serve the ssh spelling too.
	overSSH := func(path string) string { return "ssh://git@" + w.forge.Host + "/" + path }
	lib.Commit("main", forgetest.Submodules(at{Path: "deep", URL: overSSH("acme/deep.git"), Repo: deep}))
	named := []at{{Path: "vendor/lib", URL: "../lib.git", Repo: lib}, {Path: "public", URL: outside.URL, Repo: outside}}
	w.app.Commit("main", forgetest.Submodules(named...))
	// Neither a pull request nor the run's own branch can name one for the credential to open.
	asked := request("fix", "reads")
	asked.Branch = "work"
	w.app.Commit("work", forgetest.Submodules(append(named, at{Path: "mine", URL: secret.URL, Repo: secret})...))
	asked.ReviewSHA = w.app.CommitAside("refs/pull/7/head", forgetest.Submodules(at{Path: "theirs", URL: secret.URL, Repo: secret}))[:10]
	w.redefine("fix", func(d *workspace.Definition) { d.Reads = []string{w.forge.Host + "/acme/libs/"} })

	var progress strings.Builder
	made := w.ok(w.Create(w.t.Context(), asked, &progress))
	equal(w, "the submodules", w.sh("reads", inApp+"cat vendor/lib/README.md vendor/lib/deep/README.md; git status --short"), "acme/lib\nacme/deep")
	equal(w, "the review", w.sh("reads", "git -C "+made.Slots[0].Review+" rev-parse --short=10 HEAD"), asked.ReviewSHA)
	w.contains(progress.String(), `public" is not checked out`, `mine" is not checked out`, `theirs" is not checked out`)
	if w.reachesTheForge() {
		equal(w, "a public one, by the private authority", w.sh("reads", inApp+"git submodule update -q --init public; cat public/README.md"), "other/public")
	}
	equal(w, "the slot's URL", w.sh("reads", inApp+"git remote get-url origin; git config remote.origin.url"), w.app.URL+"\n"+w.app.URL)

	for repo, path := range map[*forgetest.Repo]string{w.app: "acme/app", listed: "acme/libs/one"} {
		tip := repo.Commit("main", forgetest.Files{"new.txt": "new"})
		for _, url := range []string{repo.URL, w.forge.URL + "/" + path, "git+" + overSSH(path+".git"), "git://" + w.forge.Host + "/" + path + "/"} {
			equal(w, url, w.sh("reads", inApp+"git ls-remote "+url+" main"), tip+"\trefs/heads/main")
		}
		// A package manager keeps few of the variables.
		clone := fmt.Sprintf(`cd "$(mktemp -d)"; env -i PATH="$PATH" HOME="$HOME" git clone -q --depth 1 %s .; cat new.txt`, repo.URL)
		equal(w, "a clone of "+path, w.sh("reads", clone), "new")
	}

	w.app.Commit("main", forgetest.Submodules(append(named, at{Path: "later", URL: "../later", Repo: later})...))
	equal(w, "a submodule that upstream added", w.sh("reads", "cd app/default; git pull -q; git submodule update -q --init later; cat later/README.md"), "acme/later")

	// Its URL starts as the slot's does, so the helper is asked, and lets git try by itself.
	w.failsWith("reads", "GIT_TERMINAL_PROMPT=0 git ls-remote "+secret.URL, w.directRefusal())
	w.failsWith("reads", "GIT_TERMINAL_PROMPT=0 git ls-remote gitshelf-cache::"+w.forge.URL+"/acme/libs/../app2.git")
	equal(w, "the fetches of a repository that is not listed", secret.Fetches(), 0)

	listed.SetDown(true)
	w.contains(w.sh("reads", "git ls-remote "+listed.URL), "warning: serving a stale cache", "refs/heads/main")
	w.ok(w.Suspend(w.t.Context(), "reads", workspace.StopOptions{}))
	w.ok(w.Resume(w.t.Context(), "reads", workspace.ResumeOptions{}))
	equal(w, "the submodules after a resume", w.sh("reads", inApp+"cat vendor/lib/deep/README.md"), "acme/deep")
	w.ok(w.Delete(w.t.Context(), "reads", workspace.StopOptions{}))
}

func largeFilesOfOtherRepositories(w *world) {
	testbed.Need(w.t, "git-lfs")
	lib, listed := w.forge.Repo("acme/lib"), w.forge.Repo("acme/models")
	lib.CommitLFS("main", "a.bin", "of the submodule")
	listed.CommitLFS("main", "b.bin", "of the listed one")
	w.app.Commit("main", forgetest.Submodules(forgetest.Submodule{Path: "lib", URL: lib.URL, Repo: lib}))
	w.app.CommitLFS("main", "c.bin", "of the slot")
	w.create("fix", "large")
	equal(w, "a submodule's file", w.sh("large", inApp+"cat lib/a.bin; git status --short"), "of the submodule")
	equal(w, "the file in a clone of the slot", w.sh("large", "git clone -q "+w.app.URL+" copy; cat copy/c.bin"), "of the slot")

	w.redefine("shelf", func(d *workspace.Definition) { d.Reads = []string{listed.URL} })
	w.create("shelf", "alone")
	equal(w, "a listed repository's file, with no slot", w.sh("alone", "git clone -q "+listed.URL+"; cat models/b.bin"), "of the listed one")
	w.failsWith("alone", "GIT_TERMINAL_PROMPT=0 git ls-remote gitshelf-cache::"+lib.URL, "could not read Username")
}

func sparseWorkComesBack(w *world) {
	w.app.Commit("main", forgetest.Files{"services/api/a.go": "a\n", "services/web/b.go": "b\n", "services/go.mod": "m\n", "docs/c.md": "c\n"})
	w.redefine("fix", func(d *workspace.Definition) { d.Repos[0] = d.Repos[0].Sparse("./services/api/", "mistyped") })
	var progress strings.Builder
	made := w.ok(w.Create(w.t.Context(), request("fix", "sparse"), &progress))
	w.contains(progress.String(), `no folder "mistyped"`)
	const files = "find . -name .git -prune -o -type f -print | LC_ALL=C sort"
	for _, dir := range []string{"cd app/default; ", inApp} {
		equal(w, "the files", w.sh("sparse", dir+files), "./README.md\n./services/api/a.go\n./services/go.mod")
	}

	w.sh("sparse", inApp+commit("services/api/new.go")+"echo changed > services/api/a.go; git sparse-checkout add docs; echo changed > docs/c.md; "+
		"mkdir -p services/web; echo outside > services/web/b.go; echo outside > services/web/d.go")
	before := w.sh("sparse", inApp+"git status --short; cat docs/c.md services/web/*; "+files)
	w.ok(w.Suspend(w.t.Context(), "sparse", workspace.StopOptions{Force: true}))
	w.ok(w.Resume(w.t.Context(), "sparse", workspace.ResumeOptions{}))
	equal(w, "the work", w.sh("sparse", inApp+"git status --short; cat docs/c.md services/web/*; "+files), before)

	w.sh("sparse", inApp+"git add --sparse services/web/b.go; git commit -qam Change")
	w.push("sparse")
	equal(w, "what was published", w.app.Git("diff", "--name-status", "main", made.Branch), "M\tdocs/c.md\nM\tservices/api/a.go\nA\tservices/api/new.go\nM\tservices/web/b.go")
}
