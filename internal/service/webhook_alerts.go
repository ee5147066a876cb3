package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

func (q *webhookQueue) alertOwner() string { return "webhook:" + q.cursor.WebhookID }

func (q *webhookQueue) standingAlerts(ctx context.Context) ([]journal.AttentionItem, error) {
	return q.journal.Attention(ctx, q.project.UID, journal.AttentionQuery{Owner: q.alertOwner(), States: unresolved})
}

// alertIfDue raises one item for an outage, so a dismissed one stays so.
// Waiting starts with the event that failed, and an open item is kept to that.
func (q *webhookQueue) alertIfDue(ctx context.Context, waiting []gitshelf.Event) error {
	outage, seq := &q.cursor.Outage, waiting[0].Seq
	if outage.Alerted == seq || q.now().Sub(outage.Since) < q.config.OutageGrace || !q.project.DeletedAt.IsZero() || !q.holdsUpNews(waiting) {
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
	_, err := q.commit(ctx, write{project: q.project, decide: func(a *attempt) error {
		standing, err := q.standingAlerts(ctx)
		if dismissed := outage.Alerted != 0 && len(standing) == 0; err != nil || dismissed {
			return err
		}
		return q.decideAlerts(ctx, a, q.alertOwner(), []alert{{key: "down", item: item}})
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
	_, err = q.commit(ctx, write{project: q.project, onDeleted: true, decide: func(a *attempt) error {
		return q.decideAlerts(ctx, a, q.alertOwner(), nil)
	}})
	return err
}
