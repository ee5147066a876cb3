package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// keepJournal copies journal.db, and returns what puts that copy back under the newer bare copies.
func keepJournal(t *testing.T, p project) (putBack func()) {
	p.Stop()
	file := filepath.Join(p.DataDir, "journal.db")
	old := must(os.ReadFile(file))(t)
	p.Restart()
	return func() {
		p.Stop()
		expect.NoError(t, os.WriteFile(file, old, 0o600))
	}
}

func awaitLostWrites(t *testing.T, p project) gitshelf.AttentionItem {
	testbed.Eventually(t, "an item is raised", func() bool { return len(p.attention()) > 0 })
	items := p.attention()
	equal(t, "the number of items", len(items), 1)
	equal(t, "the item's kind", items[0].Kind, gitshelf.AttentionWritesLost)
	return items[0]
}

func asides(t *testing.T, p project) []string {
	return must(filepath.Glob(p.DataDir + "/repos/set-aside/*"))(t)
}

func TestOlderJournal_keepsTheLostPushesAndSaysHowToGetThem(t *testing.T) {
	for name, meanwhile := range map[string]func(*testing.T, project){
		"after a clean stop": func(*testing.T, project) {},
		"after a power cut": func(t *testing.T, p project) {
			rewrite(t, p.DataDir+"/repos/trust", func([]byte) []byte { return []byte("another boot") })
		},
		"with the copy's marker lost": func(t *testing.T, p project) { rewrite(t, p.DataDir+"/repos/*.git/gitshelf.json", empty) },
		"with the bare copy as the only witness": func(t *testing.T, p project) {
			expect.NoError(t, os.RemoveAll(p.DataDir+"/repos/seen"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, gitshelf.KindShelf)
			a, b := p.agent("a"), p.agent("b")
			putBack := keepJournal(t, p)
			lost := a.Save("memory/lost.md", "# Lost\n")
			a.Git("push")
			cursor := p.lastPush().Seq
			putBack()
			meanwhile(t, p)
			p.Restart()

			b.Save("memory/other.md", "# Other\n")
			testbed.Eventually(t, "b pushes", func() bool { _, err := b.Try("push"); return err == nil })
			admin := p.admin()
			lacks(t, admin.Git("ls-files"), "lost.md")
			item := awaitLostWrites(t, p)
			_, err := p.API.Events(t.Context(), p.name, gitshelf.EventQuery{After: cursor})
			expect.Refused(t, err, gitshelf.ErrConflict, "--after")

			admin.Shell(testbed.IndentedCommands(item.Fix)...)
			fresh := p.admin()
			fresh.Git("fsck", "--strict")
			fresh.Git("merge-base", "--is-ancestor", lost, "HEAD")
			expect.Contains(t, fresh.Read("MANIFEST.md"), "lost.md", "other.md")
			equal(t, "verify's findings", len(must(p.API.Verify(t.Context(), gitshelf.VerifyRequest{}, nil))(t).Findings), 0)

			// The loss is reported once, and its copy stays.
			p.Restart()
			must(pushFile(b, "memory/later.md"))(t)
			equal(t, "the restores", len(p.Events(p.name, gitshelf.EventProjectRestored)), 1)
			equal(t, "the copies set aside", len(asides(t, p)), 1)
		})
	}
}

func TestOlderJournal_isReportedWhenItLostOnlyARevocation(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	token := p.Mint(p.name, gitshelf.TokenRequest{Demand: "a"})
	kept := must(p.API.Project(t.Context(), p.name))(t).Seq
	putBack := keepJournal(t, p)
	expect.NoError(t, p.API.RevokeToken(t.Context(), p.name, token.ID))
	putBack()
	p.Restart()
	contains(t, awaitLostWrites(t, p).Fix, "revocation")
	_, err := p.API.Events(t.Context(), p.name, gitshelf.EventQuery{After: kept + 1})
	expect.Refused(t, err, gitshelf.ErrConflict, fmt.Sprint("--after ", kept))
	page := must(p.API.Events(t.Context(), p.name, gitshelf.EventQuery{After: kept}))(t)
	equal(t, "the next event", page.Events[0].Type, gitshelf.EventProjectRestored)
}

func TestOlderJournal_keepsAProjectThatItNeverHad(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	putBack := keepJournal(t, p)
	newer := create(t, p.Server, "acme/newer", gitshelf.KindShelf)
	must(pushFile(newer.agent("a"), "memory/only-here.md"))(t)
	putBack()
	p.Restart()
	testbed.Eventually(t, "the copy is set aside", func() bool { return len(asides(t, p)) == 1 })
	findings := must(p.API.Verify(t.Context(), gitshelf.VerifyRequest{}, nil))(t).Findings
	equal(t, "the number of findings", len(findings), 1)
	_, command, _ := strings.Cut(findings[0].Fix, ": ")
	shell := testbed.NewRepo(t)
	shell.Env = append(shell.Env, "GITSHELF_URL="+p.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	shell.Shell(command)
	contains(t, newer.admin().Git("ls-files"), "memory/only-here.md")
}

func TestPurge_deletesACopyThatWasSetAsideOnceItsItemIsClosed(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	a := p.agent("a")
	must(pushFile(a, "memory/private.md"))(t)
	putBack := keepJournal(t, p)
	must(pushFile(a, "memory/lost.md"))(t)
	putBack()
	p.Restart()
	item, request := awaitLostWrites(t, p), gitshelf.PurgeRequest{Paths: []string{"memory/private.md"}, Confirm: p.name}
	_, err := p.API.Purge(t.Context(), p.name, request)
	expect.Refused(t, err, gitshelf.ErrConflict, item.ID+" --dismiss")
	must(p.API.ResolveAttention(t.Context(), p.name, item.ID, gitshelf.Resolution{Dismiss: true}))(t)
	equal(t, "the copies set aside", len(asides(t, p)), 1)
	must(p.API.Purge(t.Context(), p.name, request))(t)
	testbed.Eventually(t, "the copy is deleted", func() bool { return len(asides(t, p)) == 0 })
}

// In a rolling upgrade, a replica of the older release notes no uid for an event that has one.
func TestCopy_ofAnOlderReleaseIsNoSignOfALoss(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	must(pushFile(p.agent("a"), "memory/note.md"))(t)
	p.Stop()
	rewrite(t, p.DataDir+"/repos/*.git/gitshelf.json", func(marker []byte) []byte {
		return regexp.MustCompile(`"position":"[^"]*","name":"[^"]*",`).ReplaceAll(marker, nil)
	})
	p.Restart()
	checkJournal(p)
	equal(t, "the copies set aside", len(asides(t, p)), 0)
}
