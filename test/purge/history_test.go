package purge

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

const shape = "--format=%an %ae %ad %cn %cd %s"

func TestShelf_staysAShelf(t *testing.T) {
	w := newWorld(t, gitshelf.KindShelf)
	early := w.admin.Save("index/early.md", "# Early\n")
	push(w.admin)
	leaker, rival := w.agent("leaker"), w.agent("rival")
	leaker.Write("memory/lesson.md", "# Lesson\n")
	leaker.Save(leaked, w.secret("one"))
	push(leaker)
	rival.Git("pull", "--quiet")
	leaker.Write("index/early.md", "# Early, by the leaker\n")
	leaker.Save(leaked, w.secret("two"))
	push(leaker)
	rival.Save("index/early.md", "# Early, by the rival\n")
	rival.Refused("conflict", "push", "origin", "HEAD:main")
	// These commits lack the file, and their manifests quote it.
	leaker.Git("rm", "--quiet", leaked)
	leaker.Commit("Take it out")
	leaker.Save("MANIFEST.md", leaker.Read("MANIFEST.md")+"By hand\n")
	push(leaker)
	before := w.whole()

	report := w.purge(paths(leaked))
	w.gone()
	expect.Equal(w.t, "versions", report.Versions, 2)
	after := w.whole()
	expect.Equal(w.t, "the graph", after.Git("log", "--graph", shape, "main"), before.Git("log", "--graph", shape, "main"))
	expect.Equal(w.t, "the tip's files", after.Git("rev-parse", "main^{tree}"), before.Git("rev-parse", "main^{tree}"))
	after.Git("merge-base", "--is-ancestor", early, "main")
	expect.Equal(w.t, "pushed commits that edit a manifest", after.Git("rev-list", "--count", "--no-merges", "--min-parents=1", "--full-history", "main", "--", "MANIFEST.md"), "1")
	expect.Contains(w.t, after.Git("show", "main~2:MANIFEST.md"), "memory/lesson.md")

	pushes := w.Events(app, gitshelf.EventPush)
	landings := strings.Fields(after.Git("rev-list", "--reverse", "--first-parent", "main"))
	for i, event := range pushes {
		expect.Equal(w.t, "an event's commits", event.Before+event.After+event.Pushed+event.Commits[len(event.Commits)-1].ID,
			landings[i]+landings[i+1]+strings.Repeat(after.Git("rev-parse", event.After+"^2"), 2))
	}
	event := w.Events(app, gitshelf.EventProjectPurged)[0]
	expect.Equal(w.t, "the event", fmt.Sprint(event.Seq, event.Purge.Paths, event.Purge.Commits), fmt.Sprint(report.Seq, []string{leaked}, report.Commits))

	// The demand's last landed commit is known by its new id.
	again := w.agent("leaker")
	again.Refused("git revert", "push", "origin", pushes[1].Pushed+":refs/heads/main")
	item := expect.Must(w.API.ListAttention(t.Context(), app, client.AttentionFilter{}))[0]
	expect.Equal(w.t, "conflicts", len(expect.Must(w.API.Attention(t.Context(), app, item.ID, "")).Conflicts), 1)
	expect.Must(w.API.ResolveAttention(t.Context(), app, item.ID, gitshelf.Resolution{Keep: gitshelf.SideKept}))
	expect.Contains(w.t, w.read("index/early.md"), "rival")
	revert := expect.Must(w.API.RevertDemand(t.Context(), app, "leaker", gitshelf.RevertRequest{}))
	expect.Equal(w.t, "the revert", fmt.Sprint(revert.Paths, revert.Skipped), "[{memory/lesson.md deleted}] [index/early.md]")
	w.gone()
}

func TestShelf_keepsAnOpenProposal(t *testing.T) {
	w := newWorld(t, gitshelf.KindShelf)
	leaker := w.agent("leaker")
	leaker.Write("rules/new.md", "# New\n")
	leaker.Save(leaked, w.secret("one"))
	push(leaker)
	w.purge(paths(leaked))
	w.gone()
	item := expect.Must(w.API.ListAttention(t.Context(), app, client.AttentionFilter{}))[0]
	expect.Value(w.API.ApproveProposal(t.Context(), app, item.ID, gitshelf.Approval{}))(t)
	expect.Equal(t, "the rule", w.read("rules/new.md"), "# New\n")
	w.gone()
}

func TestShelf_manifestsAreThoseOfAShelfThatNeverHadIt(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, gitshelf.KindShelf)
	w.Create("acme/clean", gitshelf.KindShelf)
	var innocent, leaks []gitshelf.FileEdit
	// Together they are too many for the root manifest, and apart they are not.
	for i := range 60 {
		innocent = append(innocent, gitshelf.FileEdit{Path: fmt.Sprintf("memory/%d.md", i), Content: fmt.Appendf(nil, "# %d\n\n%s", i, strings.Repeat("word ", 30))})
		leaks = append(leaks, gitshelf.FileEdit{Path: fmt.Sprintf("memory/keys/%d.md", i), Content: []byte(w.secret(fmt.Sprint(i)) + strings.Repeat("word ", 30))})
	}
	expect.Must(w.API.Commit(t.Context(), "acme/clean", gitshelf.CommitRequest{Message: "Write", Files: innocent}))
	for _, files := range [][]gitshelf.FileEdit{leaks, innocent} {
		expect.Must(w.API.Commit(t.Context(), app, gitshelf.CommitRequest{Message: "Write", Files: files}))
	}
	expect.Contains(w.t, w.read("memory/MANIFEST.md"), "keys")

	expect.Equal(w.t, "versions", w.purge(paths("memory/keys/")).Versions, 60)
	w.gone()
	expect.Equal(w.t, "the tree", w.whole().Git("rev-parse", "main^{tree}"), w.Clone("acme/clean", testbed.AdminToken).Git("rev-parse", "main^{tree}"))
}

func TestPlain_everyKindOfRef(t *testing.T) {
	w := newWorld(t, gitshelf.KindPlain)
	r := w.admin
	r.Git("tag", "--annotate", "--message", "Before", "before")
	r.Git("branch", "untouched")
	r.Save("config", w.secret("one"))
	blob := r.Git("rev-parse", "HEAD:config")
	r.Save("config", "clean\n")
	r.Git("tag", "--annotate", "--message", "The release", "v1")
	r.Git("-c", "advice.nestedTag=false", "tag", "--annotate", "--message", "Nested", "nested", "v1")
	r.Git("tag", "of-blob", blob)
	r.Git("tag", "of-tree", "HEAD~^{tree}")
	r.Git("notes", "add", "--message", "Reviewed")
	r.Git("notes", "--ref", "leaky", "add", "--reuse-message", blob)
	r.Git("switch", "--quiet", "--create", "deleted")
	r.Save("elsewhere/copy", w.secret("one"))
	r.Git("push", "--quiet", "--mirror")
	r.Git("push", "--quiet", "origin", ":deleted")

	report := w.purge(blobs(blob))
	w.gone()
	expect.Contains(w.t, fmt.Sprint(report.Paths), "config", "elsewhere/copy")
	after := w.whole()
	expect.Equal(w.t, "untouched refs", after.Git("rev-parse", "before", "untouched"), r.Git("rev-parse", "before", "untouched"))
	expect.Equal(w.t, "the later version", after.Git("show", "main:config"), "clean")
	expect.Equal(w.t, "the tags", after.Git("tag", "-n", "--points-at", "main", "v1"), "v1              The release")
	expect.Equal(w.t, "the nested tag", after.Git("rev-parse", "nested^{commit}"), after.Git("rev-parse", "main"))
	expect.Equal(w.t, "the tagged tree", after.Git("ls-tree", "--name-only", "of-tree"), "README.md")
	expect.Equal(w.t, "the blob's tag", after.Git("tag", "--list", "of-blob"), "")
	expect.Equal(w.t, "the note", after.Git("notes", "show", "main"), "Reviewed")
	// Events name the deleted branch's commit, so it is still there.
	for _, event := range w.Events(app, gitshelf.EventPush) {
		if event.Ref == "refs/heads/deleted" && len(event.Commits) > 0 {
			after.Git("fetch", "--quiet", "origin", event.After)
		}
	}

	expect.Contains(w.t, w.recover(r, "--force", "origin", "refs/notes/leaky"), "set-aside")
	w.recover(r, "--force", "origin", "v1")
	expect.Equal(w.t, "the recovered tag", r.Git("rev-parse", "v1^{commit}"), after.Git("rev-parse", "main"))
	r.Git("tag", "--annotate", "--message", "Not pushed yet", "v2", "main")
	w.recover(r, "origin", "v2")
	expect.Equal(w.t, "the new tag", w.whole().Git("tag", "-n", "--points-at", "main", "v2"), "v2              Not pushed yet")
	r.Refused("what an admin purged", "push", "origin", "of-blob")
	w.gone()
}

func TestSignatures_goOnlyWhereTheyWouldFail(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, gitshelf.KindPlain)
	r, key := w.admin, filepath.Join(w.admin.Home, "key")
	r.Shell(testbed.Need(t, "ssh-keygen") + " -q -t ed25519 -N '' -f " + key)
	for name, value := range map[string]string{"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true"} {
		r.Git("config", name, value)
	}
	r.Save("signed", "signed\n")
	r.Save(leaked, w.secret("one"))
	r.Git("tag", "--sign", "--message", "Signed", "v1")
	r.Git("push", "--quiet", "origin", "main", "v1")

	w.purge(paths(leaked))
	after := w.whole()
	for object, signed := range map[string]bool{"main~": true, "main": false, "v1": false} {
		expect.Equal(w.t, object+" is signed", strings.Contains(after.Git("cat-file", "-p", object), "SSH SIGNATURE"), signed)
	}
}

func park(w *world, r *testbed.Repo) string {
	r.Write("../spec.json", string(expect.Must(json.Marshal(sandbox.Spec{Name: "box", Shelf: &sandbox.Shelf{Dir: r.Dir, Demand: "work"}}))))
	command := r.Command("gitshelf-sandbox", sandbox.ParkCommand)
	command.Env = append(command.Env, sandbox.SpecVariable+"="+filepath.Join(r.Home, "spec.json"))
	output, err := command.CombinedOutput()
	expect.NoError(w.t, err)
	return string(output)
}

func TestParkedWork_comesBackOnTheNewHistory(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, gitshelf.KindShelf)
	w.leak()
	box := w.agent("work")
	box.Save("memory/committed.md", "# Committed\n")
	box.Git("tag", "--annotate", "--message", "Mine", "mine")
	box.Write("memory/committed.md", "# Stashed\n")
	box.Git("stash", "--quiet")
	box.Write("memory/staged.md", "# Staged\n")
	box.Git("add", "memory/staged.md")
	expect.Contains(w.t, park(w, box), "refs/parked/work/box")

	w.purge(paths(leaked))
	box.Write("memory/more.md", "# More\n")
	expect.Contains(w.t, park(w, box), "what an admin purged", "git push origin HEAD")
	w.gone()
	next := w.agent("work")
	next.Shell("gitshelf-sandbox unpark work/box")
	expect.Equal(w.t, "the index", next.Git("status", "--short"), "A  memory/staged.md")
	expect.Equal(w.t, "the tag", next.Git("rev-parse", "mine^{commit}"), next.Git("rev-parse", "HEAD"))
	expect.Contains(w.t, next.Git("stash", "show", "--patch"), "+# Stashed")
	next.Git("push", "--quiet", "origin", "HEAD:main")
	expect.Contains(w.t, w.read("memory/committed.md"), "Committed")
	w.gone()
}

func TestParkedWork_inAStoppedRebase(t *testing.T) {
	testbed.Slow(t)
	w := newWorld(t, gitshelf.KindShelf)
	box := w.agent("work")
	box.Write(mine, "# Mine\n")
	box.Save(leaked, w.secret("one"))
	w.admin.Save(mine, "# Theirs\n")
	push(w.admin)
	box.Git("fetch", "--quiet")
	box.Refused("CONFLICT", "rebase", "--apply", "origin/main")
	expect.Contains(w.t, box.Read(".git/rebase-apply/patch"), w.marker)
	box.Write("memory/announced.md", w.secret("two"))
	box.Git("add", "--intent-to-add", "memory/announced.md")
	expect.Contains(w.t, park(w, box), "refs/parked/work/box")

	w.purge(paths(leaked, "memory/announced.md"))
	w.gone()
	next := w.agent("work")
	next.Shell("gitshelf-sandbox unpark work/box")
	expect.Contains(w.t, next.Read(".git/rebase-apply/patch"), "+# Mine")
	next.Write(mine, "# Ours\n")
	next.Git("add", mine)
	next.Git("rebase", "--continue")
	next.Git("push", "--quiet", "origin", "HEAD:main")
	expect.Contains(w.t, w.read(mine), "Ours")
	w.gone()
}
