package sqldb

import (
	"context"
	"database/sql"
	"errors"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	insertWebhook  = `INSERT INTO webhooks (id, org, project_uid, name, deliveries, body) VALUES ($1, $2, $3, $4, 0, $5)`
	updateWebhook  = `UPDATE webhooks SET body = $2 WHERE id = $1`
	deleteWebhook  = `DELETE FROM webhooks WHERE id = $1`
	selectWebhook  = `SELECT body FROM webhooks WHERE id = $1`
	selectWebhooks = `SELECT body FROM webhooks WHERE org = $1 AND project_uid = $2 ORDER BY name`

	startProjectCursor = `INSERT INTO webhook_cursors (webhook_id, project_uid, seq) SELECT $1, uid, seq FROM projects WHERE uid = $2`
	// Live and deleted projects each have their own index. '0' is the byte after '/'.
	startOrgCursors = `INSERT INTO webhook_cursors (webhook_id, project_uid, seq)
		SELECT $1, uid, seq FROM projects WHERE name > $2 || '/' AND name < $2 || '0' AND deleted_at IS NULL UNION ALL
		SELECT $1, uid, seq FROM projects WHERE name > $2 || '/' AND name < $2 || '0' AND deletion IS NOT NULL`

	alterCursors = `UPDATE webhook_cursors SET version = version + 1, failures = 0, retry_at = NULL`
	renewCursors = alterCursors + ` WHERE webhook_id = $1`
	rewindCursor = alterCursors + `, seq = CASE WHEN $4 OR seq > $3 THEN $3 ELSE seq END WHERE webhook_id = $1 AND project_uid = $2`

	deleteHealthyCursors = `DELETE FROM webhook_cursors WHERE webhook_id = $1 AND outage IS NULL`
	deleteDeliveries     = `DELETE FROM webhook_deliveries WHERE webhook_id = $1`
)

func storeProjectWebhooks(s session, write journal.Write) error {
	return storeWebhooks(s, write.WebhookRows)
}

func storeOrgWebhooks(s session, change journal.Change) error {
	return storeWebhooks(s, change.WebhookRows)
}

func storeWebhooks(s session, rows journal.WebhookRows) (err error) {
	for _, webhook := range rows.AddedWebhooks {
		err = errors.Join(err, addWebhook(s, webhook))
	}
	for _, webhook := range rows.ChangedWebhooks {
		err = errors.Join(err, changeWebhook(s, webhook))
	}
	for _, id := range rows.RemovedWebhooks {
		err = errors.Join(err, s.do(deleteWebhook, id), s.do(deleteHealthyCursors, id), s.do(deleteDeliveries, id))
	}
	for _, to := range rows.WebhookRewinds {
		err = errors.Join(err, s.do(ensureCursor, to.WebhookID, to.ProjectUID), s.do(rewindCursor, to.WebhookID, to.ProjectUID, to.Seq, to.Skip))
	}
	return err
}

func addWebhook(s session, webhook journal.Webhook) error {
	body, err := encodeBody(webhook)
	if err != nil {
		return err
	}
	if err := s.do(insertWebhook, webhook.ID, webhook.Scope.Org, webhook.Scope.ProjectUID, webhook.Name, body); err != nil {
		return err
	}
	if webhook.Scope.Org != "" {
		return s.do(startOrgCursors, webhook.ID, webhook.Scope.Org)
	}
	return s.do(startProjectCursor, webhook.ID, webhook.Scope.ProjectUID)
}

func changeWebhook(s session, webhook journal.Webhook) error {
	body, err := encodeBody(webhook)
	if err != nil {
		return err
	}
	return errors.Join(s.do(updateWebhook, webhook.ID, body), s.do(renewCursors, webhook.ID))
}

// Webhook implements journal.Webhooks.
func (db *DB) Webhook(ctx context.Context, id string) (journal.Webhook, error) {
	return firstRow(readAll(ctx, db, scanWebhook, selectWebhook, id))
}

// Webhooks implements journal.Webhooks.
func (db *DB) Webhooks(ctx context.Context, scope journal.Scope) ([]journal.Webhook, error) {
	return readAll(ctx, db, scanWebhook, selectWebhooks, scope.Org, scope.ProjectUID)
}

func scanWebhook(rows *sql.Rows) (journal.Webhook, error) { return scanBody[journal.Webhook](rows) }
