package sandboxtest

import (
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

func (w *world) tryPush(name string) error {
	return second(w.Push(w.t.Context(), name, gitshelf.PushRequest{Slot: "app"}))
}

// followFix runs the commands that a refused push printed for the sandbox.
func (w *world) followFix(name string, refusal error) {
	w.t.Helper()
	for line := range strings.Lines(refusal.Error()) {
		if command, ok := strings.CutPrefix(line, "  gitshelf workspace exec "+name+" -- "); ok {
			w.sh(name, command)
		}
	}
}

func credentialsAreNotPublished(w *world) {
	branch := w.create("fix", "leaky").Branch
	w.sh("leaky", inApp+commit("a.txt")+fmt.Sprintf(`mkdir testdata; printf %%s '%s' >testdata/key; cp "$GITSHELF_TOKEN_FILE" testdata/token
		git add .; git commit -qm 'Add fixtures'`, forgetest.NewKey(w.t).Private))
	w.refused(w.tryPush("leaky"), gitshelf.ErrRefused, "has a private key", `allowSecrets: ["testdata/key"]`)

	// The config's word counts for a sandbox that is running, but never for its own token.
	w.redefine("fix", func(d *workspace.Definition) {
		d.Pushes = map[string]workspace.Push{"app": {AllowSecrets: []string{"testdata/"}}}
	})
	err := w.tryPush("leaky")
	w.refused(err, gitshelf.ErrRefused, `: "testdata/token" line 1 has a gitshelf demand token`)
	equal(w, "whether the refusal has the token", strings.Contains(err.Error(), w.token("leaky")), false)
	equal(w, "upstream's branch", w.app.Ref(branch), "")
	w.followFix("leaky", err)
	w.push("leaky")
	equal(w, "upstream's files", w.app.Git("ls-tree", "-r", "--name-only", branch), "README.md\na.txt\ntestdata/key")
}

func droppingWorkNeedsForce(w *world) {
	branch := w.create("fix", "dropping").Branch
	w.sh("dropping", inApp+commit("a.txt"))
	first := w.push("dropping").Commit
	w.sh("dropping", inApp+"git reset -q --hard origin/main")
	w.refused(w.tryPush("dropping"), gitshelf.ErrConflict, "push dropping --slot app --force")
	equal(w, "upstream's branch", w.app.Ref(branch), first)
	w.check(second(w.Push(w.t.Context(), "dropping", gitshelf.PushRequest{Force: true})))
	equal(w, "upstream's branch", w.app.Ref(branch), w.app.Ref("main"))
}

func workElsewhereFailsThePush(w *world) {
	branch := w.create("fix", "astray").Branch
	w.sh("astray", inApp+"git checkout -qb fix/x; "+commit("a.txt"))
	err := w.tryPush("astray")
	w.refused(err, gitshelf.ErrConflict, `1 commit on the branch "fix/x"`)
	w.followFix("astray", err)
	w.sh("astray", "cd app/default; "+commit("b.txt"))
	equal(w, "what was left out", strings.Join(w.push("astray").LeftOut, "\n"), `1 commit on the branch "main"`)
	equal(w, "upstream's files", w.app.Git("ls-tree", "--name-only", branch), "README.md\na.txt")
}

func upstreamsLFSStoreIsUsed(w *world) {
	testbed.Need(w.t, "git-lfs")
	ctx := w.t.Context()
	w.create("fix", "older")
	w.ok(w.Suspend(ctx, "older", workspace.StopOptions{}))
	store := w.forge.Repo("assets/store")
	store.CommitLFS("main", "a.bin", "stored")
	w.app.Commit("main", forgetest.Files{
		".lfsconfig": store.LFSConfig(), ".gitattributes": forgetest.LFSAttributes, "a.bin": forgetest.Pointer("stored"),
	})
	w.refused(second(w.Create(ctx, request("fix", "large"), nil)), "", store.URL+"/info/lfs", "- match:")
	equal(w, "requests outside the fence", store.Requests(), 0)

	w.reconfigure(func() {
		w.variables["STORE_TOKEN"] = w.forge.WriteToken
		w.config.Credentials = append(w.config.Credentials, workspace.Credential{Match: w.forge.Host + "/assets/", Clone: workspace.Auth{Token: "STORE_TOKEN"}})
	})
	// The new entry must also count for a sandbox from before there was a store.
	w.ok(w.Resume(ctx, "older", workspace.ResumeOptions{}))
	equal(w, "the file after a resume", w.sh("older", inApp+"cat a.bin"), "stored")
	w.create("fix", "large")
	equal(w, "the attached file", w.sh("large", inApp+"cat a.bin"), "stored")
	store.CommitLFS("main", "a.bin", "later")
	w.app.Commit("other", forgetest.Files{"a.bin": forgetest.Pointer("later")})
	equal(w, "a file of another branch", w.sh("large", "cd app/default; git fetch -q; git checkout -q origin/other; cat a.bin"), "later")

	w.sh("large", inApp+"printf made >b.bin; git add b.bin; git commit -qm 'Add b.bin'")
	w.push("large")
	equal(w, "whether the store has the object", store.HasLFS("made"), true)
	equal(w, "whether the repository has it", w.app.HasLFS("made"), false)
}

func unpublishableIsRefusedAtCreation(w *world) {
	ctx := w.t.Context()
	w.create("fix", "early")
	w.ok(w.Suspend(ctx, "early", workspace.StopOptions{}))
	w.app.Commit("gitshelf", forgetest.Files{"in": "the way"})
	w.refused(second(w.Create(ctx, request("fix", "late"), nil)), "", "has the branch gitshelf,", "--branch gitshelf-late")
	// A sandbox that exists must come back, whatever upstream has done since.
	w.ok(w.Resume(ctx, "early", workspace.ResumeOptions{}))

	mended := request("fix", "late")
	mended.Branch = "gitshelf-late"
	w.ok(w.Create(ctx, mended, nil))
	w.sh("late", inApp+commit("a.txt"))
	equal(w, "upstream's branch", w.push("late").Commit, w.app.Ref(mended.Branch))

	modern := w.forge.EmptySHA256Repo("acme/modern")
	modern.Commit("main", forgetest.Files{"a": "1"})
	w.redefine("fix", func(d *workspace.Definition) { d.Repos = []workspace.Slot{workspace.Bound("app", modern.URL)} })
	w.refused(second(w.Create(ctx, request("fix", "modern"), nil)), "", "SHA-256", "app: false")
}

func renamedUpstreamGetsTheWork(w *world) {
	branch := w.create("fix", "renamed").Branch
	tip := w.sh("renamed", inApp+commit("a.txt")+"git rev-parse HEAD")
	renamed := w.app.CopyTo("acme/renamed")
	w.app.RedirectTo(renamed.URL)
	w.refused(w.tryPush("renamed"), gitshelf.ErrRefused, "workspace fix, set app: "+renamed.URL)

	outside := w.app.CopyTo("other/app")
	w.redefine("fix", func(d *workspace.Definition) { d.Repos = []workspace.Slot{workspace.Bound("app", outside.URL)} })
	w.refused(w.tryPush("renamed"), "", outside.URL)
	equal(w, "requests outside the fence", outside.Requests(), 0)

	w.redefine("fix", func(d *workspace.Definition) { d.Repos = []workspace.Slot{workspace.Bound("app", renamed.URL)} })
	equal(w, "where the push went", w.push("renamed").URL, renamed.URL)
	equal(w, "upstream's branch", renamed.Ref(branch), tip)
	w.ok(w.Delete(w.t.Context(), "renamed", workspace.StopOptions{}))
}
