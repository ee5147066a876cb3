package cockpit

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestWorkspaces_startsALocalSandbox(t *testing.T) {
	browser(t)
	forge, dir := forgetest.Start(t), t.TempDir()
	repo, file, state := forge.Repo("acme/shop"), filepath.Join(dir, "gitshelf.yaml"), "GITSHELF_STATE="+filepath.Join(dir, "state")
	expect.NoError(t, os.WriteFile(file, []byte(`isolation: none
project: `+project+`
git:
  credentials:
    - {match: "`+forge.Host+`/acme/", token: FORGE_TOKEN}
workspaces:
  fix:
    inputs: {repo: {description: The repository to work on}, base: {default: main}}
    repos:
      target: {url: {input: repo}, ref: {input: base}}
  notes: {}
`), 0o600))
	s := &server{t: t, Server: testbed.Start(t, testbed.Options{
		Flags: []string{"--project", project, "--workspaces", file, "--ca-file", forge.CAFile},
		Env:   []string{state, "FORGE_TOKEN=" + forge.ReadToken},
	})}
	cli := testbed.NewRepo(t)
	cli.Env = append(cli.Env, state, "GITSHELF_URL="+s.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	t.Cleanup(func() { _ = cli.Command("gitshelf", "workspace", "delete", "fix-login", "--force").Run() })

	b := s.signIn(testbed.AdminToken)
	b.open("/-/workspaces")
	b.shoot("workspaces-empty")
	submit := func(url string) {
		b.open("/-/workspaces/new")
		b.fill("[name=name]", "fix-login")
		b.fill("[type=url]", url)
		b.shoot("workspaces-start")
		b.load(chromedp.Click(chromedp.CSS("#start .primary")))
	}
	submit(strings.Replace(repo.URL, "/acme/", "/other/", 1))
	b.awaitText("matches no entry of git.credentials")
	if forge.Requests() > 0 {
		t.Error("a repository outside the fence was asked for")
	}
	submit(repo.URL)
	b.awaitText("fix-login ready")
	b.open("/-/workspaces")
	b.wantText("cached", "Used by fix-login", project)
	b.shoot("workspaces")

	seen := cli.Shell("gitshelf workspace exec fix-login -- sh -c 'ls target/gitshelf/fix-login; env'")
	if !strings.Contains(seen, "README.md") || strings.Contains(seen, forge.ReadToken) || strings.Contains(seen, testbed.AdminToken) {
		t.Errorf("the sandbox has:\n%s", seen)
	}
	if events := s.Events(project, gitshelf.EventSandboxReady); len(events) != 1 {
		t.Errorf("the project has these events of the sandbox: %+v", events)
	}

	cli.Shell("gitshelf workspace exec fix-login -- sh -c 'echo draft > target/gitshelf/fix-login/draft.txt'")
	b.follow(".suspend button")
	b.wantText("Stopped fix-login.", "suspended")
	b.load(chromedp.Click(chromedp.CSS(".resume button")))
	b.awaitText("fix-login ready")
	b.followTo(http.StatusConflict, ".delete button")
	b.shoot("workspaces-refused")
	b.wantText("1 uncommitted file", `press "Delete anyway"`)
	b.follow(".force button")
	b.wantText("Deleted fix-login", "No sandboxes")

	// The executor fails this one. Only if that was slow is it in the list, with a button.
	submit(strings.Replace(repo.URL, "/shop", "/absent", 1))
	if b.count("#start") == 0 {
		b.awaitText("fix-login failed")
		b.follow(":is(.delete, .dismiss) button")
	}
	b.open("/-/workspaces")
	b.wantText("No sandboxes")
}

// awaitText is waitText for a page that loads itself again, and so may be gone
// when asked. It waits for that to stop, or a reload could cut into the next step.
func (b *tab) awaitText(text string) {
	b.t.Helper()
	const settled = `document.readyState === "complete" && !document.getElementById("refreshes") ? document.querySelector("main").innerText : ""`
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	testbed.Eventually(b.t, "the page shows "+text, func() bool {
		shown, _ := chromedp.Run(ctx, chromedp.Evaluate[string](settled))
		return strings.Contains(strings.Join(strings.Fields(shown), " "), text)
	})
}
