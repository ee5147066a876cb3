package webhook

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (w world) items(state gitshelf.AttentionState) []gitshelf.AttentionItem {
	return expect.Must(w.API.ListAttention(w.t.Context(), app, client.AttentionFilter{State: state}))
}

func (w world) awaitItem(state gitshelf.AttentionState) gitshelf.AttentionItem {
	w.t.Helper()
	testbed.Eventually(w.t, "an item is "+string(state), func() bool { return len(w.items(state)) > 0 })
	return w.items(state)[0]
}

func fixCommands(item gitshelf.AttentionItem) (commands []string) {
	for line := range strings.Lines(item.Fix) {
		if command, ok := strings.CutPrefix(line, "  "); ok {
			commands = append(commands, strings.TrimSpace(command))
		}
	}
	return commands
}

func startImpatient(t *testing.T) (world, *receiver) {
	w, r := start(t, "--outage-grace", "5ms"), listen(t)
	r.answerAll(http.StatusServiceUnavailable)
	return w, r
}

func TestOutage_raisesOneItemThatResolvesItself(t *testing.T) {
	w, r := startImpatient(t)
	w.add(app, r)
	w.write(app, "rules/a.md")
	item := w.awaitItem(gitshelf.AttentionOpen)
	expect.Equal(t, "the item", []string{string(item.Kind), item.Webhook}, []string{"webhook-failed", "hook"})
	expect.Contains(t, item.Message, "at event 3: the receiver answered 503")
	expect.Equal(t, "the last error", w.status(app).LastError, "the receiver answered 503")
	w.Restart()
	r.await(len(r.got()) + 2)

	r.answerAll(http.StatusOK)
	expect.Equal(t, "the resolved item", w.awaitItem(gitshelf.AttentionResolved).ID, item.ID)
	w.settle(app)
	expect.Equal(t, "the push, the opening and the resolution", r.taken(app), span(3, 5))
}

func TestOutage_dismissedItemStaysSoUntilTheNext(t *testing.T) {
	w, r := startImpatient(t)
	w.add(app, r, "push")
	w.write(app, "rules/a.md")
	id := w.awaitItem(gitshelf.AttentionOpen).ID
	r.await(len(r.got()) + 1)
	w.shell().Shell("gitshelf attention resolve acme/app " + id + " --dismiss")
	w.Restart()
	r.await(len(r.got()) + 2)
	expect.Equal(t, "the items", len(w.items("")), 1)

	r.answerAll(http.StatusOK)
	w.settle(app)
	r.answerAll(http.StatusNotFound)
	w.write(app, "rules/a.md")
	expect.Contains(t, w.awaitItem(gitshelf.AttentionOpen).Message, "answered 404")
}

func TestOutage_itemsFeedNoLoop(t *testing.T) {
	w, r := startImpatient(t)
	w.add(app, r)
	w.write(app, "rules/a.md")
	w.awaitItem(gitshelf.AttentionOpen)
	r.answerBy(func(m message) int {
		if m.Data.Attention != nil {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	w.awaitItem(gitshelf.AttentionResolved)
	r.await(len(r.got()) + 6)
	expect.Equal(t, "the items while only their own events wait", len(w.items("")), 1)

	w.write(app, "rules/a.md")
	expect.Contains(t, w.awaitItem(gitshelf.AttentionOpen).Message, "answered 400")
}

func TestOutage_fixesWork(t *testing.T) {
	for _, scope := range []string{app, "acme"} {
		t.Run(scope, func(t *testing.T) {
			w, r := startImpatient(t)
			w.add(scope, r, "push")
			refused := w.write(app, "rules/a.md")
			commands := fixCommands(w.awaitItem(gitshelf.AttentionOpen))
			r.answerBy(func(m message) int {
				if m.Data.Seq == refused {
					return http.StatusTooManyRequests
				}
				return http.StatusOK
			})
			last := w.write(app, "rules/a.md")
			testbed.Eventually(t, "it waits for long", func() bool { return w.log(scope)[0].Status == http.StatusTooManyRequests })
			attempts := len(r.got())
			w.shell().Shell(commands[0])
			expect.Equal(t, "the event that is tried at once", r.await(attempts + 1)[attempts].Data.Seq, refused)

			w.shell().Shell(commands[1])
			w.awaitItem(gitshelf.AttentionResolved)
			w.settle(scope)
			expect.Equal(t, "the seqs", r.taken(app), []int64{last})
		})
	}
}

func TestOutage_itemFollowsASkipToTheNextRefusedEvent(t *testing.T) {
	w, r := startImpatient(t)
	w.add(app, r, "push")
	w.write(app, "rules/a.md")
	first := w.awaitItem(gitshelf.AttentionOpen)
	next := w.write(app, "rules/a.md")
	w.shell().Shell(fixCommands(first)[1])
	testbed.Eventually(t, "the item names the next event", func() bool {
		return strings.Contains(w.awaitItem(gitshelf.AttentionOpen).Message, fmt.Sprintf("at event %d:", next))
	})
	w.shell().Shell(fixCommands(w.awaitItem(gitshelf.AttentionOpen))[1])
	w.settle(app)
	expect.Equal(t, "the open items", len(w.items(gitshelf.AttentionOpen)), 0)
}

func TestOutage_endsWithANewURLOrTheWebhook(t *testing.T) {
	w, r := startImpatient(t)
	moved := listen(t)
	secret := w.add("acme", r, "push")
	seq := w.write(app, "rules/a.md")
	w.awaitItem(gitshelf.AttentionOpen)
	w.shell().Shell("gitshelf webhook update acme hook " + moved.URL)
	w.awaitItem(gitshelf.AttentionResolved)
	if m := moved.await(1)[0]; m.Data.Seq != seq || !m.signedBy(secret) {
		t.Errorf("the new receiver got %s", m.body)
	}

	moved.answerAll(http.StatusGone)
	w.write(app, "rules/a.md")
	w.awaitItem(gitshelf.AttentionOpen)
	expect.Must(0, w.API.RemoveWebhook(t.Context(), "acme", "hook"))
	testbed.Eventually(t, "its item is resolved", func() bool { return len(w.items(gitshelf.AttentionOpen)) == 0 })
}
