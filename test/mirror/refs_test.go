package mirror

import (
	"fmt"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestMirror_followsHeadsAndTags(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f, git := w.newForge(), w.clone.Git
	theirs := f.commit("theirs", "theirs.txt", "only here")
	git("tag", "-a", "-m", "One", "v1")
	git("tag", "tree", "HEAD^{tree}")
	git("push", "--quiet", "origin", "v1", "tree", "HEAD:refs/heads/topic", "HEAD:refs/pull/1/head", "HEAD:refs/notes/commits")
	w.mirrorTo(f)
	expect.Equal(w.t, "refs that are no head or tag", f.ref("refs/pull")+f.ref("refs/notes"), "")
	expect.Equal(w.t, "the tag", f.ref("refs/tags/v1"), w.ref("refs/tags/v1"))

	tip := w.push("second")
	git("tag", "--force", "v1")
	git("push", "--quiet", "--force", "origin", "v1", ":topic", ":tree")
	git("push", "--quiet", "origin", "HEAD:refs/heads/topic/part")
	status := w.synced()
	expect.Equal(w.t, "the last mirrored commit", status.Commit, tip)
	git("commit", "--quiet", "--amend", "--message", "Rewritten")
	git("push", "--quiet", "--force", "origin", "HEAD:main")
	w.recovered()

	expect.Equal(w.t, "a branch that only the remote has", f.ref("refs/heads/theirs"), theirs)
	f.Git("branch", "-D", "theirs")
	f.matches()
}

func TestMirror_divergedRefStopsAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	w.mirrorTo(f)
	theirs := f.commit("main", "theirs.txt", "work")
	w.push("ours")
	status := w.failing("diverged")
	expect.Equal(w.t, "state", status.State, gitshelf.MirrorDiverged)

	w.clone.Git("push", "--quiet", "origin", "HEAD:refs/heads/topic")
	status = w.sync()
	expect.Equal(w.t, "the other branch", f.ref("refs/heads/topic"), w.ref(main))
	expect.Equal(w.t, "their commit", f.ref(main), theirs)
	if status.LagSeconds <= 0 || len(status.Stopped) != 1 || status.Stopped[0].Remote != theirs {
		t.Errorf("the status is %+v", status)
	}
	w.follow(w.item(gitshelf.AttentionMirrorDiverged, main, theirs[:12]).Fix, 0, "")
	w.recovered()
	f.matches()
	expect.Equal(w.t, "their file", f.Git("show", "main:theirs.txt"), "work")
}

func TestMirror_shelfTakesTheRemotesCommits(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		related bool
		way     int
	}{"a README by import": {false, 0}, "a README by hand": {false, 1}, "an edit by import": {true, 0}, "an edit by hand": {true, 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, gitshelf.KindShelf)
			f := w.newForge()
			if test.related {
				w.mirrorTo(f)
			}
			theirs := f.commit("main", "README.md", "# app")
			w.push("ours")
			w.put("backup", withToken(f.url, f.token))
			w.failing("diverged")
			expect.Equal(w.t, "their commit", f.ref(main), theirs)

			// As a person, whom a shelf holds to their own name.
			ctx := t.Context()
			admin := expect.Must(w.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "Admin", Email: "author@example.com"}))
			expect.Must(w.API.SetAdmin(ctx, admin.ID, true))
			w.clone.SetToken(expect.Must(w.API.CreatePersonalToken(ctx, admin.ID, client.SecretRequest{})).Token)
			w.follow(w.item(gitshelf.AttentionMirrorDiverged).Fix, test.way, "")
			w.recovered()
			f.matches()
			f.Git("merge-base", "--is-ancestor", theirs, "main")
			expect.Equal(w.t, "both sides", f.Git("show", "main:README.md")+f.Git("show", "main:memory/ours.md"), "# app# ours")
		})
	}
}

func TestMirror_keepsMovedTagsAndBranchesThatGrew(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f, first := w.newForge(), w.ref(main)
	w.clone.Git("push", "--quiet", "origin", "HEAD:refs/heads/topic")
	w.mirrorTo(f)
	f.Git("tag", "v1", first)
	grown := f.commit("topic", "theirs.txt", "work")
	w.push("second")
	w.clone.Git("push", "--quiet", "origin", "HEAD:refs/tags/v1", ":topic")
	expect.Equal(w.t, "stopped refs", len(w.sync().Stopped), 2)
	expect.Equal(w.t, "a tag that could fast-forward", f.ref("refs/tags/v1"), first)
	expect.Equal(w.t, "a deleted branch with their commit", f.ref("refs/heads/topic"), grown)

	for _, item := range w.openItems() {
		w.follow(item.Fix, 0, "")
	}
	w.recovered()
	f.matches()
	expect.Equal(w.t, "the branch in the project", w.ref("refs/heads/topic"), grown)
}

func TestMirror_commitDuringThePushSurvives(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	w.mirrorTo(f)
	arrived, proceed := f.holdNextPush(false)
	w.push("ours")
	<-arrived
	theirs := f.commit("main", "theirs.txt", "work")
	proceed()
	w.failing("diverged")
	expect.Equal(w.t, "their commit", f.ref(main), theirs)
	expect.Equal(w.t, "items ever opened", len(w.Events(app, gitshelf.EventAttentionOpened)), 1)
}

func TestMirror_protectedBranchStopsAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	w.mirrorTo(f)
	// This refuses the whole push, as Gitea does.
	f.hook("pre-receive", `! grep -q refs/heads/main || { echo "GH006: Protected branch update failed"; exit 1; }`)
	tip := w.clone.Save("a.txt", "a")
	w.clone.Git("push", "--quiet", "origin", "HEAD:main", "HEAD:refs/heads/a", "HEAD:refs/heads/z", "HEAD:refs/tags/v1")
	expect.Equal(w.t, "stopped refs", len(w.failing("protected").Stopped), 1)
	expect.Equal(w.t, "the others", f.ref("refs/heads/a")+f.ref("refs/heads/z")+f.ref("refs/tags/v1"), tip+tip+tip)
	fix := w.item(gitshelf.AttentionMirrorFailed, main, "protected", "GH006").Fix
	f.hook("pre-receive", "")
	w.follow(fix, 0, "")
	w.recovered()
}

func TestMirror_largeHistoryGoesInSteps(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain, "--max-push-size", "100KiB")
	for i := range 7 {
		w.clone.Save(fmt.Sprint(i), noise(40<<10))
		w.clone.Git("push", "--quiet", "origin", "HEAD:main", fmt.Sprint("HEAD:refs/tags/v", i))
	}
	f := w.newForge()
	f.Git("config", "receive.maxInputSize", "110k")
	f.Git("config", "receive.denyNonFastForwards", "true")
	w.mirrorTo(f)
	f.matches()
}

func TestMirror_manyStoppedRefsRaiseFewItems(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	theirs := f.commit("theirs", "a.txt", "a")
	tags := `for i in $(seq 30); do echo "create refs/tags/v$i %s"; done | git update-ref --stdin`
	f.Shell(fmt.Sprintf(tags, theirs))
	w.clone.Shell(fmt.Sprintf(tags, "HEAD"), "git push --quiet --tags")
	w.put("backup", withToken(f.url, f.token))
	expect.Equal(w.t, "stopped refs", len(w.failing("diverged").Stopped), 30)
	expect.Equal(w.t, "items", len(w.openItems()), 21)
	w.clone.Shell("gitshelf mirror sync " + app + " --force")
	w.recovered()
}

func TestMirror_dismissedItemStaysAwayUntilItChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	w.clone.Git("push", "--quiet", "origin", "HEAD:refs/heads/topic")
	w.mirrorTo(f)
	f.commit("main", "a.txt", "a")
	w.sync()
	expect.Must(w.API.ResolveAttention(t.Context(), app, w.item(gitshelf.AttentionMirrorDiverged).ID, gitshelf.Resolution{Dismiss: true}))
	w.Restart()
	f.commit("topic", "a.txt", "a")
	w.sync()
	w.item(gitshelf.AttentionMirrorDiverged, "refs/heads/topic")
	f.commit("main", "b.txt", "b")
	w.sync()
	expect.Equal(w.t, "items after another commit on main", len(w.openItems()), 2)
}
