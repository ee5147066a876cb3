package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// startWide has a shelf as they are in use: one folder of lessons, and a folder for each demand.
func startWide(t *testing.T) project {
	p := start(t, gitshelf.KindShelf)
	seeder := p.admin()
	for n := range 600 {
		seeder.Write(fmt.Sprintf("memory/lesson-%d.md", n), fmt.Sprintf("# Lesson %d\n\n%s\n", n, strings.Repeat(fmt.Sprint(n, " words "), 20)))
		seeder.Write(fmt.Sprintf("demand/old-%d/plan.md", n), fmt.Sprint("# Plan ", n))
	}
	seeder.Commit("Write the documents")
	seeder.Git("push")
	return p
}

func TestWideShelf_storesAndSendsOnlyWhatChanged(t *testing.T) {
	p := startWide(t)
	used := func() int64 { return expect.Value(p.API.Usage(t.Context(), p.name))(t).Repository }
	var agents []*testbed.Repo
	for n := range 4 {
		agents = append(agents, p.agent(fmt.Sprint("new-", n)))
	}
	reader, before := p.agent("reader"), used()
	const pushes = 28
	for n := range pushes {
		// The first agent lands many, so that the others' clones are far behind.
		demand := max(n-pushes+len(agents), 0)
		r := agents[demand]
		r.Write(fmt.Sprintf("demand/new-%d/%d.md", demand, n), fmt.Sprint("# Step ", n))
		r.Save(fmt.Sprintf("memory/new-%d.md", n), fmt.Sprint("# New ", n))
		expect.Contains(t, expect.Value(r.Try("push", "--progress"))(t), "Total 7 ")
	}
	if each := (used() - before) / pushes; each > 4000 {
		t.Errorf("a push stored %d bytes", each)
	}

	// Only git's own answers count their objects aloud.
	expect.Lacks(t, expect.Value(reader.Try("pull", "--progress"))(t), "remote: Total")
	expect.Contains(t, expect.Value(agents[1].Try("-c", "protocol.version=0", "pull", "--progress"))(t), "remote: Total")
	expect.Lacks(t, expect.Value(agents[2].Try("pull", "--progress"))(t), "remote: Total")
	tip := reader.Git("rev-parse", "HEAD")
	for _, r := range []*testbed.Repo{reader, agents[1], agents[2]} {
		r.Git("fsck", "--strict")
		expect.Equal(t, "its tip", r.Git("rev-parse", "HEAD"), tip)
	}

	// The deltas alone make the shelf again.
	expect.Equal(t, "what verify found", fmt.Sprint(expect.Value(p.API.Verify(t.Context(), gitshelf.VerifyRequest{}, nil))(t).Findings), "[]")
	p.Stop()
	expect.NoError(t, os.RemoveAll(filepath.Join(p.DataDir, "repos")))
	p.Restart()
	fresh := p.agent("fresh")
	fresh.Git("fsck", "--strict")
	expect.Equal(t, "the rebuilt tip", fresh.Git("rev-parse", "HEAD"), tip)
}

func TestWideShelf_clonesInProcessWhatGitWould(t *testing.T) {
	p := startWide(t)
	writer := p.agent("writer")
	objectsOf := func(r *testbed.Repo) string { return r.Git("cat-file", "--batch-all-objects", "--batch-check") }
	for _, step := range []string{
		"git push origin HEAD:main", "git push origin HEAD:refs/heads/side", "git push origin :side",
		"git push origin HEAD:refs/parked/writer/aside", "git push origin HEAD:main",
	} {
		writer.Save("memory/step.md", "# "+step+fmt.Sprint(len(objectsOf(writer))))
		writer.Shell(step)
		var clones [2]string
		for i, version := range []string{"2", "0"} {
			r := p.Repo(testbed.AdminToken)
			said := expect.Value(r.Try("-c", "protocol.version="+version, "-c", "fetch.fsckObjects", "clone", "--no-checkout", "--progress", p.CloneURL(p.name), "."))(t)
			expect.Equal(t, "git answered", strings.Contains(said, "remote: Total"), version == "0")
			clones[i] = objectsOf(r)
		}
		if clones[0] != clones[1] {
			t.Fatalf("after %s, the two clones have different objects", step)
		}
	}
}

func TestWideShelf_purgeTakesAPagesFirstName(t *testing.T) {
	p := startWide(t)
	_, from, _ := strings.Cut(strings.Split(p.admin().Read("memory/MANIFEST.md"), "\n- [")[2], "from `")
	name, _, _ := strings.Cut(from, "`")
	expect.Value(p.API.Purge(t.Context(), p.name, gitshelf.PurgeRequest{Paths: []string{"memory/" + name}, Confirm: p.name}))(t)
	after := p.admin()
	expect.Lacks(t, after.Git("cat-file", "--batch-all-objects", "--batch"), name)
	after.Save("memory/later.md", "# Later\n")
	after.Git("push")
}

func TestWideShelf_pagesAreTheServers(t *testing.T) {
	p := startWide(t)
	bounded := p.Clone(p.name, p.token("bounded", "memory/mine.md"))
	page, _, _ := strings.Cut(bounded.Git("ls-files", "memory/MANIFEST.pages"), "\n")
	expect.Contains(t, bounded.Read("memory/MANIFEST.md"), "- [`"+page+"`]")

	// A merge brings pages in folders that the token may not write.
	other := p.agent("other")
	other.Save("demand/other/plan.md", "# Plan\n")
	other.Git("push")
	bounded.Save("memory/mine.md", "# Mine\n")
	bounded.Git("pull", "--no-rebase", "--no-edit")
	bounded.Git("push")

	other.Git("pull")
	other.Save("memory/MANIFEST.pages/notes.md", "# Notes\n")
	other.Shell(testbed.FixCommands(other.Refused("generates a manifest's pages", "push"))...)
	expect.Contains(t, fmt.Sprint(p.lastPush().Paths), "memory/moved.md")
}
