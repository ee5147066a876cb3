package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Every table with a project_uid column is in one of these lists.
var (
	// workTables are where workers and sign-ins start from, so their rows go
	// together with the project's own.
	workTables = []string{"mirrors", "webhooks", "webhook_cursors", "attention", "tokens"}
	// projectTables are the rest. Each has the columns here by which its rows are deleted in batches.
	projectTables = map[string]string{
		"events": ", seq", "entries": ", seq", "entry_packs": ", seq, ordinal", "receipts": ", last_seq",
		"checkpoints": ", seq", "ref_owners": ", ref", "demands": ", demand", "lfs_objects": ", oid", "lfs_usage": "",
		"unused_blobs": ", blob_key", "commit_origins": ", commit_id", "event_terms": ", term, seq", "purges": ", seq",
		"saves": ", id", "lesson_uses": ", blob_id", "source_checks": ", id",
	}
)

// forgetRows bounds one transaction, for which other projects' writes may have to wait.
const forgetRows = 500

const (
	takeDeletedProject    = `DELETE FROM projects WHERE uid = $1 AND seq = $2 AND deleted_at IS NOT NULL RETURNING name`
	deleteScopeMembers    = `DELETE FROM members WHERE scope = $1`
	insertRemovedProject  = `INSERT INTO removed_projects (uid, seq, body) VALUES ($1, $2, $3)`
	selectRemovedProjects = `SELECT body, uid FROM removed_projects ORDER BY uid`
	selectRemovedSeq      = `SELECT seq FROM removed_projects WHERE uid = $1`
	deleteRemovedProject  = `DELETE FROM removed_projects WHERE uid = $1`
)

type removedBody struct {
	Name     string   `json:"name"`
	VaultIDs []string `json:"vaultIds"`
}

// RemoveProject implements journal.Upkeep.
func (db *DB) RemoveProject(ctx context.Context, uid string, seq int64) error {
	return db.write(patient(ctx), func(s session) error {
		name, err := firstRow(all(s, scanColumn[string], takeDeletedProject, uid, seq))
		if errors.Is(err, journal.ErrNotFound) {
			return journal.ErrMoved
		} else if err != nil {
			return err
		}
		vaultIDs, err := removeDestinations(s, uid)
		if err != nil {
			return err
		}
		body, err := encodeBody(removedBody{Name: name, VaultIDs: vaultIDs})
		if err != nil {
			return err
		}
		return errors.Join(deleteWork(s, uid),
			s.do(deleteScopeMembers, scopeKey(journal.Scope{ProjectUID: uid})), s.do(insertRemovedProject, uid, seq, body))
	})
}

// removeDestinations deletes the rows that hang on the project's mirrors and
// webhooks, and returns where their secrets are.
func removeDestinations(s session, uid string) (vaultIDs []string, _ error) {
	mirrors, err := all(s, scanMirror, selectMirrors, uid)
	for _, mirror := range mirrors {
		vaultIDs, err = append(vaultIDs, mirror.SecretID), errors.Join(err, s.do(deleteMirrorRefs, mirror.ID))
	}
	if err != nil {
		return nil, err
	}
	webhooks, err := all(s, scanWebhook, selectWebhooks, "", uid)
	for _, webhook := range webhooks {
		vaultIDs, err = append(vaultIDs, webhook.VaultID), errors.Join(err, s.do(deleteDeliveries, webhook.ID))
	}
	return slices.DeleteFunc(vaultIDs, func(id string) bool { return id == "" }), err
}

func deleteWork(s session, uid string) error {
	for _, table := range workTables {
		if err := s.do("DELETE FROM "+table+" WHERE project_uid = $1", uid); err != nil {
			return err
		}
	}
	return nil
}

// RemovedProjects implements journal.Upkeep.
func (db *DB) RemovedProjects(ctx context.Context) ([]journal.RemovedProject, error) {
	return readAll(ctx, db, func(rows *sql.Rows) (journal.RemovedProject, error) {
		var uid string
		body, err := scanBody[removedBody](rows, &uid)
		return journal.RemovedProject{UID: uid, Name: body.Name, VaultIDs: body.VaultIDs}, err
	}, selectRemovedProjects)
}

// ForgetProject implements journal.Upkeep.
func (db *DB) ForgetProject(ctx context.Context, uid string) error {
	_, err := firstRow(readAll(ctx, db, scanColumn[int64], selectRemovedSeq, uid))
	for table := range projectTables {
		for deleted := int64(forgetRows); err == nil && deleted >= forgetRows; {
			err = db.write(ctx, func(s session) (err error) {
				deleted, err = s.exec(deleteSomeRows(table), uid, forgetRows)
				return err
			})
		}
	}
	if err != nil {
		return err
	}
	return db.write(ctx, func(s session) error { return s.do(deleteRemovedProject, uid) })
}

func deleteSomeRows(table string) string {
	return fmt.Sprintf("DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE project_uid = $1 ORDER BY %[2]s LIMIT $2)",
		table, "project_uid"+projectTables[table])
}
