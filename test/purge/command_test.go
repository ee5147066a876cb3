package purge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/forgetest"
	"github.com/gitshelf/gitshelf/internal/testbed"
)

func TestCommand_showsAndAsksFirst(t *testing.T) {
	w := newWorld(t, gitshelf.KindShelf)
	w.leak()
	const command = "gitshelf project purge acme/app --path " + leaked
	events := len(w.Events(app, ""))
	preview := w.admin.Shell(command + " --dry-run")
	w.contains(preview, leaked, "refs/heads/main", "would erase 1 version", "4 commits")
	w.contains(w.admin.Shell("! "+command), leaked, "nothing was purged", "--yes")
	_, err := w.API.Purge(t.Context(), app, paths(leaked))
	w.refused(err, gitshelf.ErrInvalid, `"confirm": "acme/app"`)
	equal(w, "events", len(w.Events(app, "")), events)
	w.contains(fmt.Sprint(w.holders(w.DataDir)), "/repos/", ".db")

	w.contains(w.admin.Shell(command+" --yes"), "Purged 1 version", "Rotate", "backups", "clones")
	w.contains(preview, w.whole().Git("rev-parse", "--short=12", "main"))
	w.contains(w.admin.Shell("gitshelf project purges acme/app", "gitshelf events acme/app"), "erased", "project.purged")
	w.gone()
}

func TestRequest_refusals(t *testing.T) {
	w := newWorld(t, gitshelf.KindShelf)
	w.admin.Write("memory/empty.md", "")
	w.leak()
	id := func(revision string) gitshelf.PurgeRequest { return blobs(w.admin.Git("rev-parse", revision)) }
	for _, c := range []struct {
		request gitshelf.PurgeRequest
		code    gitshelf.Code
		text    string
	}{
		{paths(), gitshelf.ErrInvalid, "--path"},
		{paths("../x"), gitshelf.ErrInvalid, "from the top"},
		{paths("."), gitshelf.ErrInvalid, "from the top"},
		{paths(leaked, "memory/typo.md"), gitshelf.ErrNotFound, "typo"},
		{paths("MANIFEST.md"), gitshelf.ErrRefused, "generates"},
		{id("HEAD:MANIFEST.md"), gitshelf.ErrRefused, "generates"},
		{blobs("abc123"), gitshelf.ErrInvalid, "40 hex"},
		{blobs(strings.Repeat("a", 40)), gitshelf.ErrNotFound, "no blob"},
		{blobs(strings.Repeat("a", 64)), gitshelf.ErrNotFound, "no blob"},
		{id("HEAD"), gitshelf.ErrInvalid, "is a commit"},
		{id("HEAD:memory/empty.md"), gitshelf.ErrRefused, "innocent"},
	} {
		_, err := w.try(c.request)
		w.refused(err, c.code, c.text)
	}
	equal(w, "purges", len(w.Events(app, gitshelf.EventProjectPurged)), 0)
}

func TestSharedContent(t *testing.T) {
	w := newWorld(t, gitshelf.KindPlain)
	r := w.admin
	r.Write("innocent/empty", "")
	r.Write("innocent/template", "key = \n")
	for _, version := range []string{"", "key = \n", w.secret("one")} {
		r.Save("config", version)
	}
	r.Save("other", w.secret("two"))
	r.Save("other.bak", w.secret("two"))
	push(r)

	request := paths("config")
	_, err := w.try(request)
	w.refused(err, gitshelf.ErrConflict, `"innocent/template"`)
	request.Copies = gitshelf.PurgeCopiesKeep
	report := w.purge(request)
	equal(w, "the report", fmt.Sprint(report.Paths, report.Copies, report.Versions), "[config] [innocent/template] 1")
	request = paths("other")
	request.Copies = gitshelf.PurgeCopiesErase
	equal(w, "the paths", fmt.Sprint(w.purge(request).Paths), "[other other.bak]")
	w.gone()

	fresh := w.clone(testbed.AdminToken)
	equal(w, "the files", fresh.Git("ls-files"), "README.md\ninnocent/empty\ninnocent/template")
	fresh.Write("another/empty", "")
	fresh.Save("another/template", "key = \n")
	push(fresh)
}

func TestMirrors_waitUnlessAsked(t *testing.T) {
	testbed.Slow(t)
	forge := forgetest.Start(t)
	remote := forge.EmptyRepo(app)
	w := newWorld(t, gitshelf.KindShelf, "--allow-egress", "127.0.0.1/32", "--ca-file", forge.CAFile)
	must(w.API.PutMirror(t.Context(), app, "forge", gitshelf.MirrorRequest{URL: remote.URL, MirrorSecret: gitshelf.MirrorSecret{Token: forge.WriteToken}}))
	sync := func() gitshelf.MirrorStatus {
		return must(w.API.SyncMirror(t.Context(), app, "forge", gitshelf.MirrorSync{}))
	}
	w.leak()
	w.admin.Git("push", "--quiet", "origin", "HEAD:refs/tags/v1")
	sync()
	old := remote.Ref("main")

	const forceAll = "gitshelf mirror sync acme/app forge --force"
	w.contains(fmt.Sprint(w.purge(paths(leaked)).Remains), "forge still holds it", forceAll)
	fresh := w.clone(testbed.AdminToken)
	fresh.Git("push", "--quiet", "origin", "HEAD:topic")
	status := sync()
	equal(w, "the state", string(status.State)+" "+status.Cause, "diverged purged")
	equal(w, "the remote's main", remote.Ref("main"), old)
	equal(w, "a new branch", remote.Ref("topic"), fresh.Git("rev-parse", "HEAD"))
	equal(w, "open items", len(must(w.API.ListAttention(t.Context(), app, gitshelf.AttentionOpen))), 2)
	_, command, _ := strings.Cut(status.Fix, "\n  ")
	fresh.Shell(command + " || true") // it fails while another ref waits
	equal(w, "the remote's main", remote.Ref("main"), fresh.Git("rev-parse", "HEAD"))
	equal(w, "the remote's tag", remote.Ref("v1"), old)
	fresh.Shell(forceAll)
	equal(w, "the remote's tag", remote.Ref("v1"), fresh.Git("rev-parse", "HEAD"))
	equal(w, "open items", len(must(w.API.ListAttention(t.Context(), app, gitshelf.AttentionOpen))), 0)

	// Even when asked, it overwrites no one else's work.
	theirs := remote.Commit("topic", forgetest.Files{"theirs": "theirs"})
	request := paths("memory/after.md")
	request.RewriteMirrors = true
	w.purge(request)
	main := w.whole().Git("rev-parse", "main")
	testbed.Eventually(t, "the mirror is rewritten", func() bool { return remote.Ref("main") == main })
	equal(w, "the cause", sync().Cause, "diverged")
	equal(w, "their branch", remote.Ref("topic"), theirs)
}
