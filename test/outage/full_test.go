package outage_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	shelf = "acme/shelf"
	// manyRefs has enough that a clone's request does not fit in memory.
	manyRefs = "acme/many-refs"
)

// crowded is the real server, on a disk that another program keeps filling.
type crowded struct {
	*testbed.Server
	t    *testing.T
	disk disk
}

// fillAgain takes whatever room has appeared, as a runaway log would.
func (d disk) fillAgain() {
	file := expect.Must(os.OpenFile(filepath.Join(d.dir, "ballast"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	defer func() { expect.NoError(d.t, file.Close()) }()
	var err error
	for block := make([]byte, 64<<10); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("the disk did not fill: %v", err)
	}
}

func note(path string) gitshelf.CommitRequest {
	return gitshelf.CommitRequest{Message: "Add a note", Files: []gitshelf.FileEdit{{Path: path, Content: []byte("# Zebras\n")}}}
}

func startCrowded(t *testing.T) crowded {
	d := mountDiskOf(t, "48m")
	c := crowded{t: t, disk: d, Server: testbed.Start(t, testbed.Options{
		DataDir: d.dataDir(), Flags: []string{"--project", shelf}, Env: []string{"TMPDIR=" + d.dir},
	})}
	expect.Must(c.API.Commit(t.Context(), shelf, note("rules/zebras.md")))
	c.Create("acme/doomed", gitshelf.KindShelf)

	c.Create(manyRefs, gitshelf.KindPlain)
	source := c.Init(manyRefs, testbed.AdminToken)
	var script strings.Builder
	for i := range 800 {
		fmt.Fprintf(&script, "commit refs/heads/b%d\ncommitter A <a@example.com> %d +0000\ndata 0\n", i, i)
	}
	importer := source.Command("git", "fast-import", "--quiet")
	importer.Stdin = strings.NewReader(script.String())
	expect.NoError(t, importer.Run())
	source.Git("push", "--quiet", "origin", "--all")
	return c
}

// works fills the disk to its last block before each of the things that must go on working.
func (c crowded) works(round string) {
	t, ctx := c.t, c.t.Context()
	var token gitshelf.IssuedToken
	var clone *testbed.Repo
	for _, step := range []func(){
		func() { token = c.Mint(shelf, gitshelf.TokenRequest{Demand: round, Person: testbed.Person}) },
		func() { clone = c.Clone(shelf, token.Token) },
		func() { clone.Git("pull", "--quiet") },
		func() {
			refs := c.Clone(manyRefs, testbed.AdminToken, "--mirror").Git("for-each-ref", "refs/heads")
			expect.Equal(t, "the branches", strings.Count(refs, "\n")+1, 800)
		},
		func() {
			file := expect.Must(c.API.ReadFile(ctx, shelf, "", "rules/zebras.md"))
			expect.Equal(t, "the file", string(expect.Must(io.ReadAll(file))), "# Zebras\n")
			expect.NoError(t, file.Close())
		},
		func() {
			found := expect.Must(c.API.Search(ctx, shelf, gitshelf.SearchQuery{Text: "zebras"}))
			expect.Equal(t, "the hits", len(found.Hits), 1)
		},
		c.visitCockpit,
		func() {
			clone.Save("memory/small.md", "# Small\n")
			expect.Contains(t, clone.Refused(string(outage.Disk), "push"), outage.Disk.Fix())
		},
		func() {
			expect.NoError(t, c.API.RevokeToken(ctx, shelf, token.ID))
			_, err := c.Client(token.Token).Project(ctx, shelf)
			expect.Refused(t, err, gitshelf.ErrUnauthenticated, "revoked")
		},
		func() {
			expect.Equal(t, "the demand", expect.Must(c.API.CloseDemand(ctx, shelf, round)).State, gitshelf.DemandClosed)
		},
		func() {
			report := expect.Must(c.API.Sweep(ctx, gitshelf.SweepRequest{}, func(gitshelf.UpkeepStep) {}))
			expect.Equal(t, "the sweep's failures", len(report.Failures), 0)
		},
		// A balancer would otherwise send the only server no reads either.
		func() { expect.Contains(t, c.get(http.DefaultClient, "/readyz"), string(outage.Disk)) },
		func() { expect.Contains(t, c.get(http.DefaultClient, "/metrics"), "gitshelf_disk_full 1") },
	} {
		c.disk.fillAgain()
		step()
	}
}

func (c crowded) get(browser *http.Client, path string) string {
	c.t.Helper()
	response, err := browser.Get(c.URL + path)
	expect.NoError(c.t, err)
	defer func() { _ = response.Body.Close() }()
	expect.Equal(c.t, "the status of "+path, response.StatusCode, http.StatusOK)
	return string(expect.Must(io.ReadAll(response.Body)))
}

func (c crowded) visitCockpit() {
	browser := &http.Client{Jar: expect.Must(cookiejar.New(nil))}
	form := url.Values{"token": {testbed.AdminToken}}
	signIn := expect.Must(http.NewRequest(http.MethodPost, c.URL+"/-/sign-in", strings.NewReader(form.Encode())))
	signIn.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	signIn.Header.Set("Sec-Fetch-Site", "same-origin")
	response, err := browser.Do(signIn)
	expect.NoError(c.t, err)
	expect.NoError(c.t, response.Body.Close())
	expect.Contains(c.t, c.get(browser, "/-/p/"+shelf+"/tree/rules"), "zebras.md")
}

func TestFullDisk_refusesOnlyNewContent(t *testing.T) {
	c, ctx := startCrowded(t), t.Context()
	c.works("running")

	c.Stop()
	c.disk.fillAgain()
	c.Restart()
	expect.Lacks(t, c.Log(), "error:")
	c.works("restarted")

	// After a power cut no bare copy is trusted, and each is built again.
	c.Kill()
	expect.NoError(t, os.Remove(filepath.Join(c.DataDir, "repos", "trust")))
	c.disk.fillAgain()
	c.Restart()
	c.works("rebooted")

	c.disk.fillAgain()
	expect.NoError(t, c.API.DeleteProject(ctx, "acme/doomed"))

	c.disk.free()
	clone := c.Clone(shelf, testbed.AdminToken)
	clone.Save("rules/later.md", "# Later\n")
	clone.Git("push", "--quiet")
	expect.Contains(t, c.get(http.DefaultClient, "/metrics"), "gitshelf_disk_full 0")

	// The reserve is whole again, for the next time.
	c.works("again")
}

// The journal's log must reach its checkpoints on the reserve, or it would use all of it.
func TestFullDisk_theReserveLasts(t *testing.T) {
	d := mountDiskOf(t, "48m")
	s := testbed.Start(t, testbed.Options{DataDir: d.dataDir(), Flags: []string{"--project", shelf}})
	d.fillAgain()
	for range 400 {
		token := s.Mint(shelf, gitshelf.TokenRequest{Demand: "work", Person: testbed.Person})
		expect.NoError(t, s.API.RevokeToken(t.Context(), shelf, token.ID))
	}
}

// A server that fills its own disk must not store a write that its bare copy has no room for.
func TestFullDisk_byItsOwnPushes(t *testing.T) {
	d := mountDisk(t)
	s := testbed.Start(t, testbed.Options{DataDir: d.dataDir()})
	s.Create("acme/app", gitshelf.KindPlain)
	d.fill()
	expect.NoError(t, os.Truncate(filepath.Join(d.dir, "ballast"), expect.Must(os.Stat(filepath.Join(d.dir, "ballast"))).Size()-4<<20))

	source, accepted := s.Init("acme/app", testbed.AdminToken), ""
	for {
		next := source.Save("file", string(large()[:150<<10]))
		if output, err := source.Try("push", "origin", "main"); err != nil {
			expect.Contains(t, output, string(outage.Disk))
			break
		}
		accepted = next
	}
	expect.Equal(t, "the clone's tip", s.Clone("acme/app", testbed.AdminToken).Git("rev-parse", "HEAD"), accepted)
	s.Restart()
	expect.NoError(t, s.API.DeleteProject(t.Context(), "acme/app"))
}
