package sandboxtest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

func branchIsPublished(w *world) {
	ctx := w.t.Context()
	branch := w.create("fix", "work").Branch
	first := w.sh("work", inApp+commit("a.txt")+"git rev-parse HEAD")
	if output, status := w.try("work", inApp+"git push origin HEAD"); status == 0 {
		w.t.Fatalf("the agent pushed by itself:\n%s", output)
	}
	equal(w, "the pushed commit", w.push("work").Commit, first)
	equal(w, "upstream's branch", w.app.Ref(branch), first)

	// Only the cache can answer now, so the push must have refreshed it.
	w.app.SetDown(true)
	equal(w, "origin's branch", w.sh("work", inApp+`git fetch -q 2>/dev/null; git rev-parse "origin/$GITSHELF_BRANCH"`), first)
	w.app.SetDown(false)

	w.ok(w.Suspend(ctx, "work", workspace.StopOptions{}))
	w.refused(second(w.Push(ctx, "work", gitshelf.PushRequest{})), gitshelf.ErrConflict, "gitshelf workspace resume work")
	w.ok(w.Resume(ctx, "work", workspace.ResumeOptions{}))
	amended := w.sh("work", inApp+"git commit -q --amend -m 'Say it better'; git rev-parse HEAD")
	pushed, err := w.Push(ctx, "work", gitshelf.PushRequest{})
	w.check(err)
	equal(w, "what it replaced", pushed.Before, first)
	equal(w, "upstream's branch", w.app.Ref(branch), amended)
}

var bot = gitshelf.Person{Name: "Acme Bot", Email: "bot@acme.example"}

// pushSigned pushes twice, and returns the branch.
func pushSigned(w *world, key workspace.Signing) string {
	key.Committer = bot
	w.config.Credentials[0].Sign = key
	w.redefine("fix", func(d *workspace.Definition) { d.Pushes = map[string]workspace.Push{"app": {Sign: true}} })
	branch := w.create("fix", "signed").Branch
	w.sh("signed", inApp+commit("a.txt"))
	first := w.push("signed").Commit
	w.sh("signed", inApp+commit("b.txt"))
	w.push("signed")
	equal(w, "the second push's parent", w.app.Ref(branch+"^"), first)
	equal(w, "author and committer", w.app.Git("log", "-1", "--format=%an, %cn", branch), testbed.Person.Name+", "+bot.Name)
	// Its own commits have other ids, and yet count as published.
	w.ok(w.Delete(w.t.Context(), "signed", workspace.StopOptions{}))
	return branch
}

func pushesAreSignedWithSSH(w *world) {
	testbed.Need(w.t, "ssh-keygen")
	key := forgetest.NewKey(w.t)
	w.writeSecret("signing", "identity", key.Private)
	signers := filepath.Join(w.t.TempDir(), "signers")
	w.check(os.WriteFile(signers, fmt.Appendf(nil, "%s %s", bot.Email, key.Public), 0o600))
	branch := pushSigned(w, workspace.Signing{SSHKey: "signing"})
	w.app.Git("-c", "gpg.ssh.allowedSignersFile="+signers, "verify-commit", branch, branch+"^")
}

func pushesAreSignedWithGPG(w *world) {
	gpg := testbed.Need(w.t, "gpg")
	entity, err := openpgp.NewEntity(bot.Name, "", bot.Email, &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	w.check(err)
	var private, public bytes.Buffer
	armoured, err := armor.Encode(&private, openpgp.PrivateKeyType, nil)
	w.check(err)
	w.check(errors.Join(entity.SerializePrivate(armoured, nil), armoured.Close(), entity.Serialize(&public)))
	w.writeSecret("signing", "private.asc", private.Bytes())
	branch := pushSigned(w, workspace.Signing{GPGKey: "signing"})

	verifier := testbed.NewRepo(w.t)
	verifier.Write("../.gnupg/gpg.conf", "no-autostart\n")
	verifier.Write("key", public.String())
	verifier.Shell(gpg + " --batch --import key")
	verifier.Git("--git-dir", w.app.Dir, "verify-commit", branch, branch+"^")
}

func pushIsOnlyForPushedSlots(w *world) {
	ctx := w.t.Context()
	docs := w.forge.Repo("acme/docs")
	w.config.Credentials[0].Committer = bot
	w.redefine("fix", func(d *workspace.Definition) {
		d.Repos, d.Pushes = append(d.Repos, workspace.Bound("docs", docs.URL)), map[string]workspace.Push{"app": {Squash: true}}
	})
	branch := w.create("fix", "some").Branch
	w.sh("some", `cd "docs/$GITSHELF_BRANCH"; `+commit("a.txt"))
	w.refused(second(w.Push(ctx, "some", gitshelf.PushRequest{Slot: "docs"})), gitshelf.ErrRefused, "pushes: {docs: {}}")
	w.refused(second(w.Push(ctx, "some", gitshelf.PushRequest{Slot: "ap"})), gitshelf.ErrNotFound, "push some --slot app")
	equal(w, "the branch of docs", docs.Ref(branch), "")

	w.sh("some", inApp+commit("a.txt")+commit("b.txt"))
	w.check(second(w.Push(ctx, "some", gitshelf.PushRequest{Slot: "app", Message: "Add both"})))
	equal(w, "the squashed branch", w.app.Git("log", "--format=%s", "main.."+branch), "Add both")

	// A cluster has its own copy, which a refused up leaves as it is.
	w.reconfigure(func() { delete(w.variables, "PUSH_TOKEN") })
	if _, err := w.Push(ctx, "some", gitshelf.PushRequest{Slot: "app"}); w.onCluster() {
		w.check(err)
	} else {
		w.refused(err, gitshelf.ErrRefused, "export PUSH_TOKEN")
	}

	w.create("shelf", "bare")
	w.refused(second(w.Push(ctx, "bare", gitshelf.PushRequest{Slot: "app"})), gitshelf.ErrRefused, "no repository")
}

// surroundings prints the agent's environment, the process list, and the files that it was given.
const surroundings = `env; ps -ax -o args 2>/dev/null || cat /proc/[0-9]*/cmdline || true
find "$GITSHELF_WORK" "$GITSHELF_SHELF" "$HOME" "$(dirname "$GITSHELF_SPEC")" \
	"$(dirname "$(cat app/default/.git/objects/info/alternates)")" -xtype f -exec cat {} + 2>/dev/null || true`

func agentHoldsNoForgeCredential(w *world) {
	w.create("fix", "curious")
	w.sh("curious", inApp+commit("a.txt")+"git fetch -q")
	// The look is taken while the publisher's git runs.
	release := w.app.Hold()
	defer release()
	pushed := make(chan error, 1)
	go func() { pushed <- second(w.Push(w.t.Context(), "curious", gitshelf.PushRequest{})) }()
	testbed.Eventually(w.t, "the push reaches the forge", func() bool { return w.app.Waiting() > 0 })
	seen := w.sh("curious", surroundings)
	release()
	w.check(<-pushed)

	token := w.token("curious")
	w.contains(seen, "GITSHELF_SANDBOX=curious", "gitshelf-sandbox", w.app.URL)
	equal(w, "places that hold its own token", strings.Count(seen, token), 1)
	for name, secret := range map[string]string{"clone": w.forge.ReadToken, "push": w.forge.WriteToken, "server": testbed.AdminToken} {
		if strings.Contains(seen, secret) {
			w.t.Errorf("the agent sees the %s token", name)
		}
	}
}
