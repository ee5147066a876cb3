package webhooks

import (
	"context"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// oneQueue is a journal with one webhook, which is an event behind.
type oneQueue struct {
	journal.Journal
	version int64
}

func (q *oneQueue) WebhookCursor(_ context.Context, key journal.WebhookKey) (journal.WebhookCursor, error) {
	return journal.WebhookCursor{WebhookKey: key, Seq: 1, Version: q.version}, nil
}

func (*oneQueue) Project(context.Context, string) (journal.Project, error) {
	return journal.Project{Project: gitshelf.Project{Seq: 2}}, nil
}

func (*oneQueue) Webhook(context.Context, string) (journal.Webhook, error) {
	return journal.Webhook{}, nil
}

func TestLook_aChangeElsewhereOutdatesADelivery(t *testing.T) {
	stored, key := &oneQueue{version: 1}, journal.WebhookKey{WebhookID: "hook"}
	s := &Service{Config: Config{Journal: stored, Now: time.Now}}
	defer s.sending.begin(journal.WebhookCursor{WebhookKey: key, Version: 1})()
	before := expect.Must(s.look(t.Context(), key))
	stored.version++
	if after := expect.Must(s.look(t.Context(), key)); after.Settings == before.Settings || !after.Due {
		t.Errorf("%+v became %+v", before, after)
	}
}
