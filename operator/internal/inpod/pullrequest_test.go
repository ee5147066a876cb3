package inpod

import (
	"context"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
	"github.com/gitshelf/gitshelf/internal/sandbox/verbs"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/servertest"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/keys"
)

// This is the publisher's part with no pod around it, for a slot that pushes over SSH.
func TestOrders_branch_opensAPullRequestThatTheOutboxReports(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	write := func(name, content string) {
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	forge := forgetest.Start(t)
	repo := forge.Repo("acme/app")
	repo.Commit("fix", forgetest.Files{"a.txt": "a"})
	pulls := repo.AsGitHub()
	write("push/"+keys.Identity, string(forge.WriteKey.Private))
	write("push/"+keys.Password, forge.WriteToken)
	write("push/"+keys.EntryJSON, `{"match": "`+forge.SSHHost+`/acme/", "api": "`+forge.URL+`/api/v3"}`)
	slot := PushedSlot{Name: "app", URL: repo.SSHURL, Secret: "push", PullRequest: &v1alpha1.SlotPullRequest{Draft: true}}
	orders := Orders{Branch: "fix", CAFile: forge.CAFile, Person: "Ada", Demand: "fix"}

	server := servertest.Start(t, gitserver.Config{})
	box := outbox{filepath.Join(dir, "outbox"), sandbox.Shelf{Project: servertest.Project, Server: server.Web.URL, TokenFile: filepath.Join(dir, "token")}}
	write("token", "expired")
	// The server refuses this one.
	expect.NoError(t, box.add(gitshelf.Outcome{Sandbox: "fix-1", Demand: "fix"}))
	_, err := verbs.PullRequest(ctx, "fix-1", expect.Must(orders.branch(slot, slot.URL, dir)), pr.Request{Action: pr.Open}, func(_ context.Context, o gitshelf.Outcome) {
		o.Sandbox, o.Demand = "fix-1", "fix"
		expect.NoError(t, box.add(o))
	})
	expect.NoError(t, err)
	expect.Equal(t, "draft", pulls.Get(1).Draft, true)
	expect.Contains(t, pulls.Get(1).Body, "`Ada`, in demand `fix`")

	expect.Refused(t, box.deliver(ctx), gitshelf.ErrUnauthenticated, "")
	write("token", server.Mint(t, servertest.Project, "fix", gitshelf.AccessRead).Token)
	expect.Refused(t, box.deliver(ctx), gitshelf.ErrInvalid, "one thing")
	expect.NoError(t, box.deliver(ctx))
	events := expect.Must(server.Client().Events(ctx, servertest.Project, gitshelf.EventQuery{Type: gitshelf.EventPullRequestOpened})).Events
	expect.Equal(t, "the events", len(events), 1)

	locked := expect.Must(ssh.MarshalPrivateKeyWithPassphrase(expect.Must(ssh.ParseRawPrivateKey(forge.WriteKey.Private)), "", []byte("open sesame")))
	write("push/"+keys.Identity, string(pem.EncodeToMemory(locked)))
	write("push/"+keys.Password, "open sesame")
	_, err = expect.Must(orders.branch(slot, slot.URL, dir)).Show(ctx)
	expect.Refused(t, err, gitshelf.ErrRefused, "there is no token")
}
