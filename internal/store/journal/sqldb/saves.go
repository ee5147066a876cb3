package sqldb

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	selectSaves = `SELECT body, revision FROM saves
		WHERE project_uid = $1 AND ($2 = '' OR demand = $2) AND ($3 = '' OR sandbox_uid = $3) ORDER BY started_at, id`
	selectSave         = `SELECT body, revision FROM saves WHERE project_uid = $1 AND id = $2`
	selectExpiredSaves = `SELECT s.body, s.revision FROM saves s JOIN projects p ON p.uid = s.project_uid
		WHERE s.expires_at < $1 AND p.deleted_at IS NULL ORDER BY s.expires_at LIMIT $2`
	sumSaves   = `SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM saves WHERE project_uid = $1`
	insertSave = `INSERT INTO saves (project_uid, id, bytes, expires_at, body, revision, demand, sandbox_uid, started_at)
		VALUES ($1, $2, $3, $4, $5, 1, $6, $7, $8) ON CONFLICT (project_uid, id) DO NOTHING`
	updateSave = `UPDATE saves SET bytes = $3, expires_at = $4, body = $5, revision = revision + 1
		WHERE project_uid = $1 AND id = $2 AND revision = $6`
	deleteSave = `DELETE FROM saves WHERE project_uid = $1 AND id = $2 AND revision = $3`
)

func scanSave(rows *sql.Rows) (journal.Save, error) {
	var revision int64
	save, err := scanBody[journal.Save](rows, &revision)
	save.Revision = revision
	return save, err
}

// Saves implements journal.Saves.
func (db *DB) Saves(ctx context.Context, uid string, filter gitshelf.SaveFilter) ([]journal.Save, error) {
	return readAll(ctx, db, scanSave, selectSaves, uid, strings.ToLower(filter.Demand), filter.SandboxUID)
}

// Save implements journal.Saves.
func (db *DB) Save(ctx context.Context, uid, id string) (journal.Save, error) {
	return firstRow(readAll(ctx, db, scanSave, selectSave, uid, id))
}

// ExpiredSaves implements journal.Saves.
func (db *DB) ExpiredSaves(ctx context.Context, now time.Time, limit int) ([]journal.Save, error) {
	return readAll(ctx, db, scanSave, selectExpiredSaves, nanos(now), limit)
}

// PutSave implements journal.Saves.
func (db *DB) PutSave(ctx context.Context, save journal.Save) error {
	body, err := encodeBody(save)
	if err != nil {
		return err
	}
	return db.write(ctx, func(s session) error {
		if save.Revision == 0 {
			return movedUnless(s.exec(insertSave, save.ProjectUID, save.ID, save.Bytes, nanos(save.ExpiresAt), body,
				strings.ToLower(save.Demand), save.SandboxUID, nanos(save.StartedAt)))
		}
		return movedUnless(s.exec(updateSave, save.ProjectUID, save.ID, save.Bytes, nanos(save.ExpiresAt), body, save.Revision))
	})
}

// DeleteSave implements journal.Saves.
func (db *DB) DeleteSave(ctx context.Context, save journal.Save) error {
	return db.write(ctx, func(s session) error {
		return movedUnless(s.exec(deleteSave, save.ProjectUID, save.ID, save.Revision))
	})
}

func movedUnless(changed int64, err error) error {
	if err == nil && changed == 0 {
		return journal.ErrMoved
	}
	return err
}
