package sandboxtest

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
	"github.com/gitshelf/gitshelf/workspace"
)

func TestResume_letsALostSandboxOfAClosedDemandPublish(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, local, startServer(t)), t.Context()
	w.create("fix", "late")
	w.sh("late", inApp+commit("a.txt"))
	w.vanish("late")
	testbed.Eventually(t, "it is lost", func() bool { return w.get("late").State == gitshelf.SandboxLost })
	w.check(second(w.server.API.CloseDemand(ctx, w.project, "late")))
	w.refused(second(w.Delete(ctx, "late", workspace.StopOptions{})), gitshelf.ErrConflict, "resume late\n  gitshelf workspace push late")

	w.contains(strings.Join(w.ok(w.Resume(ctx, "late", workspace.ResumeOptions{})).Warnings, "\n"), "closed")
	equal(w, "live tokens", len(w.liveTokens()), 0)
	equal(w, "the branch upstream", w.push("late").Commit, w.app.Ref("gitshelf/late"))
	w.ok(w.Delete(ctx, "late", workspace.StopOptions{}))
	equal(w, "the journal", w.journal("late"), "ready lost ready deleted")
}
