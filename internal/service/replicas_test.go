package service

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// These replicas share a SQLite journal, so no notification ever reaches them.

func TestWatch_crossesReplicasWithoutNotifications(t *testing.T) {
	s := newStores(t)
	writer, watcher := s.replica(nil), s.replica(nil)
	token, err := writer.Demands.CreateToken(t.Context(), asAdmin, shelf, gitshelf.TokenRequest{Demand: "d", Access: gitshelf.AccessRead})
	s.check(err)
	caller, err := s.config.Authority.Authenticate(t.Context(), token.Token)
	s.check(err)
	first, err := s.put(writer, asAdmin, "", "index/first.md", "first")
	s.check(err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	events, err := watcher.Events.Watch(ctx, access.Call{Caller: caller}, shelf, gitshelf.EventQuery{After: first.Seq - 1, Type: gitshelf.EventPush})
	s.check(err)
	var seen int
	for _, err = range events {
		switch seen++; {
		case err != nil:
		case seen == 1:
			_, err := s.put(writer, asAdmin, "", "index/second.md", "second")
			s.check(err)
		default:
			s.check(writer.Demands.RevokeToken(ctx, asAdmin, shelf, token.ID))
		}
	}
	if seen != 3 || !errors.Is(err, gitshelf.ErrUnauthenticated) {
		t.Errorf("the stream ended with %v at its item %d", err, seen)
	}
}

func TestCommit_aRepeatOnAnotherReplicaIsNotTakenForTheLostWrite(t *testing.T) {
	s, keyed := newStores(t), access.Call{Caller: auth.Admin(), IdempotencyKey: "key"}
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
	refs, _, err := cutOff.Reads.Refs(t.Context(), asAdmin, shelf, input.Page{})
	if s.check(err); told.After != landed.After || refs[0].ID != landed.After {
		t.Errorf("the journal has %s; the replica answered %s, and serves %s", landed.After, told.After, refs[0].ID)
	}
}

// The version is how another server, which is sending, learns of the change.
func TestWebhooks_aChangeAdvancesTheCursorsVersion(t *testing.T) {
	f, ctx := newWebhookFixture(t), t.Context()
	f.service.Webhooks.Close()
	project, err := f.config.Journal.LiveProject(ctx, shelf)
	f.check(err)
	rows, err := f.config.Journal.Webhooks(ctx, journal.Scope{ProjectUID: project.UID})
	f.check(err)
	key := journal.WebhookKey{WebhookID: rows[0].ID, ProjectUID: project.UID}
	for name, change := range map[string]func() (gitshelf.Webhook, error){
		"replay": func() (gitshelf.Webhook, error) {
			return f.service.Webhooks.Replay(ctx, asAdmin, shelfScope, "hook", gitshelf.WebhookReplay{From: 1})
		},
		"new filter": func() (gitshelf.Webhook, error) {
			return f.service.Webhooks.Update(ctx, asAdmin, shelfScope, "hook", gitshelf.WebhookSettings{Types: []string{"push"}})
		},
	} {
		before, beforeErr := f.config.Journal.WebhookCursor(ctx, key)
		_, changeErr := change()
		after, afterErr := f.config.Journal.WebhookCursor(ctx, key)
		if f.check(errors.Join(beforeErr, changeErr, afterErr)); after.Version <= before.Version {
			t.Errorf("after a %s, %+v became %+v", name, before, after)
		}
	}
}
