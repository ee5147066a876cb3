package service

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// These replicas share a SQLite journal, so no notification ever reaches them.

func TestWatch_crossesReplicasWithoutNotifications(t *testing.T) {
	s := newStores(t)
	writer, watcher := s.replica(nil), s.replica(nil)
	token, err := writer.CreateToken(t.Context(), asAdmin, shelf, gitshelf.TokenRequest{Demand: "d", Access: gitshelf.AccessRead})
	s.check(err)
	caller, err := s.config.Authority.Authenticate(t.Context(), token.Token)
	s.check(err)
	first, err := s.put(writer, asAdmin, "", "index/first.md", "first")
	s.check(err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	events, err := watcher.WatchEvents(ctx, Call{Caller: caller}, shelf, gitshelf.EventQuery{After: first.Seq - 1, Type: gitshelf.EventPush})
	s.check(err)
	var seen int
	for _, err = range events {
		switch seen++; {
		case err != nil:
		case seen == 1:
			_, err := s.put(writer, asAdmin, "", "index/second.md", "second")
			s.check(err)
		default:
			s.check(writer.RevokeToken(ctx, asAdmin, shelf, token.ID))
		}
	}
	if seen != 3 || !errors.Is(err, gitshelf.ErrUnauthenticated) {
		t.Errorf("the stream ended with %v at its item %d", err, seen)
	}
}

func TestCommit_aRepeatOnAnotherReplicaIsNotTakenForTheLostWrite(t *testing.T) {
	s, keyed := newStores(t), Call{Caller: auth.Admin(), IdempotencyKey: "key"}
	s.config.Now = func() time.Time { return time.Now().Add(time.Hour) } // so that its commit is another
	other := s.replica(nil)
	s.config.Now = nil
	var landed gitshelf.Event
	cutOff := s.replica(func(func() error) (err error) {
		landed, err = s.put(other, keyed, "", "memory/a.md", "a")
		return errors.Join(err, errors.New("the connection was lost"))
	})
	told, err := s.put(cutOff, keyed, "", "memory/a.md", "a")
	s.check(err)
	refs, err := cutOff.Refs(t.Context(), asAdmin, shelf)
	if s.check(err); told.After != landed.After || refs[0].ID != landed.After {
		t.Errorf("the journal has %s; the replica answered %s, and serves %s", landed.After, told.After, refs[0].ID)
	}
}

func TestWebhooks_aChangeElsewhereOutdatesADelivery(t *testing.T) {
	f, ctx := newWebhookFixture(t), t.Context()
	f.service.webhooks.close()
	project, err := f.config.Journal.LiveProject(ctx, shelf)
	f.check(err)
	rows, err := f.config.Journal.Webhooks(ctx, journal.Scope{ProjectUID: project.UID})
	f.check(err)
	key, work := journal.WebhookKey{WebhookID: rows[0].ID, ProjectUID: project.UID}, f.service.webhooks
	for name, change := range map[string]func() (gitshelf.Webhook, error){
		"replay": func() (gitshelf.Webhook, error) {
			return f.service.ReplayWebhook(ctx, asAdmin, shelfScope, "hook", gitshelf.WebhookReplay{From: 1})
		},
		"new filter": func() (gitshelf.Webhook, error) {
			return f.service.UpdateWebhook(ctx, asAdmin, shelfScope, "hook", gitshelf.WebhookSettings{Types: []string{"push"}})
		},
	} {
		cursor, err := f.config.Journal.WebhookCursor(ctx, key)
		f.check(err)
		end := work.sending.begin(cursor)
		before, beforeErr := work.look(ctx, key)
		_, changeErr := change()
		after, afterErr := work.look(ctx, key)
		end()
		if f.check(errors.Join(beforeErr, changeErr, afterErr)); after.Settings == before.Settings || !after.Due {
			t.Errorf("after a %s, %+v became %+v", name, before, after)
		}
	}
}
