package sqldb

import (
	"context"
	"database/sql"
	"strings"

	"github.com/gitshelf/gitshelf/internal/journal"
)

// Histories implements journal.Replicas.
func (db *DB) Histories(ctx context.Context, uids []string) ([]journal.History, error) {
	if len(uids) == 0 {
		return nil, nil
	}
	var args bindings
	marks := convert(uids, func(uid string) string { return args.add(uid) })
	return readAll(ctx, db, func(rows *sql.Rows) (h journal.History, err error) {
		err = rows.Scan(&h.ProjectUID, &h.Epoch, &h.Deleted)
		return h, err
	}, `SELECT uid, epoch, deleted_at IS NOT NULL FROM projects WHERE uid IN (`+strings.Join(marks, ", ")+`)`, args...)
}
