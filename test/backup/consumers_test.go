package backup

import (
	"bufio"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}

func after(event gitshelf.Event) gitshelf.EventQuery {
	return gitshelf.EventQuery{After: event.Seq, Epoch: event.Epoch}
}

func TestEvents_afterARestore(t *testing.T) {
	s, ctx := withApp(t, embedded(t)), t.Context()
	lostAfter := func(query gitshelf.EventQuery, shared int64) {
		t.Helper()
		_, err := s.API.Events(ctx, app, query)
		refused(t, "a lost cursor", err, gitshelf.ErrConflict)
		fails(t, err, fmt.Sprintf("gitshelf events acme/app --after %d", shared))
	}
	kept := s.write("rules/kept.md")
	backup := s.backUp()
	s.write("rules/lost.md")
	lost := s.write("rules/lost-too.md")
	lostPage := must(s.API.Events(ctx, app, gitshelf.EventQuery{Type: gitshelf.EventProjectCreated}))
	first := s.loseAndRestore(backup, gitserver.RestoreOptions{})

	lostAfter(after(lost), kept.Seq)
	lostAfter(gitshelf.EventQuery{After: lost.Seq}, kept.Seq)
	s.write("rules/new.md")
	s.write("rules/newer.md")
	newest := s.write("rules/newest.md")
	lostAfter(after(lost), kept.Seq)
	lostAfter(gitshelf.EventQuery{After: lost.Seq}, kept.Seq)
	must(s.API.Events(ctx, app, gitshelf.EventQuery{After: newest.Seq}))
	lostAfter(gitshelf.EventQuery{After: lostPage.Next, Epoch: lostPage.Epoch}, kept.Seq)

	page := must(s.API.Events(ctx, app, after(kept)))
	first.After = kept.Seq
	equal(t, "the first new event", page.Events[0], gitshelf.Event{
		Seq: first.Epoch, UID: page.Events[0].UID, Epoch: first.Epoch,
		Type: gitshelf.EventProjectRestored, Time: page.Events[0].Time, Restore: &first,
	})
	equal(t, "without an epoch", must(s.API.Events(ctx, app, gitshelf.EventQuery{After: kept.Seq})), page)
	var paged []gitshelf.Event
	for next := (gitshelf.EventPage{More: true}); next.More; paged = append(paged, next.Events...) {
		next = must(s.API.Events(ctx, app, gitshelf.EventQuery{After: next.Next, Limit: 1}))
	}
	equal(t, "pages of one", paged, s.Events(app, ""))

	// A backup of the restored server keeps both epochs.
	again := s.backUp()
	lostAgain := s.write("rules/lost-again.md")
	s.loseAndRestore(again, gitserver.RestoreOptions{})
	lostAfter(after(lostAgain), newest.Seq)
	lostAfter(after(lost), kept.Seq)
	must(s.API.Events(ctx, app, after(newest)))

	// The first backup knows nothing of the epochs that came of it before.
	if s.loseAndRestore(backup, gitserver.RestoreOptions{}).Epoch <= lostAgain.Epoch {
		t.Error("an epoch came again")
	}
	lostAfter(after(page.Events[0]), 0)
}

func TestEvents_ofAProjectThatWasLostWhole(t *testing.T) {
	s := serve(t, embedded(t))
	backup := s.backUp()
	s.Create(app, gitshelf.KindShelf)
	lost := s.write("rules/lost.md")
	s.loseAndRestore(backup, gitserver.RestoreOptions{})
	s.Create(app, gitshelf.KindShelf)
	s.write("rules/new.md")
	for _, query := range []gitshelf.EventQuery{after(lost), {After: lost.Seq}} {
		_, err := s.API.Events(t.Context(), app, query)
		fails(t, err, "--after 0")
	}
	equal(t, "verify's findings", must(s.API.Verify(t.Context(), gitshelf.VerifyRequest{}, nil)).Findings, []gitshelf.Finding{})
}

func TestStream_lastEventID(t *testing.T) {
	s := withApp(t, embedded(t))
	resume := func(id string) (status int, nextID string) {
		response := s.get("/api/v1/projects/acme/app/events", http.Header{"Accept": {"text/event-stream"}, "Last-Event-Id": {id}})
		defer func() { _ = response.Body.Close() }()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if nextID, found := strings.CutPrefix(lines.Text(), "id: "); found {
				return response.StatusCode, nextID
			}
		}
		return response.StatusCode, ""
	}
	backup := s.backUp()
	s.write("rules/lost.md")
	_, lostID := resume("1")
	equal(t, "an id before any restore", lostID, "2")
	restored := s.loseAndRestore(backup, gitserver.RestoreOptions{})
	s.write("rules/new.md")

	status, _ := resume(lostID)
	equal(t, "the status for a lost id", status, http.StatusConflict)
	_, id := resume("1")
	equal(t, "the restore's id", id, fmt.Sprintf("%d-%[1]d", restored.Epoch))
	_, id = resume(id)
	equal(t, "the next id", id, fmt.Sprintf("%d-%d", restored.Epoch+1, restored.Epoch))
}

func TestClient_WatchEvents_acrossARestore(t *testing.T) {
	s, ctx := withApp(t, embedded(t)), t.Context()
	behind, stopBehind := iter.Pull2(s.API.WatchMatchingEvents(ctx, app, gitshelf.EventQuery{Type: gitshelf.EventPush}))
	defer stopBehind()
	ahead, stopAhead := iter.Pull2(s.API.WatchEvents(ctx, app, 2))
	defer stopAhead()
	s.write("rules/kept.md")
	kept, _, _ := behind()
	backup := s.backUp()
	s.Mint(app, gitshelf.TokenRequest{Demand: "lost"})
	if lost, err, _ := ahead(); err != nil || lost.Seq != kept.Seq+1 {
		t.Fatalf("got %+v, %v", lost, err)
	}
	s.loseAndRestore(backup, gitserver.RestoreOptions{})
	written := s.write("rules/new.md")

	_, err, _ := ahead()
	fails(t, err, fmt.Sprint("--after ", kept.Seq))
	next, err, _ := behind()
	equal(t, "for a watch that lost nothing", must(next, err), written)
}

func TestWebhook_acrossARestore(t *testing.T) {
	type message struct {
		ID   string
		Data gitshelf.Event
	}
	received := make(chan message, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var m message
		must(0, json.NewDecoder(r.Body).Decode(&m))
		received <- m
	}))
	defer receiver.Close()
	byID := map[string]gitshelf.Event{}
	await := func(kind gitshelf.EventType, seq, epoch int64) {
		for {
			m := <-received
			if earlier, repeated := byID[m.ID]; repeated {
				equal(t, "the event under a repeated id", m.Data, earlier)
			}
			if byID[m.ID] = m.Data; m.Data.Type == kind && m.Data.Seq == seq && m.Data.Epoch == epoch {
				return
			}
		}
	}
	config := embedded(t)
	config.AllowEgress = loopback
	s := withApp(t, config)
	must(s.API.AddWebhook(t.Context(), app, gitshelf.WebhookRequest{Name: "hook", URL: receiver.URL, Types: []string{"push"}}))
	s.write("rules/kept.md")
	backup := s.backUp()
	s.write("rules/lost.md")
	lost := s.write("rules/lost-too.md")
	await(gitshelf.EventPush, lost.Seq, 1)

	restored := s.loseAndRestore(backup, gitserver.RestoreOptions{})
	await(gitshelf.EventProjectRestored, restored.Epoch, restored.Epoch)
	await(gitshelf.EventPush, s.write("rules/new.md").Seq, restored.Epoch)

	// The numbers that a restore skips are no backlog.
	receiver.Close()
	s.loseAndRestore(backup, gitserver.RestoreOptions{})
	if backlog := must(s.API.ListWebhooks(t.Context(), app))[0].Backlog; backlog < 1 || backlog > int64(len(s.Events(app, ""))) {
		t.Errorf("the backlog is %d", backlog)
	}
}

func (s *site) awaitMirror(state gitshelf.MirrorState) (status gitshelf.MirrorStatus) {
	testbed.Eventually(s.t, "the mirror is "+string(state), func() bool {
		status = must(s.API.Mirror(s.t.Context(), app, "forge"))
		return status.State == state
	})
	return status
}

func TestMirror_thatIsAheadOfTheBackupKeepsItsWork(t *testing.T) {
	testbed.Slow(t)
	forge, config := forgetest.Start(t), embedded(t)
	config.AllowEgress, config.CAFile = loopback, forge.CAFile
	remote, s := forge.EmptyRepo(app), withApp(t, config)
	must(s.API.SetMirror(t.Context(), app, "forge", gitshelf.MirrorRequest{URL: remote.URL, MirrorSecret: gitshelf.MirrorSecret{Token: forge.WriteToken}}))
	s.awaitMirror(gitshelf.MirrorSynced)
	backup := s.backUp()
	onBranch := edit("memory/branch.md", "lost")
	onBranch.Branch = "later"
	branch, lost := must(s.API.Commit(t.Context(), app, onBranch)), s.write("memory/lost.md")
	s.awaitMirror(gitshelf.MirrorSynced)

	s.loseAndRestore(backup, gitserver.RestoreOptions{})
	fix := s.awaitMirror(gitshelf.MirrorDiverged).Fix
	written := s.write("memory/new.md")
	testbed.Eventually(t, "the mirror tries the new commit", func() bool { return s.awaitMirror(gitshelf.MirrorDiverged).TriedSeq >= written.Seq })
	equal(t, "the remote's main", remote.Ref("refs/heads/main"), lost.After)
	equal(t, "the remote's later branch", remote.Ref("refs/heads/later"), branch.After)

	// The fix brings the lost work back from the mirror.
	remote.SetAnonymous(true)
	admin := s.Repo(testbed.AdminToken)
	admin.Env = append(admin.Env, "GITSHELF_URL="+s.URL, "GITSHELF_TOKEN="+testbed.AdminToken, "GITSHELF_CA_FILE="+forge.CAFile, "GIT_SSL_CAINFO="+forge.CAFile)
	admin.Shell(strings.Split(fix, "\n")[1])
	s.awaitMirror(gitshelf.MirrorSynced)
	equal(t, "the lost file", read(t, s.API, app, "", "memory/lost.md"), "# memory/lost.md\n")
}
