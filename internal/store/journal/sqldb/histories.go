package sqldb

import (
	"context"
	"database/sql"
	"strings"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Histories implements journal.Replicas.
func (db *DB) Histories(ctx context.Context, uids []string) ([]journal.History, error) {
	if len(uids) == 0 {
		return nil, nil
	}
	var args bindings
	marks := convert(uids, func(uid string) string { return args.add(uid) })
	return readAll(ctx, db, func(rows *sql.Rows) (journal.History, error) {
		project, err := scanProject(rows)
		return journal.History{
			ProjectUID: project.UID, Epoch: project.Epoch, Deleted: !project.DeletedAt.IsZero(), Position: project.Position(),
		}, err
	}, `SELECT body, repo_seq, epoch FROM projects WHERE uid IN (`+strings.Join(marks, ", ")+`)`, args...)
}
