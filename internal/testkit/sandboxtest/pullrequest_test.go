package sandboxtest

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

// The agent may not push here, and its requests go to a keeper in another process.
func TestCLI_pullRequest(t *testing.T) {
	u := newUser(t)
	config := strings.NewReplacer("{app: {}}", "{app: {pullRequest: {draft: true}}}", "{token: PUSH_TOKEN}", "{token: PUSH_TOKEN, username: x-token-auth}")
	u.shell.Write("gitshelf.yaml", config.Replace(u.shell.Read("gitshelf.yaml")))
	pulls := u.app.AsGitHub()
	u.run("create", "fix", "--name", "job", "--person", "Ada <ada@example.com>")
	t.Cleanup(func() { u.run("delete", "job", "--force") })

	u.contains(u.sh("job", inApp+commit("a.txt")+"! git push; ! gitshelf-sandbox pr open"), "gitshelf workspace push job --slot app  # by a person")
	u.run("push", "job")
	equal(u.world, "the token's user", u.forge.LastWriter(), "x-token-auth")
	u.shell.Write("body.md", "\ufeffWhy.\r\n")
	u.contains(u.run("pr", "open", "job", "--title", "Add a note", "--body-file", "body.md"), "#1 opened (draft, into main)")
	u.contains(pulls.Get(1).Body, "Sent for `Ada`, in demand `job`.\n\nWhy.\n")
	u.contains(u.sh("job", "gitshelf-sandbox pr comment From inside."), "added the comment c1")
	u.contains(u.run("pr", "comment", "job", "--reply-to", "c1", "--body", "From outside.", "--json"), `"id":"c2"`, "In reply to `acme-bot`")
	u.contains(u.run("pr", "show", "job"), "Pull request #1 (draft)", "From inside.", "From outside.")

	shown, err := u.shell.Command("gitshelf", "demand", "show", u.project, "job").CombinedOutput()
	u.check(err)
	u.contains(string(shown), "gitshelf/job of "+u.app.URL, "/acme/app/pull/1 (draft) Add a note")
}

func TestCommand_exitIsReportedAfterAnOutage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, local, startServer(t))
	w.redefine("shelf", func(d *workspace.Definition) {
		d.Command = []string{"sh", "-c", "until [ -e go ]; do sleep 0.1; done; exit 3"}
	})
	w.create("shelf", "job")
	w.server.Stop()
	w.sh("job", "touch go")
	w.await("job", func(s gitshelf.Sandbox) bool { return s.ExitStatus != nil })
	w.server.Restart()
	testbed.Eventually(t, "the exit is an event", func() bool { return len(w.server.Events(w.project, gitshelf.EventCommandExited)) == 1 })
}
