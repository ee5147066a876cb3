package sandboxtest

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/secrettest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

const (
	// slotWork leaves every kind of work in the slot "app": in its branch, on another, and in a worktree that stopped in a conflict.
	slotWork = inApp + `
		echo one > a.txt; git add a.txt; git commit -qm 'Add a'; git tag -am Mark mark
		git worktree add -q -b side ../../side; (cd ../../side; echo side > a.txt; git commit -qam 'Take a side')
		echo two > a.txt; git commit -qam 'Change a'
		(cd ../../side; ! git merge -q "$GITSHELF_BRANCH") >/dev/null
		echo hidden > stashed.txt; git stash -qu -m 'For later'
		echo staged > b.txt; git add b.txt; echo edited >> b.txt; git rm -q README.md
		echo soon > announced.txt; git add -N announced.txt
		mkdir -p 'new folder'; echo draft > 'new folder/é.txt'; printf '#!/bin/sh\n' > run; chmod +x run; ln -s a.txt link
		cd "$GITSHELF_WORK"; `
	// slotState prints all of that.
	slotState = `for dir in "app/$GITSHELF_BRANCH" app/side; do (cd "$dir"
		git status --porcelain=v2 --branch --untracked-files=all; git diff; git diff --cached; git ls-files --stage
		git rev-parse -q --verify MERGE_HEAD || true; git ls-files -oz --exclude-standard | xargs -0r cat); done
		cd "app/$GITSHELF_BRANCH"; git for-each-ref refs/heads refs/tags; git stash list --format='%H %gs'; test -x run; test -L link; git fsck --no-dangling --no-progress`

	conversation = `mkdir -p ~/.agent/talks; seq 50000 > ~/.agent/talks/first; chmod 600 ~/.agent/talks/first
		touch -t 200102030405 ~/.agent/talks/first; ln -s talks/first ~/.agent/latest; echo other > ~/other; `
	conversationState = `cksum < ~/.agent/latest; cd ~/.agent/talks; ls -l first | cut -c1-10; date -r first +%s`
)

func (w *world) saveOften(definition string) {
	w.redefine(definition, func(d *workspace.Definition) { d.SaveEvery, d.Persist = time.Second, []string{"~/.agent"} })
}

// awaitSave returns once all that the sandbox has done so far is saved.
func (w *world) awaitSave(name string) {
	w.t.Helper()
	done := time.Now()
	testbed.Eventually(w.t, "the work is saved", func() bool { return w.get(name).SavedAt.After(done) })
}

func (w *world) saves() workspace.Saves {
	return workspace.Saves{Project: w.config.Project, Server: w.options.Server, StateDir: w.options.StateDir}
}

// items returns the messages of the open attention items of a kind.
func (w *world) items(kind gitshelf.AttentionKind) (messages []string) {
	w.t.Helper()
	all, err := w.server.API.ListAttention(w.t.Context(), w.project, client.AttentionFilter{State: gitshelf.AttentionOpen})
	w.check(err)
	for _, item := range all {
		if item.Kind == kind {
			messages = append(messages, item.Message)
		}
	}
	return messages
}

// recoverApp takes a sandbox's work in a person's clone of the app.
func (w *world) recoverApp(name string) (*testbed.Repo, gitshelf.Recovered) {
	w.t.Helper()
	clone := testbed.NewRepo(w.t)
	clone.Git("clone", "--quiet", "--no-local", w.app.Dir, ".")
	clone.Git("remote", "add", "forge", w.app.URL)
	clone.Git("config", "remote.forge.skipFetchAll", "true")
	save, err := w.saves().Find(w.t.Context(), name)
	w.check(err)
	recovered, err := w.saves().Recover(w.t.Context(), save, workspace.RecoverOptions{Dir: clone.Dir})
	w.check(err)
	return clone, recovered
}

func allWorkComesBack(w *world) {
	ctx := w.t.Context()
	w.saveOften("fix")
	w.create("fix", "busy")
	// A shelf takes neither the key nor the large file, so none of its work can be parked.
	w.sh("busy", slotWork+conversation+shelfWork+"; echo 'key: "+secrettest.GitHubToken(1)+"' > memory/key.md; head -c 11000000 /dev/zero > memory/large.bin")
	const untouched = `cat app/default/.git/worktrees/*/index "$GITSHELF_SHELF/.git/index" | cksum
		find app/default/.git/objects app/default/.git/refs "$GITSHELF_SHELF/.git/objects" "$GITSHELF_SHELF/.git/refs" | sort | cksum`
	slot, talk, before, events := w.sh("busy", slotState), w.sh("busy", conversationState), w.sh("busy", untouched), len(w.server.Events(w.project, ""))
	w.sh("busy", "echo more >> \"$GITSHELF_SHELF/memory/large.bin\"; "+inApp+"touch b.txt")
	w.awaitSave("busy")
	equal(w, "the agent's indexes, objects and refs", w.sh("busy", untouched), before)
	equal(w, "the number of events", len(w.server.Events(w.project, "")), events)

	suspended := w.ok(w.Suspend(ctx, "busy", workspace.StopOptions{}))
	equal(w, "what is parked", suspended.Parked, "")
	equal(w, "what is unsaved", suspended.Unsaved, "")
	equal(w, "the event's save", w.server.Events(w.project, gitshelf.EventSandboxSuspended)[0].Sandbox.Saved, suspended.Saved)
	w.app.Commit("main", forgetest.Files{"later.txt": "later"})

	w.ok(w.Resume(ctx, "busy", workspace.ResumeOptions{}))
	equal(w, "the slot", strings.Replace(w.sh("busy", slotState), " -1\n", " -0\n", 1), slot)
	equal(w, "the conversation", w.sh("busy", "test ! -e ~/other; "+conversationState), talk)
	equal(w, "the shelf", w.sh("busy", shelfState+"; wc -c < memory/large.bin | tr -d ' '; grep -c ghp_ memory/key.md"), wantShelfState+"\n11000005\n1")
	w.contains(w.sh("busy", "cat ~/.codex/AGENTS.md"), "You work on the demand busy", suspended.Project, suspended.Slots[0].Path)
	w.awaitSave("busy")
	saves, err := w.saves().List(ctx)
	w.check(err)
	equal(w, "the number of saves", len(saves), 1)

	deleted := w.ok(w.Delete(ctx, "busy", workspace.StopOptions{Force: true}))
	equal(w, "the deleted sandbox's save", deleted.Saved, saves[0].ID)
	equal(w, "items about lost work", len(w.items(gitshelf.AttentionWorkLost)), 0)
	clone, recovered := w.recoverApp("busy")
	equal(w, "the branch's history", clone.Git("log", "--format=%s", "-3", "recovered/busy"), "Add the files that a sandbox had not committed\nChange a\nAdd a")
	equal(w, "an uncommitted file", clone.Git("show", "recovered/busy:b.txt"), "staged\nedited")
	equal(w, "the branches, with the other worktree's and the stash", len(recovered.Branches), 3)
	clone.Git("checkout", "--quiet", "recovered/busy~1")
	clone.Git("stash", "apply", recovered.Branches[2].Name)
	equal(w, "the stashed file", clone.Read("stashed.txt"), "hidden\n")

	w.check(second(w.server.API.CloseDemand(ctx, w.project, "busy")))
	w.contains(strings.Join(w.items(gitshelf.AttentionWorkUnclaimed), "\n"), "sandbox busy saved")
	w.check(w.saves().Forget(ctx, saves[0]))
	equal(w, "items about a save that was given up", len(w.items(gitshelf.AttentionWorkUnclaimed)), 0)
}

func whatCannotBeSavedIsNamed(w *world) {
	ctx := w.t.Context()
	w.create("fix", "odd")
	w.sh("odd", inApp+commit("a.txt")+"git init -q vendored; echo x > vendored/x; dd if=/dev/null of=huge.bin bs=1048576 seek=300; echo x > git~1; echo kept > kept.txt")
	w.refused(second(w.Suspend(ctx, "odd", workspace.StopOptions{})), gitshelf.ErrConflict, `"huge.bin"`, `"vendored"`, "git~1", "suspend odd --force")
	w.contains(strings.Join(w.get("odd").Warnings, "\n"), `"huge.bin"`)

	forced := w.ok(w.Suspend(ctx, "odd", workspace.StopOptions{Force: true}))
	event := w.server.Events(w.project, gitshelf.EventSandboxSuspended)[0].Sandbox
	for _, told := range []string{forced.Unsaved, w.get("odd").Unsaved, event.Unsaved, strings.Join(w.items(gitshelf.AttentionWorkLost), "\n")} {
		w.contains(told, `"huge.bin"`, `"vendored"`, event.SavedAt.Format("2006-01-02T15:"))
	}
	w.ok(w.Resume(ctx, "odd", workspace.ResumeOptions{}))
	equal(w, "the rest", w.sh("odd", inApp+"git log -1 --format=%s; git status --short"), "Add a.txt\n?? kept.txt")
}

func publishedWorkIsNotSaved(w *world) {
	ctx := w.t.Context()
	w.app.Commit("release", forgetest.Files{"large.txt": secrettest.Random(1, secrettest.Base62, 300_000)})
	w.app.Commit("feature", forgetest.Files{"feature.txt": "soon merged"})
	w.redefine("fix", func(d *workspace.Definition) { d.Repos[0] = d.Repos[0].At("release") })
	w.create("fix", "lean")
	w.sh("lean", inApp+commit("a.txt"))
	w.push("lean")
	w.sh("lean", inApp+"git fetch -q; git branch look origin/feature; "+commit("b.txt"))
	w.ok(w.Suspend(ctx, "lean", workspace.StopOptions{}))
	usage, err := w.server.API.Usage(ctx, w.project)
	w.check(err)
	equal(w, "the save is small, and counted", usage.Saves > 0 && usage.Saves < 20_000, true)

	// The forge merges the branch and deletes it, and the node's cache is new.
	w.app.Git("branch", "--delete", "--force", "gitshelf/lean", "feature")
	w.wipeCaches()
	w.ok(w.Resume(ctx, "lean", workspace.ResumeOptions{}))
	equal(w, "the commits", w.sh("lean", inApp+"git log -2 --format=%s"), "Add b.txt\nAdd a.txt")
}

func (w *world) wipeCaches() {
	w.reconfigure(func() { w.check(os.RemoveAll(filepath.Join(w.options.StateDir, "cache"))) })
}

func filesOutliveTheirHistory(w *world) {
	ctx := w.t.Context()
	w.app.Commit("base", forgetest.Files{"base.txt": "first"})
	w.redefine("fix", func(d *workspace.Definition) { d.Repos[0] = d.Repos[0].At("base") })
	w.create("fix", "stacked")
	w.sh("stacked", inApp+"mkdir src; "+commit("src/a.txt")+"echo draft > draft.txt")
	w.ok(w.Suspend(ctx, "stacked", workspace.StopOptions{}))
	w.app.ForcePush("base", forgetest.Files{"base.txt": "rewritten"})
	w.wipeCaches()

	resumed, err := w.Resume(ctx, "stacked", workspace.ResumeOptions{})
	w.refused(err, gitshelf.ErrConflict, "is ready, but", "no longer has the commits")
	equal(w, "the state", resumed.State, gitshelf.SandboxReady)
	equal(w, "the files", w.sh("stacked", inApp+"cat src/a.txt draft.txt base.txt"), "# Note\ndraft\nrewritten")
	w.contains(strings.Join(w.items(gitshelf.AttentionWorkLost), "\n"), "no longer has the commits")

	w.sh("stacked", inApp+"git clean -qfd")
	w.ok(w.Delete(ctx, "stacked", workspace.StopOptions{}))
	clone, recovered := w.recoverApp("stacked")
	w.contains(strings.Join(recovered.Missing, "\n"), "the history and deletions of its branch")
	equal(w, "what the branch changes", clone.Git("diff", "--name-only", "HEAD", "recovered/stacked"), "draft.txt\nsrc/a.txt")
}

func stateFolderKeepsWorkOfNoProject(w *world) {
	ctx := w.t.Context()
	w.reconfigure(func() { w.config.Project, w.options.Server = "", nil })
	w.saveOften("fix")
	w.create("fix", "alone")
	w.sh("alone", slotWork+conversation)
	slot, talk := w.sh("alone", slotState), w.sh("alone", conversationState)
	w.awaitSave("alone")
	for range 2 {
		w.ok(w.Suspend(ctx, "alone", workspace.StopOptions{}))
		w.ok(w.Resume(ctx, "alone", workspace.ResumeOptions{}))
	}
	equal(w, "the slot", w.sh("alone", slotState), slot)
	equal(w, "the conversation", w.sh("alone", conversationState), talk)

	w.sh("alone", inApp+"echo last > last.txt")
	w.awaitSave("alone")
	w.vanish("alone")
	clone, _ := w.recoverApp("alone")
	equal(w, "a lost sandbox's file", clone.Git("show", "recovered/alone:last.txt"), "last")
	w.await("alone", func(s gitshelf.Sandbox) bool { return s.State == gitshelf.SandboxLost })
	w.ok(w.Delete(ctx, "alone", workspace.StopOptions{Force: true}))
	clone, _ = w.recoverApp("alone")
	equal(w, "a deleted sandbox's file", clone.Git("show", "recovered/alone:last.txt"), "last")

	saves, err := w.saves().List(ctx)
	w.check(err)
	equal(w, "the number of saves", len(saves), 1)
	w.check(w.saves().Forget(ctx, saves[0]))
	w.refused(second(w.saves().Find(ctx, "alone")), gitshelf.ErrNotFound)
}

func lastSaveOutlastsAnOutage(w *world) {
	ctx := w.t.Context()
	w.ownServer()
	w.saveOften("fix")
	w.create("fix", "cut-off")
	w.sh("cut-off", inApp+commit("early.txt")+shelfWork)
	w.awaitSave("cut-off")
	w.server.Stop()
	w.sh("cut-off", inApp+commit("late.txt"))
	w.refused(second(w.Suspend(ctx, "cut-off", workspace.StopOptions{})), gitshelf.ErrConflict, "after its last save, at 20", "cannot be reached")
	forced := w.ok(w.Suspend(ctx, "cut-off", workspace.StopOptions{Force: true}))
	w.contains(forced.Unsaved, forced.SavedAt.Format(time.RFC3339))

	w.reconfigure(w.server.Restart)
	w.contains(strings.Join(w.items(gitshelf.AttentionWorkLost), "\n"), forced.SavedAt.Format(time.RFC3339))
	w.contains(w.ok(w.Resume(ctx, "cut-off", workspace.ResumeOptions{})).Unsaved, "after its last save")
	equal(w, "the slot", w.sh("cut-off", inApp+"git log -1 --format=%s"), "Add early.txt")
	equal(w, "the shelf", w.sh("cut-off", shelfState), wantShelfState)
}

func fullQuotaKeepsWhatWasSafe(w *world) {
	ctx := w.t.Context()
	w.saveOften("fix")
	w.create("fix", "tight")
	const random = "head -c 400000 /dev/urandom > "
	w.sh("tight", inApp+"mkdir ~/.agent; "+random+"~/.agent/talk; "+random+"early.bin; git add -A; git commit -qm Early; echo x > x; git stash -qu; "+random+"loose.bin")
	w.awaitSave("tight")
	usage, err := w.server.API.Usage(ctx, w.project)
	w.check(err)
	w.check(second(w.server.API.SetQuota(ctx, w.project, gitshelf.Quota(usage.Total()+200_000))))
	w.sh("tight", inApp+commit("a.txt")+random+"late.bin; git add late.bin; git commit -qm Late; "+commit("b.txt")+"echo more >> ~/.agent/talk")
	w.refused(second(w.Suspend(ctx, "tight", workspace.StopOptions{})), gitshelf.ErrConflict, `refs/heads/gitshelf/tight from the one with "late.bin"`, "quota")
	w.ok(w.Suspend(ctx, "tight", workspace.StopOptions{Force: true}))

	w.check(second(w.server.API.SetQuota(ctx, w.project, 1)))
	w.ok(w.Resume(ctx, "tight", workspace.ResumeOptions{}))
	equal(w, "the rest", w.sh("tight", inApp+"git log -2 --format=%s; git stash list | grep -c .; git status --short; wc -c < ~/.agent/talk | tr -d ' '"),
		"Add a.txt\nEarly\n1\n?? b.txt\n?? loose.bin\n400005")
	w.sh("tight", inApp+random+"later.bin")
	w.refused(second(w.Suspend(ctx, "tight", workspace.StopOptions{})), gitshelf.ErrConflict, "quota")
	w.check(second(w.server.API.SetQuota(ctx, w.project, 1<<30)))
	w.ok(w.Suspend(ctx, "tight", workspace.StopOptions{}))
}

func unusualClonesComeBack(w *world) {
	ctx := w.t.Context()
	w.create("fix", "odd")
	roundTrip := func(script, state string) {
		w.t.Helper()
		w.sh("odd", script)
		before := w.sh("odd", state)
		w.ok(w.Suspend(ctx, "odd", workspace.StopOptions{}))
		w.ok(w.Resume(ctx, "odd", workspace.ResumeOptions{}))
		equal(w, "the clone", w.sh("odd", state), before)
	}
	const refs = "cd app/default; git for-each-ref refs/heads refs/tags refs/notes; git worktree list; "
	roundTrip(inApp+"git notes add -m Reviewed; git tag -am Mark mark", refs)
	roundTrip(`git init -q other; (cd other; for n in 1 2; do git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m $n; done); `+
		inApp+`git fetch -q --depth=1 "file://$GITSHELF_WORK/other" HEAD:vendor; `+commit("a.txt")+
		`git branch -m moved; git branch -m "$GITSHELF_BRANCH/part"; cd ../../default; git worktree move "../$GITSHELF_BRANCH" ../moved`,
		refs+"git log vendor; git -C ../moved status --short --branch")
}

func largeFilesAreSavedWithTheirBytes(w *world) {
	testbed.Need(w.t, "git-lfs")
	ctx := w.t.Context()
	w.create("fix", "heavy")
	w.sh("heavy", inApp+`echo '*.bin filter=lfs diff=lfs merge=lfs -text' > .gitattributes
		seq 9000 > old.bin; printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 5\n' 1 > absent.bin
		git add -A; git commit -qm 'Add a large file'; seq 9001 > old.bin; seq 9002 > new.bin`)
	w.ok(w.Suspend(ctx, "heavy", workspace.StopOptions{}))
	w.ok(w.Resume(ctx, "heavy", workspace.ResumeOptions{}))
	equal(w, "the last lines", w.sh("heavy", inApp+"tail -qn1 old.bin new.bin; git checkout -q old.bin; tail -n1 old.bin"), "9001\n9002\n9000")
}

func unreadableSlotKeepsItsLastSave(w *world) {
	ctx := w.t.Context()
	w.saveOften("fix")
	w.create("fix", "broken")
	w.sh("broken", inApp+commit("a.txt"))
	w.awaitSave("broken")
	w.sh("broken", "rm -rf app/default; "+shelfWork)
	w.refused(second(w.Suspend(ctx, "broken", workspace.StopOptions{})), gitshelf.ErrConflict, "slot app: its latest changes")
	w.ok(w.Suspend(ctx, "broken", workspace.StopOptions{Force: true}))
	w.ok(w.Resume(ctx, "broken", workspace.ResumeOptions{}))
	equal(w, "the slot", w.sh("broken", inApp+"git log -1 --format=%s"), "Add a.txt")
	equal(w, "the shelf", w.sh("broken", shelfState), wantShelfState)
}
