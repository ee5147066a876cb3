package sqldb

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// These run on an exported file alone, so they may use what only SQLite has.
// Any credential in a backup may have been withdrawn after it was taken.
var (
	// Expired ones too, since a renewal would revive them.
	revokeAll = []string{
		`UPDATE tokens SET live_until = NULL, body = json_set(body, '$.revokedAt', $1) WHERE live_until IS NOT NULL`,
		`UPDATE secrets SET body = json_set(body, '$.revokedAt', $1) WHERE body ->> 'revokedAt' IS NULL`,
	}
	forgetAll = []string{
		`DELETE FROM signing_keys`,
		// The host key stays, so that clients still know the server, and the key of saves, so that they open.
		`DELETE FROM server_secrets WHERE name NOT IN ('ssh host key', 'saved work')`,
		// A repeated request must make a credential that works, not show a dead one.
		`DELETE FROM receipts WHERE (project_uid, first_seq) IN (SELECT project_uid, seq FROM events WHERE type = 'token.created')`,
		`UPDATE audit SET change_id = 'void ' || seq WHERE body ->> 'type' IN ('secret.created', 'key.added')`,
	}
)

const (
	deletePublicKeys  = `DELETE FROM public_keys`
	selectLatestEpoch = `SELECT COALESCE(MAX(epoch), 0) FROM
		(SELECT epoch FROM projects UNION ALL SELECT seq FROM projects UNION ALL SELECT epoch FROM restores)`
)

// NewEpoch is what makes an exported journal that of a restored server.
type NewEpoch struct {
	BackupTime, Now time.Time
	KeepSSHKeys     bool
}

// BeginEpoch ends every credential in an exported file, and records the restore
// in the audit log and in each project.
func (db *DB) BeginEpoch(ctx context.Context, next NewEpoch) (restore gitshelf.Restore, err error) {
	err = db.write(ctx, func(s session) error {
		latest, err := firstRow(all(s, scanColumn[int64], selectLatestEpoch))
		if err != nil {
			return err
		}
		restore = gitshelf.Restore{BackupTime: next.BackupTime, Epoch: max(next.Now.UnixMilli(), latest+1, wire.LeastRestoredEpoch)}
		if err := next.endCredentials(s); err != nil {
			return err
		}
		if err := recordRestore(s, restore, next.Now); err != nil {
			return err
		}
		uids, err := all(s, scanColumn[string], `SELECT uid FROM projects`)
		for _, uid := range uids {
			if err := db.restoreProject(s, uid, restore, next.Now); err != nil {
				return fmt.Errorf("project %q: %w", uid, err)
			}
		}
		return err
	})
	if err != nil {
		return restore, fmt.Errorf("begin a new epoch: %w", err)
	}
	return restore, nil
}

func (e NewEpoch) endCredentials(s session) error {
	for _, statement := range revokeAll {
		if err := s.do(statement, e.Now.Format(time.RFC3339Nano)); err != nil {
			return err
		}
	}
	for _, statement := range forgetAll {
		if err := s.do(statement); err != nil {
			return err
		}
	}
	if e.KeepSSHKeys {
		return nil
	}
	return s.do(deletePublicKeys)
}

func recordRestore(s session, restore gitshelf.Restore, now time.Time) error {
	id := rand.Text()
	seq, err := firstRow(all(s, scanColumn[int64], selectDirectorySeq))
	if err != nil {
		return err
	}
	// The log skips ahead, so that no lost entry's number is given out again.
	event := gitshelf.AuditEvent{Seq: max(seq+1, restore.Epoch), Type: gitshelf.EventServerRestored, Time: now, Restore: &restore}
	if err := insertAuditEvent(s, journal.Change{ID: id, Event: event}); err != nil {
		return err
	}
	return s.do(insertRestore, id, restore.Epoch)
}

// restoreProject skips to the epoch's number, so that no lost event's is given out again.
func (db *DB) restoreProject(s session, uid string, restore gitshelf.Restore, now time.Time) error {
	project, err := firstRow(all(s, scanProject, selectProject, uid))
	if err != nil {
		return err
	}
	project.Epoch, restore.After = restore.Epoch, project.Seq
	event := gitshelf.Event{
		Seq: restore.Epoch, UID: rand.Text(), Epoch: restore.Epoch, Type: gitshelf.EventProjectRestored, Time: now, Restore: &restore,
	}
	return db.store(s, journal.Write{ID: rand.Text(), Project: project, Events: []gitshelf.Event{event}})
}
