package webhook

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestDelivery_isASignedCloudEvent(t *testing.T) {
	w, r := start(t), listen(t)
	secret := w.add(app, r)
	agent := w.Clone(app, w.Mint(app, gitshelf.TokenRequest{Demand: "work"}).Token)
	agent.Save("memory/a.md", "# A")
	agent.Git("push")
	w.settle(app)

	events, messages := w.Events(app, "")[2:], r.got()
	expect.Equal(t, "the seqs", r.taken(app), span(3, 5))
	for i, m := range messages {
		expect.Equal(t, "the data", m.Data, events[i])
		expect.Equal(t, "the envelope",
			[]string{m.SpecVersion, m.ID, m.Source, m.Type, m.Subject, m.DataContentType, m.request.Method, m.request.Header.Get("Content-Type")},
			[]string{"1.0", m.request.Header.Get("webhook-id"), "urn:uuid:" + expect.Must(w.API.Project(t.Context(), app)).UID, "gitshelf." + string(events[i].Type),
				events[i].Ref, "application/json", "POST", "application/cloudevents+json; charset=utf-8"})
		if !m.signedBy(secret) || m.signedBy("whsec_AAAA") || !m.Time.Equal(events[i].Time) || strings.Contains(m.ID, ".") {
			t.Errorf("bad signature, time or id: %v %s", m.request.Header, m.body)
		}
	}
	newest := w.log(app)[0]
	expect.Equal(t, "the log", fmt.Sprint(newest.Number, newest.Seq, newest.Status, newest.Error, newest.MessageID), fmt.Sprint(3, 5, 204, "", messages[2].ID))
	expect.Contains(t, w.get("/metrics"), `gitshelf_webhook_deliveries_total{result="ok"} 3`)
}

func TestDelivery_filters(t *testing.T) {
	w, r := start(t), listen(t)
	expect.Must(w.API.AddWebhook(t.Context(), app, gitshelf.WebhookRequest{Name: "hook", URL: r.URL, Types: []string{"push", "token.*"}, Paths: []string{"memory/"}}))
	w.write(app, "rules/a.md")
	wanted := w.write(app, "rules/a.md", "memory/a.md")
	w.Mint(app, gitshelf.TokenRequest{Demand: "work"})
	w.write(app, "index/memory/a.md")
	w.settle(app)
	expect.Equal(t, "the seqs", r.taken(app), []int64{wanted, wanted + 2})
}

func TestDelivery_staysInOrderThroughFailures(t *testing.T) {
	w, r := start(t), listen(t)
	attempts := 0
	r.answerBy(func(message) int {
		attempts++
		return []int{204, 500, 410, 200, 302, 404}[attempts%6]
	})
	w.add(app, r)
	var last int64
	for range 12 {
		last = w.write(app, "rules/a.md")
	}
	w.settle(app)
	expect.Equal(t, "the seqs", r.taken(app), span(3, last))
	messages := r.got()
	for i, m := range messages[1:] {
		if before := messages[i]; (m.ID == before.ID) != (before.status >= 300) {
			t.Errorf("after %d for %s came %s", before.status, before.ID, m.ID)
		}
	}
	expect.Equal(t, "the length of the log", len(w.log(app)), len(messages))
	expect.Equal(t, "the items", len(expect.Must(w.API.ListAttention(t.Context(), app, client.AttentionFilter{}))), 0)
}

func TestDelivery_backsOff(t *testing.T) {
	w, r := start(t), listen(t)
	r.answerAll(http.StatusBadGateway)
	w.add(app, r)
	w.write(app, "rules/a.md")
	r.await(9)
	log := w.log(app)
	slices.Reverse(log)
	for i, attempt := range log[:7] {
		wait, longest := attempt.RetryAt.Sub(attempt.Time), 2*time.Millisecond<<i
		if wait < longest/2 || wait > longest || log[i+1].Time.Before(attempt.RetryAt) {
			t.Errorf("attempt %d waits %s, and the next is at %s", i+1, wait, log[i+1].Time.Sub(attempt.Time))
		}
	}
}

func TestDelivery_obeysRetryAfterAcrossARestart(t *testing.T) {
	w, r, other := start(t), listen(t), listen(t)
	r.answerAll(http.StatusTooManyRequests)
	w.add(app, r, "push")
	w.add("acme", other, "push")
	seq := w.write(app, "rules/a.md")
	testbed.Eventually(t, "it has failed", func() bool { return w.status(app).State == gitshelf.WebhookFailing })
	attempt := w.log(app)[0]
	expect.Equal(t, "the wait", attempt.RetryAt.Sub(attempt.Time), 10*time.Minute)

	w.Restart()
	testbed.Eventually(t, "the metrics show it", func() bool { return strings.Contains(w.get("/metrics"), "\ngitshelf_webhooks_failing 1\n") })
	w.write(app, "rules/a.md")
	w.settle("acme")
	expect.Equal(t, "the attempts", len(r.got()), 1)
	expect.Equal(t, "the backlog", w.status(app).Backlog, 2)

	r.answerAll(http.StatusOK)
	w.replay(app, gitshelf.WebhookReplay{From: seq + 1})
	w.settle(app)
	expect.Equal(t, "the seqs", r.taken(app), span(seq, seq+1))
}

func TestDelivery_survivesAKill(t *testing.T) {
	w, r := start(t), listen(t)
	w.add("acme", r)
	w.write(app, "rules/a.md")
	w.settle("acme")
	r.answerAll(0)
	w.write(app, "rules/a.md")
	inFlight := r.await(2)[1]
	last := w.write(app, "rules/a.md")
	w.Create("acme/new", gitshelf.KindPlain)
	r.await(3)
	w.Kill()

	r.answerAll(http.StatusOK)
	w.Restart()
	w.settle("acme")
	expect.Equal(t, "the seqs", r.taken(app), span(2, last))
	expect.Equal(t, "the new project's", r.taken("acme/new"), span(1, 1))
	if !slices.ContainsFunc(r.got()[3:], func(m message) bool { return m.ID == inFlight.ID }) {
		t.Error("the message in flight came again under another id")
	}
}

func TestDelivery_aHungReceiverDelaysNothingElse(t *testing.T) {
	w, hung, healthy := start(t), listen(t), listen(t)
	hung.answerAll(0)
	w.add(app, hung)
	w.add("acme", healthy)
	w.write(app, "rules/a.md")
	held := hung.await(1)[0]
	last := w.write(app, "rules/a.md")
	w.settle("acme")
	expect.Equal(t, "the other's seqs", healthy.taken(app), span(3, last))

	expect.Must(0, w.API.RemoveWebhook(t.Context(), app, "hook"))
	<-held.request.Context().Done()
	hung.answerAll(http.StatusOK)
	w.write(app, "rules/a.md")
	w.settle("acme")
	expect.Equal(t, "the seqs after its removal", hung.taken(app), nil)
}

func TestReplay_winsOverADeliveryInFlight(t *testing.T) {
	w, r := start(t), listen(t)
	secret := w.add(app, r)
	w.write(app, "rules/a.md")
	w.settle(app)
	r.answerAll(0)
	last := w.write(app, "rules/a.md")
	first := r.await(2)[0]

	r.answerAll(http.StatusOK)
	w.replay(app, gitshelf.WebhookReplay{From: 1})
	w.settle(app)
	expect.Equal(t, "the seqs", r.taken(app), append([]int64{3}, span(1, last+1)...))
	messages := r.got()
	again := messages[len(messages)-3]
	if again.ID != first.ID || string(again.body) != string(first.body) || !again.signedBy(secret) {
		t.Errorf("first %s\nagain %s", first.body, again.body)
	}
	expect.Equal(t, "the replay's event", messages[len(messages)-1].Data.Webhook.Replay, &gitshelf.WebhookReplay{Project: app, From: 1})
}

func TestOrganisation_coversItsProjectsOnly(t *testing.T) {
	w, r := start(t), listen(t)
	ctx := t.Context()
	w.write(app, "rules/before.md")
	w.add("acme", r)
	for _, name := range []string{"acme/later", "acme-two/app"} {
		w.Create(name, gitshelf.KindShelf)
		w.write(name, "rules/a.md")
	}
	w.write(app, "rules/a.md")
	expect.Must(0, w.API.DeleteProject(ctx, "acme/later"))
	w.settle("acme")
	expect.Equal(t, "the older project's", r.taken(app), span(3, 3))
	expect.Equal(t, "the later one's, to its deletion", r.taken("acme/later"), span(1, 3))

	w.replay("acme", gitshelf.WebhookReplay{Project: "acme/later", From: 3})
	w.settle("acme")
	expect.Equal(t, "the deleted one's, replayed", r.taken("acme/later"), []int64{1, 2, 3, 3})

	expect.Must(w.API.UndeleteProject(ctx, "acme/later", "acme-two/moved"))
	w.write("acme-two/moved", "rules/a.md")
	w.Restart()
	w.replay("acme", gitshelf.WebhookReplay{Project: app, From: 2})
	w.settle("acme")
	expect.Equal(t, "the replayed project's", r.taken(app), []int64{3, 2, 3})
	expect.Equal(t, "the requests in all", len(r.got()), 7)
}
