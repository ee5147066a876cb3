package mirror

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// holdNextPush keeps one push from being answered until proceed is called or
// the server hangs up. With applied, the refs have moved by the time it has arrived.
func (f *forge) holdNextPush(applied bool) (arrived <-chan struct{}, proceed func()) {
	here, release := make(chan struct{}), make(chan struct{})
	f.fail("/git-receive-pack", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		f.mend()
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if applied {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		close(here)
		select {
		case <-release:
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	return here, func() { close(release) }
}

func TestMirror_outageIsRetriedThenReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	f.answer("", http.StatusServiceUnavailable, "maintenance")
	status := w.put("backup", withToken(f.url, f.token))
	expect.Equal(w.t, "state", status.State, gitshelf.MirrorFailing)
	expect.Contains(w.t, status.LastError, "503", "maintenance")
	w.push("during")
	w.sync()
	expect.Equal(w.t, "items within the grace", len(w.openItems()), 0)
	expect.Contains(w.t, w.get("/metrics"), `gitshelf_mirror_status{cause="unreachable",commit="",mirror="backup"`, `state="failing"} 1`)

	w.Flags = append(w.Flags, "--outage-grace", "1ms")
	w.Restart()
	testbed.Eventually(t, "an item opens", func() bool { return len(w.openItems()) > 0 })
	w.item(gitshelf.AttentionMirrorFailed, "503")
	f.mend()
	w.recovered()
	f.matches()
	uid := expect.Must(w.API.Project(t.Context(), app)).UID
	expect.Contains(w.t, w.get("/metrics"), fmt.Sprintf("gitshelf_mirror_lag_seconds{mirror=\"backup\",project_uid=%q} 0\n", uid), `commit="`+w.ref(main))
}

func TestMirror_slowRemoteDelaysNothingAndBurstsCoalesce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindShelf, "--max-git-processes", "1", "--stall-timeout", "1h")
	slow, quick := w.newForge(), w.newForge()
	w.put("slow", withToken(slow.url, slow.token))
	isSynced := func(m gitshelf.MirrorStatus) bool { return m.State == gitshelf.MirrorSynced }
	w.await("slow", "synced", isSynced)
	w.mirrorTo(quick)
	arrived, proceed := slow.holdNextPush(false)
	w.push("first")
	<-arrived
	for i := range 5 {
		w.push(fmt.Sprint("burst", i))
	}
	w.synced()
	quick.matches()
	expect.Equal(w.t, "the slow one's state", w.status("slow").State, gitshelf.MirrorPending)
	proceed()
	w.await("slow", "synced", isSynced)
	slow.matches()
	expect.Equal(w.t, "pushes: at the start, the held one, the burst", slow.pushes.Load(), 3)
}

func TestMirror_killedMidPushKnowsItsOwnWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	w.mirrorTo(f)
	arrived, _ := f.holdNextPush(true)
	sent := w.clone.Save("a.txt", "a")
	w.clone.Git("push", "--quiet", "origin", "HEAD:main", "HEAD:refs/heads/topic")
	<-arrived
	// Neither of these is a fast-forward of what the remote has just taken.
	w.clone.Git("commit", "--quiet", "--amend", "--message", "Rewritten")
	w.clone.Git("push", "--quiet", "--force", "origin", "HEAD:main", ":topic")
	w.Kill()
	expect.Equal(w.t, "the remote at the kill", f.ref(main)+f.ref("refs/heads/topic"), sent+sent)
	w.Restart()
	w.recovered()
	f.matches()
}

func TestMirror_revokedTokenIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f, renewed := w.newForge(), rand.Text()
	w.mirrorTo(f)
	f.accept(renewed)
	w.push("after")
	w.failing("credential")
	item := w.item(gitshelf.AttentionMirrorFailed, "revoked", "401")
	if strings.Contains(item.Message, "\x1b") {
		t.Errorf("an escape got into %q", item.Message)
	}
	w.follow(item.Fix, 0, renewed)
	w.recovered()
	f.matches()
}

func TestMirror_redirectIsReportedAndNotFollowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	old, moved := w.newForge(), w.newForge()
	w.mirrorTo(old)
	var visits atomic.Int32
	moved.acceptIf(func(string) bool { return visits.Add(1) > 0 })
	old.fail("", func(rw http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(rw, r, moved.web.URL+r.RequestURI, http.StatusMovedPermanently)
	})
	w.push("after")
	w.failing("moved")
	expect.Equal(w.t, "requests to the new place", visits.Load(), 0)
	w.follow(w.item(gitshelf.AttentionMirrorFailed, "moved to "+moved.url).Fix, 0, moved.token)
	w.recovered()
	moved.matches()
}

func TestMirror_newURLForgetsWhatWasPut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	old, other := w.newForge(), w.newForge()
	w.clone.Git("push", "--quiet", "origin", "HEAD:refs/heads/topic")
	w.mirrorTo(old)
	old.Git("push", "--quiet", other.Dir, "topic")
	old.answer("", http.StatusBadGateway, "")
	w.clone.Git("push", "--quiet", "origin", ":topic")
	w.mirrorTo(other)
	expect.Equal(w.t, "a branch that this remote got elsewhere", other.ref("refs/heads/topic"), w.ref(main))
}

func TestMirror_restsWhileIdleOrDeleted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	w.mirrorTo(f)
	f.answer("", http.StatusBadGateway, "")
	w.Mint(app, gitshelf.TokenRequest{Demand: "work"})
	w.clone.Git("push", "--quiet", "origin", "HEAD:refs/notes/commits")
	expect.Equal(w.t, "state after writes that move no head", w.status("backup").State, gitshelf.MirrorSynced)

	before, _ := w.ref(main), w.push("last")
	w.failing("unreachable")
	expect.NoError(w.t, w.API.DeleteProject(t.Context(), app))
	w.Stop()
	f.mend()
	w.Restart()
	w.Create("acme/other", gitshelf.KindShelf)
	other := w.newForge()
	expect.Must(w.API.SetMirror(t.Context(), "acme/other", "backup", withToken(other.url, other.token)))
	expect.Equal(w.t, "the remote of a deleted project", f.ref(main), before)
	expect.Must(w.API.UndeleteProject(t.Context(), app, ""))
	w.recovered()
	f.matches()
}

func TestMirror_saysWhatIsWrongWithTheRemote(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitshelf.KindPlain)
	f := w.newForge()
	for _, test := range []struct {
		status           int
		body, cause, say string
	}{
		{http.StatusNotFound, "", "not-found", "not found"},
		{http.StatusForbidden, "read only", "credential", "may not push"},
		{http.StatusTooManyRequests, strings.Repeat("slow down ", 1e4), "unreachable", "429"},
		{http.StatusOK, "<html>Sign in</html>", "protocol", "git repository"},
	} {
		f.answer("", test.status, test.body)
		w.put("backup", withToken(f.url, f.token))
		status := w.sync()
		expect.Equal(w.t, "cause", status.Cause, test.cause)
		if !strings.Contains(status.LastError, test.say) || len(status.LastError) > 600 || status.Fix == "" {
			t.Errorf("after %d: %+v", test.status, status)
		}
	}
	f.mend()
	w.Flags = []string{"--allow-egress", "127.0.0.1/32"}
	w.Restart()
	expect.Equal(w.t, "cause without the authority", w.sync().Cause, "certificate")
	w.Flags = nil
	w.Restart()
	expect.Equal(w.t, "cause without the allowance", w.sync().Cause, "address")
	expect.Contains(w.t, w.item(gitshelf.AttentionMirrorFailed, "loopback").Fix, "--allow-egress 127.0.0.1/32")
	expect.NoError(w.t, w.API.RemoveMirror(t.Context(), app, "backup"))
	expect.Equal(w.t, "items once it is removed", len(w.openItems()), 0)
}

// BenchmarkPushToMirror times from a commit's acknowledgement to the remote's answer.
func BenchmarkPushToMirror(b *testing.B) {
	w := newWorld(b, gitshelf.KindShelf)
	f := w.newForge()
	w.mirrorTo(f)
	w.timePushes(b)
}

func (w *world) timePushes(b *testing.B) {
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		expect.Must(w.API.Commit(b.Context(), app, gitshelf.CommitRequest{
			Message: "Note", Files: []gitshelf.FileEdit{{Path: fmt.Sprintf("memory/%d.md", i), Content: []byte("# Note\n")}},
		}))
		b.StartTimer()
		w.synced()
	}
}
