package mirror

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestMirror_forceOverwritesOnlyWhatWasReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	f.commit("main", "README.md", "# app")
	w.put("backup", withToken(f.url, f.token))
	w.failing("diverged")
	stale := w.item(gitshelf.AttentionMirrorDiverged).Fix

	// The mirror cannot see the second commit before it is forced.
	f.answer("", http.StatusBadGateway, "")
	w.sync()
	later := f.commit("main", "later.txt", "more")
	expect.Must(w.API.SyncMirror(t.Context(), app, "backup", gitshelf.MirrorSync{Force: true}))
	f.mend()
	expect.Equal(w.t, "state", w.sync().State, gitshelf.MirrorDiverged)
	_, stderr, _ := w.cli("", strings.Fields(ways(stale)[1][0])[1:]...)
	expect.Contains(w.t, stderr, "nothing was overwritten")
	expect.Equal(w.t, "the commit that nobody gave up", f.ref(main), later)

	w.follow(w.item(gitshelf.AttentionMirrorDiverged, later[:12]).Fix, 1, "")
	w.recovered()
	f.matches()

	f.Git("update-ref", main, later)
	expect.Equal(w.t, "state once the same commit is back", w.sync().State, gitshelf.MirrorDiverged)
}

func TestMirror_forceWhenAddedIsForOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	f.commit("main", "README.md", "# app")
	theirs := f.commit("theirs", "a.txt", "a")
	request := withToken(f.url, f.token)
	request.Force = true
	w.put("backup", request)
	w.synced()
	expect.Equal(w.t, "main", f.ref(main), w.ref(main))
	expect.Equal(w.t, "a branch that only the remote has", f.ref("refs/heads/theirs"), theirs)
	expect.Equal(w.t, "the event says forced", w.Events(app, gitshelf.EventMirrorAdded)[0].Forced, true)

	f.commit("main", "b.txt", "b")
	expect.Equal(w.t, "state after a later commit", w.sync().State, gitshelf.MirrorDiverged)
}

func TestMirror_slowForceIsNotReportedAsDiverged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	f.commit("main", "README.md", "# app")
	w.put("backup", withToken(f.url, f.token))
	w.failing("diverged")
	_, proceed := f.holdNextPush(false)
	expect.Equal(w.t, "the answer's state", w.put("backup", gitshelf.MirrorRequest{URL: f.url, Force: true}).State, gitshelf.MirrorPending)
	proceed()
	w.recovered()
}
