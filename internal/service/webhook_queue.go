package service

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/webhook"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const webhookPage = 100

// webhookQueue is one project's events on their way to one webhook, as the
// journal had them a moment ago. If it has changed since, saving fails.
type webhookQueue struct {
	*Service
	webhook journal.Webhook
	project journal.Project
	cursor  journal.WebhookCursor
}

// drain returns when the queue is empty, or must wait to try again.
func (w *webhookWork) drain(ctx context.Context, key journal.WebhookKey) error {
	for {
		q := &webhookQueue{Service: w.service}
		if more, err := q.step(ctx, key); !errors.Is(err, journal.ErrMoved) && (err != nil || !more) {
			return err
		}
	}
}

// load fails with journal.ErrNotFound if the project or the webhook is gone.
func (q *webhookQueue) load(ctx context.Context, key journal.WebhookKey) (err error) {
	// The cursor first, so that a change to the others outdates its version.
	if q.cursor, err = q.journal.WebhookCursor(ctx, key); err != nil {
		return err
	}
	if q.project, err = q.journal.Project(ctx, key.ProjectUID); err != nil {
		return err
	}
	q.webhook, err = q.journal.Webhook(ctx, key.WebhookID)
	return err
}

func (q *webhookQueue) step(ctx context.Context, key journal.WebhookKey) (more bool, _ error) {
	switch err := q.load(ctx, key); {
	case errors.Is(err, journal.ErrNotFound):
		return false, q.end(ctx)
	case err != nil, q.hasEnded():
		return false, err
	case q.abandoned():
		return false, q.advance(ctx, q.project.Position(), nil)
	case q.cursor.RetryAt.After(q.now()):
		return false, nil
	}
	return q.deliverPage(ctx)
}

func (q *webhookQueue) isUnstored() bool { return q.cursor.Seq == 0 && q.cursor.Version == 0 }

func (q *webhookQueue) hasEnded() bool { return !q.covered() && q.isUnstored() }

func (q *webhookQueue) deliverPage(ctx context.Context) (more bool, _ error) {
	events, more, err := q.journal.Events(ctx, q.project.UID, journal.EventQuery{After: q.cursor.Seq, Limit: webhookPage})
	if err != nil {
		return false, err
	}
	saved := q.cursor.Seq
	for i, event := range events {
		if q.leavesOrg(event) {
			return false, q.end(ctx)
		}
		if webhook.Wants(q.webhook.Webhook, event) {
			if delivered, err := q.deliver(ctx, event); err != nil {
				return false, err
			} else if !delivered {
				return true, q.alertIfDue(ctx, events[i:])
			}
			saved = event.Seq
		}
		q.cursor.Seq, q.cursor.SeqUID = event.Seq, event.UID
	}
	// An outage also ends when the event that failed is skipped or filtered out.
	if q.cursor.Seq == saved && q.cursor.Outage.Since.IsZero() {
		return more, nil
	}
	return more, q.advance(ctx, journal.Position{Seq: q.cursor.Seq, UID: q.cursor.SeqUID}, nil)
}

// abandoned reports whether a failing webhook's own project is deleted for good,
// so that nobody could mend or remove it any more.
func (q *webhookQueue) abandoned() bool {
	deleted := q.project.DeletedAt
	return q.webhook.Scope.Org == "" && !q.cursor.Outage.Since.IsZero() && !deleted.IsZero() && q.now().Sub(deleted) > gitshelf.UndeleteWindow
}

// covered is false once the project has moved to another organisation.
func (q *webhookQueue) covered() bool {
	return q.webhook.Scope.Org == "" || q.webhook.Scope.Org == orgOfProject(q.project.Name)
}

// leavesOrg reports whether the event restores the project, for good, under
// another organisation's name. Nothing from there on is this webhook's to see.
func (q *webhookQueue) leavesOrg(event gitshelf.Event) bool {
	org := q.webhook.Scope.Org
	leaves := org != "" && event.Type == gitshelf.EventProjectUndeleted && orgOfProject(event.Project.Name) != org
	cameBack := q.covered() && event.Seq <= q.project.Seq
	return leaves && !cameBack
}

func (q *webhookQueue) deliver(ctx context.Context, event gitshelf.Event) (delivered bool, _ error) {
	message, err := webhook.NewMessage(q.project.Project, event)
	if err != nil {
		return false, err
	}
	outcome, err := q.send(ctx, message)
	if err != nil {
		return false, err
	}
	// What was sent is recorded even if the server is stopping.
	ctx = context.WithoutCancel(ctx)
	q.webhooks.count(outcome)
	entry := &gitshelf.WebhookDelivery{
		Time: q.now(), Project: q.project.Name, Seq: event.Seq, Type: event.Type, MessageID: message.ID,
		Status: outcome.Status, Error: outcome.Failure, DurationMillis: outcome.Took.Milliseconds(),
	}
	if outcome.Failure == "" {
		return true, q.advance(ctx, journal.Position{Seq: event.Seq, UID: event.UID}, entry)
	}
	entry.RetryAt = entry.Time.Add(max(q.backoff(), outcome.RetryAfter)).Truncate(time.Millisecond)
	if q.cursor.Outage.Since.IsZero() {
		q.cursor.Outage.Since = entry.Time
		q.config.Log.Warn("a webhook is failing", "project", q.project.Name, "webhook", q.webhook.Name, "cause", outcome.Failure)
	}
	q.cursor.Failures, q.cursor.RetryAt, q.cursor.Outage.LastError = q.cursor.Failures+1, entry.RetryAt, outcome.Failure
	return false, q.save(ctx, entry)
}

func (q *webhookQueue) send(ctx context.Context, message webhook.Message) (webhook.Outcome, error) {
	defer q.webhooks.sending.begin(q.cursor)()
	endpoint, err := q.readEndpoint(ctx, q.webhook)
	if err == nil {
		return q.webhooks.sender.Send(ctx, endpoint, message)
	}
	if now, _ := q.journal.Webhook(ctx, q.webhook.ID); now.VaultID != q.webhook.VaultID {
		return webhook.Outcome{}, journal.ErrMoved
	}
	q.config.Log.Warn("could not read a webhook's secret", "webhook", q.webhook.Name, "cause", err)
	return webhook.Outcome{Failure: "the server could not read the webhook's URL and secret from its vault"}, ctx.Err()
}

func (q *webhookQueue) backoff() time.Duration {
	longest := q.config.RetryDelay * time.Duration(min(1<<min(q.cursor.Failures, 16), webhookBackoffCeiling))
	return longest/2 + rand.N(longest/2+1)
}

// advance moves the cursor, and ends the outage if there is one.
func (q *webhookQueue) advance(ctx context.Context, to journal.Position, entry *gitshelf.WebhookDelivery) error {
	if err := q.resolveAlert(ctx); err != nil {
		return err
	}
	q.cursor = journal.WebhookCursor{WebhookKey: q.cursor.WebhookKey, Seq: to.Seq, SeqUID: to.UID, Version: q.cursor.Version}
	return q.save(ctx, entry)
}

func (q *webhookQueue) save(ctx context.Context, entry *gitshelf.WebhookDelivery) error {
	err := q.journal.SaveWebhookCursor(ctx, q.cursor, entry)
	q.cursor.Version++
	return err
}

// end forgets a queue whose webhook or project has gone.
func (q *webhookQueue) end(ctx context.Context) error {
	if err := q.resolveAlert(ctx); err != nil {
		return err
	}
	return q.journal.DeleteWebhookCursor(ctx, q.cursor.WebhookKey)
}
