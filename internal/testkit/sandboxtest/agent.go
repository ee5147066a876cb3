package sandboxtest

import (
	"fmt"
	"strings"

	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

// failsWith runs a script that must fail, and returns what it printed.
func (w *world) failsWith(name, script string, texts ...string) string {
	w.t.Helper()
	output, status := w.try(name, script)
	if status == 0 {
		w.t.Fatalf("%s\nsucceeded:\n%s", script, output)
	}
	w.contains(output, texts...)
	return output
}

func agentPushesAndPulls(w *world) {
	ctx := w.t.Context()
	key := forgetest.NewKey(w.t)
	w.writeSecret("signing", "identity", key.Private)
	w.config.Credentials[0].Sign = workspace.Signing{SSHKey: "signing", Committer: bot}
	signed, manual := w.forge.Repo("acme/signed"), w.forge.Repo("acme/manual")
	w.redefine("fix", func(d *workspace.Definition) {
		d.Repos = append(d.Repos, workspace.Bound("signed", signed.URL), workspace.Bound("manual", manual.URL))
		d.Pushes = map[string]workspace.Push{"app": {Agent: true}, "signed": {Agent: true, Sign: true, Squash: true}, "manual": {}}
	})
	branch := w.create("fix", "agent").Branch
	in := func(slot string) string { return fmt.Sprintf(`cd "%s/$GITSHELF_BRANCH"; `, slot) }

	for slot, repo := range map[string]*forgetest.Repo{"app": w.app, "signed": signed} {
		main := repo.Ref("main")
		w.contains(w.sh("agent", in(slot)+commit("a.txt")+"git push"), "To "+repo.URL, "[new branch]", branch+" -> "+branch)
		review := repo.Commit(branch, forgetest.Files{"a.txt": "reviewed\n"})
		w.contains(w.sh("agent", in(slot)+"git pull; cat a.txt"), "Fast-forward", "reviewed")
		w.contains(w.sh("agent", in(slot)+commit("b.txt")+"git push"), review[:7]+"..")
		equal(w, "the second push's parent", repo.Ref(branch+"^"), review)
		equal(w, "the agent's commit", w.sh("agent", in(slot)+"git rev-parse HEAD"), repo.Ref(branch))

		w.failsWith("agent", in(slot)+"git push origin HEAD:main", "[remote rejected]")
		equal(w, "upstream's branches", repo.Git("for-each-ref", "--format=%(refname:lstrip=2)"), branch+"\nmain")
		equal(w, "upstream's main", repo.Ref("main"), main)
	}
	w.contains(signed.Git("cat-file", "commit", branch), "BEGIN SSH SIGNATURE", "committer "+bot.Name)
	w.failsWith("agent", in("manual")+"git push origin HEAD", "gitshelf workspace push agent --slot manual")

	seen := w.sh("agent", surroundings)
	w.contains(seen, "GITSHELF_SANDBOX=agent", "publish with plain `git push`")
	for _, secret := range []string{w.forge.WriteToken, strings.Split(string(key.Private), "\n")[2]} {
		equal(w, "whether the agent sees a secret of the publisher's", strings.Contains(seen, secret), false)
	}

	// After a resume the publisher still knows its own commits, and a reviewer's from them.
	w.ok(w.Suspend(ctx, "agent", workspace.StopOptions{}))
	w.ok(w.Resume(ctx, "agent", workspace.ResumeOptions{}))
	w.contains(w.sh("agent", in("signed")+"git commit -q --amend -m 'Say it better'; git push --force-with-lease"), "(forced update)")
	review := signed.Commit(branch, forgetest.Files{"b.txt": "reviewed\n"})
	refusal := w.failsWith("agent", in("signed")+commit("c.txt")+"git push --force", "may not overwrite")
	equal(w, "upstream's branch", signed.Ref(branch), review)
	w.sh("agent", strings.Join(testbed.IndentedCommands(refusal), "\n"))
	equal(w, "the parent after the fix", signed.Ref(branch+"^"), review)
	equal(w, "upstream's files", signed.Git("ls-tree", "--name-only", branch), "README.md\na.txt\nb.txt\nc.txt")
	w.ok(w.Delete(ctx, "agent", workspace.StopOptions{}))

	w.redefine("fix", func(d *workspace.Definition) {
		d.Repos, d.Pushes = d.Repos[:1], map[string]workspace.Push{"app": {Agent: true}}
	})
	direct := request("fix", "direct")
	direct.Branch = "main"
	w.ok(w.Create(ctx, direct, nil))
	main := w.app.Ref("main")
	w.failsWith("direct", inApp+commit("d.txt")+"git push", "defaultBranch: true", "gitshelf-sandbox note")
	equal(w, "upstream's main", w.app.Ref("main"), main)
	w.redefine("fix", func(d *workspace.Definition) {
		d.Pushes = map[string]workspace.Push{"app": {Agent: true, DefaultBranch: true}}
	})
	w.ok(w.Suspend(ctx, "direct", workspace.StopOptions{}))
	w.ok(w.Resume(ctx, "direct", workspace.ResumeOptions{}))
	equal(w, "upstream's main", w.sh("direct", inApp+"git push -q; git rev-parse HEAD"), w.app.Ref("main"))
}
