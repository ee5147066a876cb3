package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math"

	"github.com/gitshelf/gitshelf"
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

const (
	ensureCursor = `INSERT INTO webhook_cursors (webhook_id, project_uid, seq) VALUES ($1, $2, 0) ON CONFLICT DO NOTHING`
	saveCursor   = `UPDATE webhook_cursors SET version = version + 1, seq = $4, failures = $5, retry_at = $6, outage = $7
		WHERE webhook_id = $1 AND project_uid = $2 AND version = $3`
	deleteCursor = `DELETE FROM webhook_cursors WHERE webhook_id = $1 AND project_uid = $2`

	// A restore skips to a number above 2^40, and then the events must be counted.
	countBacklog = `CASE WHEN p.seq < 1099511627776 THEN p.seq - c.seq
		ELSE (SELECT COUNT(*) FROM events e WHERE e.project_uid = p.uid AND e.seq > c.seq) END`
	countEvents = `CASE WHEN p.seq < 1099511627776 THEN p.seq ELSE (SELECT COUNT(*) FROM events e WHERE e.project_uid = p.uid) END`

	cursorsWithBacklog = `SELECT c.webhook_id, c.project_uid, c.seq, c.version, c.failures, c.retry_at, c.outage, ` + countBacklog + `
		FROM webhook_cursors c JOIN projects p ON p.uid = c.project_uid WHERE `
	selectCursor = cursorsWithBacklog + `c.webhook_id = $1 AND c.project_uid = $2`
	// A cursor is stored at its first use, so that a project and a webhook that
	// are made at the same moment cannot miss each other.
	unstoredCursors = ` UNION ALL SELECT w.id, p.uid, 0, 0, 0, CAST(NULL AS BIGINT), NULL, ` + countEvents + `
		FROM webhooks w JOIN projects p ON p.name > w.org || '/' AND p.name < w.org || '0'
		WHERE w.id BETWEEN $1 AND $2 AND w.org <> ''
		AND NOT EXISTS (SELECT 1 FROM webhook_cursors c WHERE c.webhook_id = w.id AND c.project_uid = p.uid) AND `
	selectBacklog = cursorsWithBacklog + `c.webhook_id BETWEEN $1 AND $2 AND (p.seq > c.seq OR c.outage IS NOT NULL)` +
		unstoredCursors + `p.deleted_at IS NULL` + unstoredCursors + `p.deletion IS NOT NULL`

	// This also locks the webhook against its removal.
	countDeliveries  = `UPDATE webhooks SET deliveries = deliveries + $2 WHERE id = $1 RETURNING deliveries`
	insertDelivery   = `INSERT INTO webhook_deliveries (webhook_id, number, body) VALUES ($1, $2, $3)`
	trimDeliveries   = `DELETE FROM webhook_deliveries WHERE webhook_id = $1 AND number <= $2`
	selectDeliveries = `SELECT body, number FROM webhook_deliveries WHERE webhook_id = $1 AND number < $2 ORDER BY number DESC LIMIT $3`
)

// WebhookCursor implements journal.Webhooks.
func (db *DB) WebhookCursor(ctx context.Context, key journal.WebhookKey) (journal.WebhookCursor, error) {
	found, err := readAll(ctx, db, scanBacklog, selectCursor, key.WebhookID, key.ProjectUID)
	if len(found) == 0 {
		return journal.WebhookCursor{WebhookKey: key}, err
	}
	return found[0].WebhookCursor, nil
}

// WebhookBacklog implements journal.Webhooks.
func (db *DB) WebhookBacklog(ctx context.Context, webhookID string) ([]journal.WebhookBacklog, error) {
	return readAll(ctx, db, scanBacklog, selectBacklog, webhookID, cmp.Or(webhookID, "~")) // "~" sorts after every id
}

func scanBacklog(rows *sql.Rows) (b journal.WebhookBacklog, err error) {
	var retryAt sql.NullInt64
	var outage []byte
	err = rows.Scan(&b.WebhookID, &b.ProjectUID, &b.Seq, &b.Version, &b.Failures, &retryAt, &outage, &b.Events)
	b.RetryAt = timeOf(retryAt)
	if err == nil && outage != nil {
		b.Outage, err = decodeBody[journal.WebhookOutage](outage)
	}
	return b, err
}

// SaveWebhookCursor implements journal.Webhooks.
func (db *DB) SaveWebhookCursor(ctx context.Context, c journal.WebhookCursor, delivery *gitshelf.WebhookDelivery) error {
	outage, err := encodeBody(c.Outage)
	if err != nil {
		return err
	}
	var saved int64
	err = db.write(ctx, func(s session) (err error) {
		if c.SeqUID != "" {
			if err := requirePosition(s, c.ProjectUID, journal.Position{Seq: c.Seq, UID: c.SeqUID}); err != nil {
				return err
			}
		}
		if err := logDelivery(s, c.WebhookID, delivery); err != nil {
			return err
		}
		if err := s.do(ensureCursor, c.WebhookID, c.ProjectUID); err != nil {
			return err
		}
		saved, err = s.exec(saveCursor, c.WebhookID, c.ProjectUID, c.Version, c.Seq, c.Failures,
			nanosIf(!c.RetryAt.IsZero(), c.RetryAt), sql.NullString{String: outage, Valid: !c.Outage.Since.IsZero()})
		return err
	})
	if errors.Is(err, journal.ErrNotFound) || err == nil && saved == 0 {
		return journal.ErrMoved
	}
	return err
}

// logDelivery fails with journal.ErrNotFound if the webhook is gone, even with nothing to log.
func logDelivery(s session, webhookID string, delivery *gitshelf.WebhookDelivery) error {
	if delivery == nil {
		_, err := firstRow(all(s, scanColumn[int64], countDeliveries, webhookID, 0))
		return err
	}
	number, err := firstRow(all(s, scanColumn[int64], countDeliveries, webhookID, 1))
	if err != nil {
		return err
	}
	body, err := encodeBody(delivery)
	if err != nil {
		return err
	}
	return errors.Join(s.do(insertDelivery, webhookID, number, body), s.do(trimDeliveries, webhookID, number-journal.KeptDeliveries))
}

// DeleteWebhookCursor implements journal.Webhooks.
func (db *DB) DeleteWebhookCursor(ctx context.Context, key journal.WebhookKey) error {
	return db.write(ctx, func(s session) error { return s.do(deleteCursor, key.WebhookID, key.ProjectUID) })
}

// WebhookDeliveries implements journal.Webhooks.
func (db *DB) WebhookDeliveries(ctx context.Context, webhookID string, below int64, limit int) ([]gitshelf.WebhookDelivery, error) {
	return readAll(ctx, db, func(rows *sql.Rows) (gitshelf.WebhookDelivery, error) {
		var number int64
		delivery, err := scanBody[gitshelf.WebhookDelivery](rows, &number)
		delivery.Number = number
		return delivery, err
	}, selectDeliveries, webhookID, cmp.Or(below, math.MaxInt64), rowLimit(limit))
}
