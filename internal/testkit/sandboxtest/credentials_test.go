package sandboxtest

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/workspace"
)

func TestResume_handsASandboxToARotatedServiceToken(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, local, startServer(t)), t.Context()
	org, _, _ := strings.Cut(w.project, "/")
	useNewToken := func() gitshelf.IssuedToken {
		token := expect.Must(w.server.API.CreateServiceToken(ctx, org, client.SecretRequest{}))
		w.reconfigure(func() { w.options.Server = w.server.Client(token.Token) })
		return token
	}
	old := useNewToken()
	w.create("fix", "rotated")
	useNewToken()
	w.ok(w.Resume(ctx, "rotated", workspace.ResumeOptions{}))
	w.check(w.server.API.RevokeServiceToken(ctx, org, old.ID))
	equal(w, "its token works", w.accepts(w.token("rotated")), true)
	equal(w, "the journal", w.journal("rotated"), "ready")
}

func TestResume_refusesAProjectThatTookTheName(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, local, startServer(t)), t.Context()
	first := expect.Must(w.server.API.Project(ctx, w.project))
	equal(w, "the sandbox's project", w.create("fix", "orphan").ProjectUID, first.UID)
	w.ok(w.Suspend(ctx, "orphan", workspace.StopOptions{}))
	w.check(w.server.API.DeleteProject(ctx, w.project))
	w.server.Create(w.project, gitshelf.KindShelf)
	w.server.Mint(w.project, gitshelf.TokenRequest{Demand: "orphan"})

	w.refused(second(w.Resume(ctx, "orphan", workspace.ResumeOptions{})), gitshelf.ErrNotFound, "another has its name")
	w.ok(w.Delete(ctx, "orphan", workspace.StopOptions{Force: true}))
	equal(w, "the new project's journal", w.journal("orphan"), "")
}
