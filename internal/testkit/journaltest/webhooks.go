package journaltest

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func webhooks(f fixture) {
	for name, test := range map[string]func(fixture, string){
		"rows": webhookRows, "backlog": webhookBacklog, "cursor": webhookCursor, "log": webhookLog,
	} {
		f.Run(name, func(t *testing.T) { test(fixture{t, f.j}, name) })
	}
}

func newWebhook(name string, scope journal.Scope) journal.Webhook {
	return journal.Webhook{
		Webhook: gitshelf.Webhook{Name: name, ID: rand.Text(), Types: []string{"push"}, KeyVersion: 1, CreatedAt: noon},
		Scope:   scope, Origin: "https://example.com", VaultID: rand.Text(),
	}
}

func (f fixture) recordWebhooks(rows journal.WebhookRows) {
	f.Helper()
	seq := read(f.j.DirectorySeq(f.Context())).must(f)
	f.ok(f.j.Record(f.Context(), journal.Change{ID: rand.Text(), Event: gitshelf.AuditEvent{Seq: seq + 1}, WebhookRows: rows}))
}

// watched returns the cursor of a new project's webhook, which is at its second event.
func (f fixture) watched(org string) (journal.Webhook, journal.WebhookCursor) {
	project := f.create(org + "/app")
	webhook, write := newWebhook("own", journal.Scope{ProjectUID: project.UID}), writeTo(project)
	write.AddedWebhooks = []journal.Webhook{webhook}
	f.append(write)
	return webhook, f.cursor(journal.WebhookKey{WebhookID: webhook.ID, ProjectUID: project.UID})
}

func (f fixture) cursor(key journal.WebhookKey) journal.WebhookCursor {
	f.Helper()
	return read(f.j.WebhookCursor(f.Context(), key)).must(f)
}

// backlog maps the names of projects to their numbers of events.
func (f fixture) backlog(query, webhookID string) map[string]int64 {
	events := map[string]int64{}
	for _, b := range read(f.j.WebhookBacklog(f.Context(), query)).must(f) {
		if b.WebhookID == webhookID || query != "" {
			events[f.project(b.ProjectUID).Name] += b.Events
		}
	}
	return events
}

func webhookRows(f fixture, org string) {
	own, _ := f.watched(org)
	scope := journal.Scope{Org: org}
	a, b := newWebhook("a", scope), newWebhook("b", scope)
	f.recordWebhooks(journal.WebhookRows{AddedWebhooks: []journal.Webhook{b, a}})
	equal(f, "the organisation's", read(f.j.Webhooks(f.Context(), scope)).must(f), []journal.Webhook{a, b})
	equal(f, "the project's", read(f.j.Webhooks(f.Context(), own.Scope)).must(f), []journal.Webhook{own})

	a.Paths, a.VaultID = []string{"memory/"}, "another"
	f.recordWebhooks(journal.WebhookRows{ChangedWebhooks: []journal.Webhook{a}, RemovedWebhooks: []string{b.ID}})
	equal(f, "the changed one", read(f.j.Webhook(f.Context(), a.ID)).must(f), a)
	f.fails("the removed one", read(f.j.Webhook(f.Context(), b.ID)).err, journal.ErrNotFound)
}

func webhookBacklog(f fixture, org string) {
	old, deleted := f.create(org+"/old"), f.setDeleted(f.create(org+"/deleted"), noon)
	f.create(org + "/quiet")
	webhook := newWebhook("all", journal.Scope{Org: org})
	f.recordWebhooks(journal.WebhookRows{AddedWebhooks: []journal.Webhook{webhook}})
	equal(f, "at the start", f.backlog(webhook.ID, webhook.ID), map[string]int64{})

	f.append(writeTo(old))
	f.setDeleted(deleted, time.Time{})
	f.append(writeTo(f.create(org + "/new")))
	f.setDeleted(f.create(org+"/brief"), noon)
	f.create(org + "-two/app")
	f.create(org + "0/app")
	want := map[string]int64{org + "/old": 1, org + "/deleted": 1, org + "/new": 2, org + "/brief": 2}
	equal(f, "its own", f.backlog(webhook.ID, webhook.ID), want)
	equal(f, "among all", f.backlog("", webhook.ID), want)
}

func webhookCursor(f fixture, org string) {
	webhook, cursor := f.watched(org)
	key := cursor.WebhookKey
	equal(f, "a new cursor", cursor, journal.WebhookCursor{WebhookKey: key, Seq: 2})
	cursor.Failures, cursor.RetryAt, cursor.Outage = 3, noon, journal.WebhookOutage{Since: noon, LastError: "down", Alerted: 7}
	f.ok(f.j.SaveWebhookCursor(f.Context(), cursor, nil))
	f.fails("a stale version", f.j.SaveWebhookCursor(f.Context(), cursor, nil), journal.ErrMoved)
	cursor.Version++
	equal(f, "the saved cursor", f.cursor(key), cursor)

	f.recordWebhooks(journal.WebhookRows{ChangedWebhooks: []journal.Webhook{webhook}})
	equal(f, "after a change", f.cursor(key), journal.WebhookCursor{WebhookKey: key, Seq: 2, Version: 2, Outage: cursor.Outage})
	for _, step := range []struct {
		to, want int64
		skip     bool
	}{{0, 0, false}, {1, 0, false}, {2, 2, true}} {
		cursor = f.cursor(key)
		f.recordWebhooks(journal.WebhookRows{WebhookRewinds: []journal.WebhookRewind{{WebhookKey: key, Seq: step.to, Skip: step.skip}}})
		f.fails("a save across a rewind", f.j.SaveWebhookCursor(f.Context(), cursor, nil), journal.ErrMoved)
		equal(f, describe(step), f.cursor(key).Seq, step.want)
	}

	f.recordWebhooks(journal.WebhookRows{RemovedWebhooks: []string{webhook.ID}})
	f.fails("a save after the removal", f.j.SaveWebhookCursor(f.Context(), f.cursor(key), nil), journal.ErrMoved)
	equal(f, "a failing cursor after the removal", f.backlog(webhook.ID, webhook.ID), map[string]int64{org + "/app": 0})
	f.ok(f.j.DeleteWebhookCursor(f.Context(), key))
	equal(f, "after its deletion", f.backlog(webhook.ID, webhook.ID), map[string]int64{})
}

func webhookLog(f fixture, org string) {
	webhook, cursor := f.watched(org)
	delivery := gitshelf.WebhookDelivery{Time: noon, Project: org + "/app", Seq: 1, Status: 204}
	f.ok(f.j.SaveWebhookCursor(f.Context(), cursor, &delivery))
	for range journal.KeptDeliveries + 1 {
		f.fails("a stale version", f.j.SaveWebhookCursor(f.Context(), cursor, &delivery), journal.ErrMoved)
	}
	numbers := func(below int64, limit int) []int64 {
		return pluck(read(f.j.WebhookDeliveries(f.Context(), webhook.ID, below, limit)).must(f), func(d gitshelf.WebhookDelivery) int64 { return d.Number })
	}
	equal(f, "the oldest kept", numbers(5, 0), []int64{4, 3})
	delivery.Number = journal.KeptDeliveries + 2
	equal(f, "the newest", read(f.j.WebhookDeliveries(f.Context(), webhook.ID, 0, 1)).must(f), []gitshelf.WebhookDelivery{delivery})
	f.recordWebhooks(journal.WebhookRows{RemovedWebhooks: []string{webhook.ID}})
	equal(f, "after the removal", numbers(0, 0), nil)
}
