package webhooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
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
func (s *Service) drain(ctx context.Context, key journal.WebhookKey) error {
	for {
		q := &webhookQueue{Service: s}
		if more, err := q.step(ctx, key); !errors.Is(err, journal.ErrMoved) && (err != nil || !more) {
			return err
		}
	}
}

// load fails with journal.ErrNotFound if the project or the webhook is gone.
func (q *webhookQueue) load(ctx context.Context, key journal.WebhookKey) (err error) {
	// The cursor first, so that a change to the others outdates its version.
	if q.cursor, err = q.Journal.WebhookCursor(ctx, key); err != nil {
		return err
	}
	if q.project, err = q.Journal.Project(ctx, key.ProjectUID); err != nil {
		return err
	}
	q.webhook, err = q.Journal.Webhook(ctx, key.WebhookID)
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
	case q.cursor.RetryAt.After(q.Now()):
		return false, nil
	}
	return q.deliverPage(ctx)
}

func (q *webhookQueue) isUnstored() bool { return q.cursor.Seq == 0 && q.cursor.Version == 0 }

func (q *webhookQueue) hasEnded() bool { return !q.covered() && q.isUnstored() }

func (q *webhookQueue) deliverPage(ctx context.Context) (more bool, _ error) {
	events, more, err := q.Journal.Events(ctx, q.project.UID, journal.EventQuery{After: q.cursor.Seq, Limit: webhookPage})
	if err != nil {
		return false, err
	}
	saved := q.cursor.Seq
	for i, event := range events {
		if q.leavesOrg(event) {
			return false, q.end(ctx)
		}
		if Wants(q.webhook.Webhook, event) {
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
	return q.webhook.Scope.Org == "" && !q.cursor.Outage.Since.IsZero() && !deleted.IsZero() && q.Now().Sub(deleted) > gitshelf.UndeleteWindow
}

// covered is false once the project has moved to another organisation.
func (q *webhookQueue) covered() bool {
	return q.webhook.Scope.Org == "" || q.webhook.Scope.Org == access.OrgOf(q.project.Name)
}

// leavesOrg reports whether the event restores the project, for good, under
// another organisation's name. Nothing from there on is this webhook's to see.
func (q *webhookQueue) leavesOrg(event gitshelf.Event) bool {
	org := q.webhook.Scope.Org
	leaves := org != "" && event.Type == gitshelf.EventProjectUndeleted && access.OrgOf(event.Project.Name) != org
	cameBack := q.covered() && event.Seq <= q.project.Seq
	return leaves && !cameBack
}

func (q *webhookQueue) deliver(ctx context.Context, event gitshelf.Event) (delivered bool, _ error) {
	message, err := NewMessage(q.project.Project, event)
	if err != nil {
		return false, err
	}
	outcome, err := q.send(ctx, message)
	if err != nil {
		return false, err
	}
	// What was sent is recorded even if the server is stopping.
	ctx = context.WithoutCancel(ctx)
	q.count(outcome)
	entry := &gitshelf.WebhookDelivery{
		Time: q.Now(), Project: q.project.Name, Seq: event.Seq, Type: event.Type, MessageID: message.ID,
		Status: outcome.Status, Error: outcome.Failure, DurationMillis: outcome.Took.Milliseconds(),
	}
	if outcome.Failure == "" {
		return true, q.advance(ctx, journal.Position{Seq: event.Seq, UID: event.UID}, entry)
	}
	entry.RetryAt = entry.Time.Add(max(q.backoff(), outcome.RetryAfter)).Truncate(time.Millisecond)
	if q.cursor.Outage.Since.IsZero() {
		q.cursor.Outage.Since = entry.Time
		q.Log.Warn("a webhook is failing", "project", q.project.Name, "webhook", q.webhook.Name, "cause", outcome.Failure)
	}
	q.cursor.Failures, q.cursor.RetryAt, q.cursor.Outage.LastError = q.cursor.Failures+1, entry.RetryAt, outcome.Failure
	return false, q.save(ctx, entry)
}

func (q *webhookQueue) send(ctx context.Context, message Message) (Outcome, error) {
	defer q.sending.begin(q.cursor)()
	endpoint, err := q.readEndpoint(ctx, q.webhook)
	if err == nil {
		return q.sender.Send(ctx, endpoint, message)
	}
	if now, _ := q.Journal.Webhook(ctx, q.webhook.ID); now.VaultID != q.webhook.VaultID {
		return Outcome{}, journal.ErrMoved
	}
	q.Log.Warn("could not read a webhook's secret", "webhook", q.webhook.Name, "cause", err)
	return Outcome{Failure: "the server could not read the webhook's URL and secret from its vault"}, ctx.Err()
}

func (q *webhookQueue) backoff() time.Duration {
	return timing.Backoff{First: q.RetryDelay, Longest: webhookBackoffCeiling * q.RetryDelay}.Delay(q.cursor.Failures)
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
	err := q.Journal.SaveWebhookCursor(ctx, q.cursor, entry)
	q.cursor.Version++
	return err
}

// end forgets a queue whose webhook or project has gone.
func (q *webhookQueue) end(ctx context.Context) error {
	if err := q.resolveAlert(ctx); err != nil {
		return err
	}
	return q.Journal.DeleteWebhookCursor(ctx, q.cursor.WebhookKey)
}

func (q *webhookQueue) alertOwner() string { return "webhook:" + q.cursor.WebhookID }

func (q *webhookQueue) standingAlerts(ctx context.Context) ([]journal.AttentionItem, error) {
	return q.Journal.Attention(ctx, q.project.UID, journal.AttentionQuery{Owner: q.alertOwner(), States: journal.Unresolved})
}

// alertIfDue raises one item for an outage, so a dismissed one stays so.
// Waiting starts with the event that failed, and an open item is kept to that.
func (q *webhookQueue) alertIfDue(ctx context.Context, waiting []gitshelf.Event) error {
	outage, seq := &q.cursor.Outage, waiting[0].Seq
	if outage.Alerted == seq || q.Now().Sub(outage.Since) < q.OutageGrace || !q.project.DeletedAt.IsZero() || !q.holdsUpNews(waiting) {
		return nil
	}
	target := q.project.Name + " " + q.webhook.Name
	if org := q.webhook.Scope.Org; org != "" {
		target = org + " " + q.webhook.Name + " --project " + q.project.Name
	}
	item := gitshelf.AttentionItem{
		Kind: gitshelf.AttentionWebhookFailed, Webhook: q.webhook.Name,
		Message: fmt.Sprintf("the webhook %s has been failing since %s, at event %d: %s", q.webhook.Name, outage.Since.Format(time.RFC3339), seq, outage.LastError),
		Fix: fmt.Sprintf("mend the receiver, or give the webhook another URL with gitshelf webhook update. Delivery then resumes by itself; to try now:\n"+
			"  gitshelf webhook replay %s --from %d\n"+
			"if the receiver will never take that event, pass over it:\n"+
			"  gitshelf webhook replay %[1]s --from %[3]d --skip", target, seq, seq+1),
	}
	_, err := q.Writes.Commit(ctx, write.Request{Project: q.project, Decide: func(a *write.Attempt) error {
		standing, err := q.standingAlerts(ctx)
		if dismissed := outage.Alerted != 0 && len(standing) == 0; err != nil || dismissed {
			return err
		}
		return a.SetAlerts(ctx, q.alertOwner(), []write.Alert{{Key: "down", Item: item}})
	}})
	if err != nil {
		return err
	}
	outage.Alerted = seq
	return q.save(context.WithoutCancel(ctx), nil)
}

// holdsUpNews reports whether more waits than events about webhooks' own items.
// An item for those alone would make more of them, without end.
func (q *webhookQueue) holdsUpNews(waiting []gitshelf.Event) bool {
	return waiting[len(waiting)-1].Seq < q.project.Seq || slices.ContainsFunc(waiting, func(event gitshelf.Event) bool {
		return event.Attention == nil || event.Attention.Kind != gitshelf.AttentionWebhookFailed
	})
}

// resolveAlert does not trust Alerted, which is saved after the item is raised.
func (q *webhookQueue) resolveAlert(ctx context.Context) error {
	if q.cursor.Outage.Since.IsZero() {
		return nil
	}
	standing, err := q.standingAlerts(ctx)
	if err != nil || len(standing) == 0 {
		return err
	}
	// Also in a deleted project, or the item would return with it.
	_, err = q.Writes.Commit(ctx, write.Request{Project: q.project, OnDeleted: true, Decide: func(a *write.Attempt) error {
		return a.SetAlerts(ctx, q.alertOwner(), nil)
	}})
	return err
}
