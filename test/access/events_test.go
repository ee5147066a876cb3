package access

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// guardedFact is a text that gets into a project's events, and the route that guards it.
type guardedFact struct{ text, route string }

// leaveFacts has an admin do one thing of each kind that the project records.
func (w world) leaveFacts() []guardedFact {
	ctx := w.t.Context()
	admin := w.Client(w.member("quiet-admin", app, gitshelf.AccessAdmin))
	expect.Must(admin.SetMember(ctx, app, client.Grantee{Person: "colleague@example.com"}, gitshelf.AccessRead))
	expect.Must(admin.UpdateProject(ctx, app, gitshelf.ProjectSettings{Authors: gitshelf.AuthorsFlag}))
	expect.Must(admin.AddWebhook(ctx, app, gitshelf.WebhookRequest{
		Name: "payroll-hook", URL: w.URL + "/healthz", Types: []string{"token.never"},
	}))
	expect.Must(admin.SetMirror(ctx, app, "offsite-mirror", gitshelf.MirrorRequest{URL: w.remoteThatIsDown()}))
	expect.Must(admin.CreateToken(ctx, app, gitshelf.TokenRequest{
		Demand: "other", Agent: "other-thread", Access: gitshelf.AccessRead,
	}))
	return []guardedFact{
		{"colleague@example.com", "/members"},
		{"payroll-hook", "/webhooks"},
		{"offsite-mirror", "/mirrors"},
		{"other-thread", "/tokens"},
		{"quiet-admin@example.com", "/tokens"},
	}
}

func TestEvents_showWhatTheRoutesShow(t *testing.T) {
	w := newWorld(t, "--oidc-admin", "group:operators", "--token-rate", "10000", "--allow-egress", "127.0.0.1/32")
	all, facts := w.everyCaller(), w.leaveFacts()
	base := wire.Prefix + "/projects/" + app
	for _, c := range all {
		if c.kind&readers == 0 {
			continue
		}
		page := w.do(c.token, "GET", base+"/events", "")
		events := decode[gitshelf.EventPage](w, page).Events
		for i, event := range events {
			if event.Seq != int64(i+1) {
				t.Fatalf("%s sees a gap before event %d", c.name, event.Seq)
			}
		}
		streamed := w.streamUpTo(c.token, int64(len(events)))
		for _, fact := range facts {
			want := w.do(c.token, "GET", base+fact.route, "").status == http.StatusOK
			if got := strings.Contains(page.body, fact.text); got != want {
				t.Errorf("%s sees %s in a page: %t, but may read %s: %t", c.name, fact.text, got, fact.route, want)
			}
			if got := strings.Contains(streamed, fact.text); got != want {
				t.Errorf("%s sees %s in the stream: %t, but may read %s: %t", c.name, fact.text, got, fact.route, want)
			}
		}
	}
}

func (w world) streamUpTo(token string, last int64) string {
	var text strings.Builder
	for event, err := range w.Client(token).WatchEvents(w.t.Context(), app, 0) {
		expect.NoError(w.t, err)
		text.Write(expect.Must(json.Marshal(event)))
		if event.Seq == last {
			break
		}
	}
	return text.String()
}

func TestEvents_streamWithholdsFromADemotedAdmin(t *testing.T) {
	w := newWorld(t)
	token := w.member("ada", app, gitshelf.AccessAdmin)
	for event, err := range w.Client(token).WatchEvents(t.Context(), app, 0) {
		expect.NoError(t, err)
		switch event.Type {
		case gitshelf.EventMemberAdded:
			if event.Member == nil {
				t.Fatalf("an admin does not see the member: %+v", event)
			}
			w.grant(app, "ada", gitshelf.AccessRead)
		case gitshelf.EventMemberChanged:
			if event.Member != nil || !slices.Equal(event.Withheld, []string{"member"}) {
				t.Errorf("a reader sees %+v", event)
			}
			return
		}
	}
}
