package sandboxtest

import (
	"path"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

func slotsAttach(w *world) {
	docs := w.forge.Repo("acme/docs")
	pinned := docs.Commit("v3", forgetest.Files{"guide.md": "three"})
	continued := w.app.Commit("fix/login", forgetest.Files{"begun.txt": "earlier"})
	w.redefine("fix", func(d *workspace.Definition) {
		d.Inputs = map[string]workspace.Input{"repo": {}}
		d.Repos = append(d.Repos, workspace.PerRun("docs", "repo").At("v3"))
	})
	asked := request("fix", "two")
	asked.Branch, asked.Inputs = "fix/login", map[string]string{"repo": w.forge.URL + "/other/docs.git"}
	w.refused(second(w.Create(w.t.Context(), asked, nil)), "", "git.credentials")
	w.refused(second(w.Get(w.t.Context(), "two")), gitshelf.ErrNotFound)

	var progress strings.Builder
	asked.Inputs["repo"] = docs.URL
	made := w.ok(w.Create(w.t.Context(), asked, &progress))
	w.contains(progress.String(), "acme/docs")
	equal(w, "the first slot", made.Slots[0], gitshelf.SandboxSlot{Name: "app", URL: w.app.URL, Path: made.Work + "/app/fix/login"})
	equal(w, "a branch that upstream has", w.sh("two", "git -C "+made.Slots[0].Path+" rev-parse HEAD"), continued)
	equal(w, "a branch cut from a ref", w.sh("two", "git -C "+made.Slots[1].Path+" rev-parse HEAD"), pinned)
	equal(w, "the clone's branch", w.sh("two", "cat app/default/README.md"), "acme/app")
	equal(w, "author and committer", w.sh("two", inApp+commit("a.txt")+"git log -1 --format='%an, %cn'"), testbed.Person.Name+", thread-1")
	if _, status := w.try("two", `touch "$(cat app/default/.git/objects/info/alternates)/mine"`); w.isConfined() && status == 0 {
		w.t.Fatal("the cache is writable")
	}
}

func reviewCommitIsCheckedOut(w *world) {
	asked := request("fix", "review")
	asked.ReviewSHA = strings.Repeat("1", 40)
	w.refused(second(w.Create(w.t.Context(), asked, nil)), "", asked.ReviewSHA[:12])
	equal(w, "live tokens", len(w.liveTokens()), 0)

	asked.ReviewSHA = w.app.Commit("proposal", forgetest.Files{"change.txt": "proposed"})
	made := w.ok(w.Create(w.t.Context(), asked, nil))
	equal(w, "the review", w.sh("review", "git -C "+made.Slots[0].Review+" rev-parse HEAD"), asked.ReviewSHA)
	equal(w, "the journal", w.journal("review"), "failed ready")
}

func fetchSeesUpstreamAndGoesStale(w *world) {
	w.create("fix", "early")
	fresh := w.app.Commit("main", forgetest.Files{"new.txt": "new"})
	equal(w, "origin/main", w.sh("early", inApp+"git fetch -q; git rev-parse origin/main"), fresh)

	w.app.SetDown(true)
	w.contains(w.sh("early", inApp+"git fetch"), "warning", "503")
	// On Kubernetes the news passes through the statuses of the Repo and the Sandbox.
	testbed.Eventually(w.t, "the slot shows the outage", func() bool { return strings.Contains(w.get("early").Slots[0].StaleReason, "503") })
	equal(w, "a sandbox made in the outage is stale", w.create("fix", "late").Slots[0].Stale, true)
	equal(w, "its branch", w.sh("late", inApp+"git rev-parse HEAD"), fresh)

	// The other sandbox's keeper takes over the cache.
	w.ok(w.Delete(w.t.Context(), "early", workspace.StopOptions{}))
	w.app.SetDown(false)
	testbed.Eventually(w.t, "a fetch is good again", func() bool { return w.sh("late", inApp+"git fetch -q") == "" })
	testbed.Eventually(w.t, "the slot is fresh", func() bool { return !w.get("late").Slots[0].Stale })
}

func coldCloneFailsAndCanBeRunAgain(w *world) {
	w.reconfigure(func() { w.variables["CLONE_TOKEN"] = "mistyped" })
	w.refused(second(w.Create(w.t.Context(), request("fix", "cold"), nil)), "", "slot app", "acme/app", "Authentication failed")
	failed := w.get("cold")
	equal(w, "the state", failed.State, gitshelf.SandboxFailed)
	w.contains(failed.Reason, "acme/app")
	equal(w, "live tokens", len(w.liveTokens()), 0)
	w.refused(second(w.Exec(w.t.Context(), "cold", gitshelf.Process{Args: []string{"true"}})), gitshelf.ErrConflict, "create it again")

	w.reconfigure(func() { w.variables["CLONE_TOKEN"] = w.forge.ReadToken })
	w.create("fix", "cold")
	equal(w, "the journal", w.journal("cold"), "failed ready")
}

func borrowerSurvivesAForcePush(w *world) {
	dropped := w.app.Commit("main", forgetest.Files{"doomed.txt": "borrowed"})
	w.create("fix", "borrower")
	replacement := w.app.ForcePush("main", forgetest.Files{"other.txt": "instead"})
	w.app.Git("gc", "--quiet", "--prune=now")
	equal(w, "origin/main", w.sh("borrower", inApp+"git fetch -q; git rev-parse origin/main"), replacement)
	equal(w, "the dropped file", w.sh("borrower", inApp+"git fsck --no-dangling --no-progress; git show "+dropped+":doomed.txt"), "borrowed")
	// What it only borrowed is not its work.
	w.ok(w.Delete(w.t.Context(), "borrower", workspace.StopOptions{}))
}

func sshSlotNeedsItsKey(w *world) {
	testbed.Need(w.t, "ssh")
	w.config.Credentials = []workspace.Credential{{Match: w.forge.SSHHost, Clone: workspace.Auth{SSHKey: "deploy"}}}
	w.redefine("fix", func(d *workspace.Definition) { d.Repos = []workspace.Slot{workspace.Bound("app", w.app.SSHURL)} })
	w.refused(second(w.Create(w.t.Context(), request("fix", "keyed"), nil)), gitshelf.ErrNotFound, "deploy", "gitshelf up")

	public, err := w.MakeSSHKey("deploy")
	w.check(err)
	w.forge.Authorize([]byte(public), true)
	w.writeSecret("deploy", "known_hosts", w.forge.KnownHosts)
	w.create("fix", "keyed")
	made := w.sh("keyed", inApp+commit("a.txt")+"git rev-parse HEAD")
	equal(w, "upstream's branch", w.app.Ref(w.push("keyed").Branch), made)
}

func largeFilesTravelBothWays(w *world) {
	testbed.Need(w.t, "git-lfs")
	w.app.CommitLFS("main", "old.bin", "old bytes")
	w.create("fix", "large")
	equal(w, "the worktree's file", w.sh("large", inApp+"cat old.bin"), "old bytes")
	w.sh("large", inApp+"printf 'new bytes' > new.bin; git add new.bin; git commit -qm 'Add a large file'")
	w.push("large")
	equal(w, "upstream has the bytes", w.app.HasLFS("new bytes"), true)
}

func cachesAreProbedAndEvicted(w *world) {
	ctx := w.t.Context()
	docs := w.forge.Repo("acme/docs")
	w.reconfigure(func() {
		w.config.Cache.TTL = time.Nanosecond
		w.config.Workspaces["wrong"] = workspace.Definition{Image: w.Image, Repos: []workspace.Slot{workspace.Bound("gone", w.forge.URL+"/acme/gone.git")}}
		w.config.Workspaces["any"] = workspace.Definition{
			Image: w.Image, Inputs: map[string]workspace.Input{"repo": {}}, Repos: []workspace.Slot{workspace.PerRun("app", "repo")},
		}
	})
	known := func() map[string]gitshelf.CachedRepository {
		status, err := w.Status(ctx)
		w.check(err)
		byName := map[string]gitshelf.CachedRepository{}
		for _, repository := range status.Repositories {
			byName[path.Base(repository.Identity)] = repository
		}
		return byName
	}
	evicted := func(dryRun bool) (identities string) {
		gone, err := w.GC(ctx, workspace.GCOptions{DryRun: dryRun})
		w.check(err)
		for _, repository := range gone {
			identities += path.Base(repository.Identity)
		}
		return identities
	}
	w.check(second(w.Up(ctx)))
	if app, gone := known()["app"], known()["gone"]; !app.Bound || app.Present || app.Error != "" || gone.Error == "" {
		w.t.Fatalf("after up: %+v", known())
	}

	asked := request("any", "user")
	asked.Inputs = map[string]string{"repo": docs.URL}
	w.ok(w.Create(ctx, asked, nil))
	equal(w, "its users", strings.Join(known()["docs"].Sandboxes, " "), "user")
	equal(w, "evicted while in use", evicted(false), "")
	w.ok(w.Suspend(ctx, "user", workspace.StopOptions{}))
	equal(w, "a dry run", evicted(true), "docs")
	equal(w, "present after it", known()["docs"].Present, true)
	equal(w, "evicted", evicted(false), "docs")
	equal(w, "repositories left", len(known()), 2)
	w.ok(w.Resume(ctx, "user", workspace.ResumeOptions{}))
	equal(w, "the file", w.sh("user", inApp+"cat README.md"), "acme/docs")
}
