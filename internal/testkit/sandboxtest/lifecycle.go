package sandboxtest

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

const (
	// shelfWork leaves a commit that was never pushed, an edit and a new file.
	shelfWork = inShelf + "echo one > memory/kept.md; git add -A; git commit -qm 'Keep this'; echo two >> memory/kept.md; echo new > memory/new.md"
	// shelfState prints what is left of that.
	shelfState     = inShelf + "git log -1 --format=%s -- memory/kept.md; cat memory/kept.md memory/new.md"
	wantShelfState = "Keep this\none\ntwo\nnew"
)

func suspendParksAndResumeRestores(w *world) {
	ctx := w.t.Context()
	w.create("fix", "paused")
	w.sh("paused", "touch scratch; "+shelfWork)
	token := w.token("paused")

	suspended := w.ok(w.Suspend(ctx, "paused", workspace.StopOptions{}))
	equal(w, "the state", suspended.State, gitshelf.SandboxSuspended)
	w.contains(suspended.Parked, "refs/parked/")
	equal(w, "the token works", w.accepts(token), false)
	equal(w, "a repeat", w.ok(w.Suspend(ctx, "paused", workspace.StopOptions{})).Parked, suspended.Parked)
	w.refused(second(w.Exec(ctx, "paused", gitshelf.Process{Args: []string{"true"}})), gitshelf.ErrConflict, "gitshelf workspace resume paused")

	equal(w, "the state", w.ok(w.Resume(ctx, "paused", workspace.ResumeOptions{})).State, gitshelf.SandboxReady)
	equal(w, "the shelf", w.sh("paused", shelfState), wantShelfState)
	w.sh("paused", "test ! -e scratch; "+inApp+"test -f README.md")

	deleted := w.ok(w.Delete(ctx, "paused", workspace.StopOptions{}))
	equal(w, "the journal", w.journal("paused"), "ready suspended ready deleted")
	equal(w, "the event's ref", w.server.Events(w.project, gitshelf.EventSandboxDeleted)[0].Sandbox.Parked, deleted.Parked)
	w.contains(w.server.Clone(w.project, testbed.AdminToken).Git("ls-remote", "origin", deleted.Parked), "refs/parked/")
	equal(w, "live tokens", len(w.liveTokens()), 0)
}

func failedResumeLosesNothing(w *world) {
	ctx := w.t.Context()
	w.app.Commit("base", forgetest.Files{"a.txt": "a"})
	w.redefine("fix", func(d *workspace.Definition) { d.Repos[0] = d.Repos[0].At("base") })
	w.create("fix", "stuck")
	w.sh("stuck", shelfWork)
	w.ok(w.Suspend(ctx, "stuck", workspace.StopOptions{}))

	w.app.Git("branch", "--move", "base", "moved")
	w.refused(second(w.Resume(ctx, "stuck", workspace.ResumeOptions{})), "", "base")
	equal(w, "the state", w.get("stuck").State, gitshelf.SandboxSuspended)
	equal(w, "live tokens", len(w.liveTokens()), 0)
	w.contains(w.ok(w.Suspend(ctx, "stuck", workspace.StopOptions{})).Parked, "refs/parked/")

	w.app.Git("branch", "--move", "moved", "base")
	w.ok(w.Resume(ctx, "stuck", workspace.ResumeOptions{}))
	equal(w, "the shelf", w.sh("stuck", shelfState), wantShelfState)
}

func unpublishedWorkStopsADeparture(w *world) {
	ctx := w.t.Context()
	w.create("fix", "busy")
	w.sh("busy", "sleep 600 >/dev/null 2>&1 & echo $! > agent; "+inApp+commit("a.txt")+"echo draft > b.txt")
	w.refused(second(w.Delete(ctx, "busy", workspace.StopOptions{})), gitshelf.ErrConflict,
		"1 unpublished commit", "1 uncommitted file", "gitshelf workspace push busy --slot app", "delete busy --force")
	w.sh("busy", `kill -0 "$(cat agent)"; `+inShelf+"git pull -q")

	w.sh("busy", inApp+"git add b.txt; git commit -qm 'Add the draft'")
	w.push("busy")
	w.ok(w.Suspend(ctx, "busy", workspace.StopOptions{}))

	w.ok(w.Resume(ctx, "busy", workspace.ResumeOptions{}))
	w.sh("busy", inApp+"test -f b.txt; "+commit("c.txt")+shelfWork)
	forced := w.ok(w.Delete(ctx, "busy", workspace.StopOptions{Force: true}))
	equal(w, "its commit is saved, and nothing is lost", forced.Saved != "" && forced.Unsaved == "", true)
	w.contains(forced.Parked, "refs/parked/")
}

func workCannotSlipPastTheCheck(w *world) {
	w.redefine("fix", func(d *workspace.Definition) { d.Command, d.SaveEvery = []string{"sleep", "600"}, time.Hour })
	w.create("fix", "racing")
	testbed.Eventually(w.t, "the first save, which would run the filter too", func() bool { return !w.get("racing").SavedAt.IsZero() })
	// Parking comes after the slots' check, and runs this filter, which writes in a slot once.
	w.sh("racing", `echo "if mkdir '$PWD/once'; then echo late > '$PWD/app/$GITSHELF_BRANCH/late.txt'; fi 2>/dev/null; cat" > slip.sh
		git -C "$GITSHELF_SHELF" config filter.slip.clean "sh '$PWD/slip.sh'"; `+inShelf+`
		mkdir -p .git/info; echo 'draft.md filter=slip' >> .git/info/attributes; echo draft > memory/draft.md`)
	ctx := w.t.Context()
	w.refused(second(w.Delete(ctx, "racing", workspace.StopOptions{})), gitshelf.ErrConflict, "1 uncommitted file", "It still runs")
	equal(w, "its command's exit status", *w.get("racing").ExitStatus, 143)
	equal(w, "the late file", w.sh("racing", inApp+"cat late.txt"), "late")
	w.sh("racing", inApp+"rm late.txt")
	w.ok(w.Delete(ctx, "racing", workspace.StopOptions{}))
}

func eventsOutlastAnOutage(w *world) {
	ctx := w.t.Context()
	w.ownServer()
	w.create("shelf", "cut-off")
	w.sh("cut-off", shelfWork)
	token := w.token("cut-off")
	w.server.Stop()
	w.refused(second(w.Delete(ctx, "cut-off", workspace.StopOptions{})), gitshelf.ErrConflict, "cannot be parked", "--force")
	equal(w, "the shelf", w.sh("cut-off", shelfState), wantShelfState)
	w.contains(strings.Join(w.ok(w.Delete(ctx, "cut-off", workspace.StopOptions{Force: true})).Warnings, "\n"), "yet to revoke")

	w.reconfigure(w.server.Restart)
	equal(w, "the journal", w.journal("cut-off"), "ready deleted")
	equal(w, "the token works", w.accepts(token), false)
}

func lostSandboxKeepsItsWork(w *world) {
	ctx := w.t.Context()
	w.create("fix", "gone")
	w.sh("gone", inApp+commit("a.txt")+shelfWork)
	w.vanish("gone")
	// Only the journal is read, so it is the keeper that notices.
	testbed.Eventually(w.t, "the loss is reported", func() bool { return w.journal("gone") == "ready lost" })
	equal(w, "the state", w.get("gone").State, gitshelf.SandboxLost)
	equal(w, "live tokens", len(w.liveTokens()), 0)

	w.refused(second(w.Delete(ctx, "gone", workspace.StopOptions{})), gitshelf.ErrConflict, "1 unpublished commit", "resume gone\n  gitshelf workspace push gone")
	equal(w, "the state after the refusal", w.get("gone").State, gitshelf.SandboxLost)
	equal(w, "live tokens after the refusal", len(w.liveTokens()), 0)

	w.ok(w.Resume(ctx, "gone", workspace.ResumeOptions{}))
	equal(w, "the shelf", w.sh("gone", shelfState), wantShelfState)
	w.push("gone")
	w.vanish("gone")
	w.await("gone", func(s gitshelf.Sandbox) bool { return s.State == gitshelf.SandboxLost })
	w.contains(w.ok(w.Delete(ctx, "gone", workspace.StopOptions{})).Parked, "refs/parked/")
	equal(w, "the journal", w.journal("gone"), "ready lost ready lost deleted")
}

func interruptedCreateLeavesNothing(w *world) {
	release := w.app.Hold()
	defer release()
	ctx, cancel := context.WithCancel(w.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- second(w.Create(ctx, request("fix", "cut"), nil)) }()
	testbed.Eventually(w.t, "the clone begins", func() bool { return w.app.Waiting() > 0 })
	equal(w, "the state", w.get("cut").State, gitshelf.SandboxStarting)
	cancel()
	equal(w, "the error is the context's", errors.Is(<-ended, context.Canceled), true)
	release()

	equal(w, "the state", w.get("cut").State, gitshelf.SandboxFailed)
	status, err := w.Status(w.t.Context())
	w.check(err)
	for _, repository := range status.Repositories {
		equal(w, "users of the cache", len(repository.Sandboxes), 0)
	}
	w.create("fix", "cut")
	equal(w, "the journal", w.journal("cut"), "failed ready")
}

func fileThatSeemsChangedIsNoWork(w *world) {
	ctx := w.t.Context()
	w.app.Commit("main", forgetest.Files{".gitattributes": "*.txt text eol=lf\n", "dos file.txt": "one\r\ntwo\r\n"})
	// A shelf would refuse such a file.
	w.reconfigure(func() { w.config.Project = w.server.Create(w.project+"-plain", gitshelf.KindPlain).Name })
	w.create("fix", "writer")
	w.sh("writer", inShelf+`printf '# Dos\r\n' >dos.md; git add -A; git commit -qm 'Add a note'
		echo '*.md text eol=lf' >.gitattributes; git add .gitattributes; git commit -qm 'Ask for LF'; git push -q origin HEAD`)
	w.create("fix", "idle")
	// git compares the contents only once a file's time differs from the index's.
	const touch = `touch -t 200101010000 `
	w.contains(w.sh("idle", inApp+touch+"dos*; git status --short; "+inShelf+touch+"dos.md; git status --short"), `M "dos file.txt"`, "M dos.md")
	equal(w, "what was parked", w.ok(w.Suspend(ctx, "idle", workspace.StopOptions{})).Parked, "")

	w.sh("writer", inApp+`printf 'three\r\n' >>'dos file.txt'`)
	w.refused(second(w.Delete(ctx, "writer", workspace.StopOptions{})), gitshelf.ErrConflict, "1 uncommitted file")
}
