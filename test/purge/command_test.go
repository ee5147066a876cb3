package purge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestCommand_showsAndAsksFirst(t *testing.T) {
	w := newWorld(t, gitshelf.KindShelf)
	w.leak()
	const command = "gitshelf project purge acme/app --path " + leaked
	events := len(w.Events(app, ""))
	preview := w.admin.Shell(command + " --dry-run")
	expect.Contains(w.t, preview, leaked, "refs/heads/main", "would erase 1 version", "4 commits")
	expect.Contains(w.t, w.admin.Shell("! "+command), leaked, "nothing was purged", "--yes")
	_, err := w.API.Purge(t.Context(), app, paths(leaked))
	expect.Refused(w.t, err, gitshelf.ErrInvalid, `"confirm": "acme/app"`)
	expect.Equal(w.t, "events", len(w.Events(app, "")), events)
	expect.Contains(w.t, fmt.Sprint(w.holders(w.DataDir)), "/repos/", ".db")

	expect.Contains(w.t, w.admin.Shell(command+" --yes"), "Purged 1 version", "Rotate", "backups", "clones")
	expect.Contains(w.t, preview, w.whole().Git("rev-parse", "--short=12", "main"))
	expect.Contains(w.t, w.admin.Shell("gitshelf project purges acme/app", "gitshelf events acme/app"), "erased", "project.purged")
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
		expect.Refused(w.t, err, c.code, c.text)
	}
	expect.Equal(w.t, "purges", len(w.Events(app, gitshelf.EventProjectPurged)), 0)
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
	expect.Refused(w.t, err, gitshelf.ErrConflict, `"innocent/template"`)
	request.Copies = gitshelf.PurgeCopiesKeep
	report := w.purge(request)
	expect.Equal(w.t, "the report", fmt.Sprint(report.Paths, report.Copies, report.Versions), "[config] [innocent/template] 1")
	request = paths("other")
	request.Copies = gitshelf.PurgeCopiesErase
	expect.Equal(w.t, "the paths", fmt.Sprint(w.purge(request).Paths), "[other other.bak]")
	w.gone()

	fresh := w.clone(testbed.AdminToken)
	expect.Equal(w.t, "the files", fresh.Git("ls-files"), "README.md\ninnocent/empty\ninnocent/template")
	fresh.Write("another/empty", "")
	fresh.Save("another/template", "key = \n")
	push(fresh)
}

func TestMirrors_waitUnlessAsked(t *testing.T) {
	testbed.Slow(t)
	forge := forgetest.Start(t)
	remote := forge.EmptyRepo(app)
	w := newWorld(t, gitshelf.KindShelf, "--allow-egress", "127.0.0.1/32", "--ca-file", forge.CAFile)
	expect.Must(w.API.SetMirror(t.Context(), app, "forge", gitshelf.MirrorRequest{URL: remote.URL, MirrorSecret: gitshelf.MirrorSecret{Token: forge.WriteToken}}))
	sync := func() gitshelf.MirrorStatus {
		return expect.Must(w.API.SyncMirror(t.Context(), app, "forge", gitshelf.MirrorSync{}))
	}
	w.leak()
	w.admin.Git("push", "--quiet", "origin", "HEAD:refs/tags/v1")
	sync()
	old := remote.Ref("main")

	const forceAll = "gitshelf mirror sync acme/app forge --force"
	expect.Contains(w.t, fmt.Sprint(w.purge(paths(leaked)).Remains), "forge still holds it", forceAll)
	fresh := w.clone(testbed.AdminToken)
	fresh.Git("push", "--quiet", "origin", "HEAD:topic")
	status := sync()
	expect.Equal(w.t, "the state", string(status.State)+" "+status.Cause, "diverged purged")
	expect.Equal(w.t, "the remote's main", remote.Ref("main"), old)
	expect.Equal(w.t, "a new branch", remote.Ref("topic"), fresh.Git("rev-parse", "HEAD"))
	expect.Equal(w.t, "open items", len(expect.Must(w.API.ListAttention(t.Context(), app, client.AttentionFilter{State: gitshelf.AttentionOpen}))), 2)
	_, command, _ := strings.Cut(status.Fix, "\n  ")
	fresh.Shell(command + " || true") // it fails while another ref waits
	expect.Equal(w.t, "the remote's main", remote.Ref("main"), fresh.Git("rev-parse", "HEAD"))
	expect.Equal(w.t, "the remote's tag", remote.Ref("v1"), old)
	fresh.Shell(forceAll)
	expect.Equal(w.t, "the remote's tag", remote.Ref("v1"), fresh.Git("rev-parse", "HEAD"))
	expect.Equal(w.t, "open items", len(expect.Must(w.API.ListAttention(t.Context(), app, client.AttentionFilter{State: gitshelf.AttentionOpen}))), 0)

	// Even when asked, it overwrites no one else's work.
	theirs := remote.Commit("topic", forgetest.Files{"theirs": "theirs"})
	request := paths("memory/after.md")
	request.RewriteMirrors = true
	w.purge(request)
	main := w.whole().Git("rev-parse", "main")
	testbed.Eventually(t, "the mirror is rewritten", func() bool { return remote.Ref("main") == main })
	expect.Equal(w.t, "the cause", sync().Cause, "diverged")
	expect.Equal(w.t, "their branch", remote.Ref("topic"), theirs)
}
