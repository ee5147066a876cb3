package sandboxtest

import (
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

func shelfIsSharedAcrossDemands(w *world) {
	ctx := w.t.Context()
	first := w.create("shelf", "first")
	equal(w, "the shelf's path", w.sh("first", `echo "$GITSHELF_SHELF"`), first.Project)
	w.sh("first", inShelf+"test -f rules/README.md; "+commit("memory/lesson.md")+"git push -q")
	push := w.server.Events(w.project, gitshelf.EventPush)
	last := push[len(push)-1]
	equal(w, "the demand", last.Actor.Demand, "first")
	equal(w, "the person", last.Actor.Person, testbed.Person)
	equal(w, "author and committer", w.sh("first", inShelf+"git log -1 --format='%an, %cn' -- memory/lesson.md"), testbed.Person.Name+", thread-1")

	token := w.token("first")
	equal(w, "the token works", w.accepts(token), true)
	equal(w, "what is parked", w.ok(w.Delete(ctx, "first", workspace.StopOptions{})).Parked, "")
	equal(w, "the token works after the delete", w.accepts(token), false)
	equal(w, "the journal", w.journal("first"), "ready deleted")
	w.refused(second(w.Get(ctx, "first")), gitshelf.ErrNotFound, "gitshelf workspace list")

	w.create("shelf", "second")
	equal(w, "the lesson", w.sh("second", inShelf+"cat memory/lesson.md"), "# Note")
	w.sh("second", inShelf+"echo '# More' > memory/more.md; gitshelf-sandbox sync -m 'Add more'")
	file, err := w.server.API.ReadFile(ctx, w.project, "", "memory/more.md")
	w.check(err)
	w.check(file.Close())
}

func shelfIsFencedPerProject(w *world) {
	other := w.newProject()
	w.create("shelf", "inside")
	w.sh("inside", inShelf+"git ls-remote "+w.server.CloneURL(w.project))
	if output, status := w.try("inside", inShelf+"git ls-remote "+w.server.CloneURL(other)); status == 0 {
		w.t.Fatalf("the sandbox read another project:\n%s", output)
	}
	w.refused(second(w.server.Client(w.token("inside")).ListFiles(w.t.Context(), other, "", "")), "")

	absent := request("shelf", "nowhere")
	absent.Project = "acme/absent"
	w.refused(second(w.Create(w.t.Context(), absent, nil)), gitshelf.ErrNotFound, "acme/absent")
	if !w.onCluster() {
		w.refused(second(w.Get(w.t.Context(), "nowhere")), gitshelf.ErrNotFound)
	}
}

func tokenGrantsWhatTheDefinitionSays(w *world) {
	w.redefine("shelf", func(d *workspace.Definition) { d.Token.Paths = []string{"memory/"} })
	w.create("shelf", "narrow")
	w.sh("narrow", inShelf+commit("memory/mine.md")+"git push -q")
	output, _ := w.try("narrow", inShelf+commit("rules/mine.md")+"git push -q")
	w.contains(output, "rules/mine.md", "rejected")

	w.redefine("shelf", func(d *workspace.Definition) { d.Token = workspace.TokenGrant{Access: gitshelf.AccessRead} })
	w.create("shelf", "reader")
	if output, status := w.try("reader", inShelf+commit("memory/more.md")+"git push -q"); status == 0 {
		w.t.Fatalf("a reader pushed:\n%s", output)
	}
	w.refused(second(w.Delete(w.t.Context(), "reader", workspace.StopOptions{})), gitshelf.ErrConflict, "cannot be parked", "--force")
}

func tokenIsRenewedThroughAnOutage(w *world) {
	w.ownServer()
	w.redefine("shelf", func(d *workspace.Definition) { d.Token.TTL = shortTTL })
	w.create("shelf", "long")
	first := w.token("long")
	w.server.Stop()
	w.await("long", func(s gitshelf.Sandbox) bool { return len(s.Warnings) > 0 })
	w.server.Restart()
	w.await("long", func(s gitshelf.Sandbox) bool { return len(s.Warnings) == 0 })
	// The next manager adopts the sandbox.
	w.reopen()
	testbed.Eventually(w.t, "the first token expires", func() bool { return !w.accepts(first) })
	w.sh("long", inShelf+commit("memory/late.md"))
	testbed.Eventually(w.t, "a renewed token pushes", func() bool {
		_, status := w.try("long", inShelf+"git push -q")
		return status == 0
	})
	equal(w, "grants", len(w.server.Events(w.project, gitshelf.EventTokenCreated)), 1)
}

// shortTTL is the life of a token that a test outlasts.
const shortTTL = 6 * time.Second

func revokedTokenIsShownAndReplaced(w *world) {
	ctx := w.t.Context()
	w.create("shelf", "cut")
	w.sh("cut", inShelf+"echo draft > memory/draft.md")
	w.check(w.server.API.RevokeToken(ctx, w.project, w.liveTokens()[0].ID))
	const fix = "gitshelf workspace resume cut"
	w.refused(second(w.Suspend(ctx, "cut", workspace.StopOptions{})), gitshelf.ErrConflict, "revoked", fix)
	// The operator learns of it at the next renewal.
	if !w.onCluster() {
		w.contains(strings.Join(w.get("cut").Warnings, "\n"), "revoked", fix)
	}
	equal(w, "live tokens", len(w.liveTokens()), 0)

	equal(w, "warnings", len(w.ok(w.Resume(ctx, "cut", workspace.ResumeOptions{})).Warnings), 0)
	testbed.Eventually(w.t, "the sandbox has the new token", func() bool { return w.accepts(w.token("cut")) })
	w.contains(w.ok(w.Suspend(ctx, "cut", workspace.StopOptions{})).Parked, "refs/parked/")
}

func closedDemandKeepsItsWork(w *world) {
	ctx := w.t.Context()
	for _, name := range []string{"clean", "dirty"} {
		asked := request("shelf", name)
		asked.Demand = "done"
		w.ok(w.Create(ctx, asked, nil))
	}
	w.sh("dirty", inShelf+"echo draft > memory/draft.md")
	closed, err := w.server.API.CloseDemandAndList(ctx, w.project, "done")
	w.check(err)
	equal(w, "its running sandboxes", strings.Join(closed.Sandboxes, " "), "clean dirty")

	w.ok(w.Suspend(ctx, "clean", workspace.StopOptions{}))
	w.refused(second(w.Resume(ctx, "clean", workspace.ResumeOptions{})), gitshelf.ErrConflict, "demand done is closed")
	w.ok(w.Delete(ctx, "clean", workspace.StopOptions{}))

	w.refused(second(w.Delete(ctx, "dirty", workspace.StopOptions{})), gitshelf.ErrConflict, "cannot be parked", "delete dirty --force")
	equal(w, "the draft", w.sh("dirty", inShelf+"cat memory/draft.md"), "draft")
	forced := w.ok(w.Delete(ctx, "dirty", workspace.StopOptions{Force: true}))
	equal(w, "it saved once more, and lost nothing", forced.Saved != "" && forced.Unsaved == "", true)
	w.contains(strings.Join(w.items(gitshelf.AttentionWorkUnclaimed), "\n"), "sandbox dirty saved")

	late := request("shelf", "late")
	late.Demand = "done"
	w.refused(second(w.Create(ctx, late, nil)), gitshelf.ErrConflict, "closed")
}
