package sqldb

import (
	"bytes"
	"context"
	"database/sql"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Both writes take their rows in order, so that two replicas cannot deadlock.
const (
	addUse = `INSERT INTO lesson_uses (project_uid, blob_id, uses, last_at)
		SELECT uid, CAST($2 AS TEXT), CAST($3 AS BIGINT), CAST($4 AS BIGINT) FROM projects WHERE uid = $1
		ON CONFLICT (project_uid, blob_id) DO UPDATE SET uses = lesson_uses.uses + excluded.uses,
			last_at = CASE WHEN excluded.last_at > lesson_uses.last_at THEN excluded.last_at ELSE lesson_uses.last_at END`
	selectUses     = `SELECT blob_id, uses, last_at FROM lesson_uses WHERE project_uid = $1`
	putSourceCheck = `INSERT INTO source_checks (project_uid, id, state, as_of)
		SELECT uid, CAST($2 AS TEXT), CAST($3 AS TEXT), CAST($4 AS BIGINT) FROM projects WHERE uid = $1
		ON CONFLICT (project_uid, id) DO UPDATE SET state = excluded.state, as_of = excluded.as_of
		WHERE excluded.as_of > source_checks.as_of OR excluded.as_of = source_checks.as_of AND excluded.state <> 'current'`
	selectStaleSources = `SELECT id, state FROM source_checks WHERE project_uid = $1 AND state <> 'current'`
)

// CountUses implements journal.Lessons.
func (db *DB) CountUses(ctx context.Context, uid string, uses map[plumbing.Hash]journal.Use) error {
	blobs := slices.SortedFunc(maps.Keys(uses), func(a, b plumbing.Hash) int { return bytes.Compare(a[:], b[:]) })
	return db.write(ctx, func(s session) error {
		for _, blob := range blobs {
			if err := s.do(addUse, uid, blob.String(), uses[blob].Count, nanos(uses[blob].Last)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Uses implements journal.Lessons.
func (db *DB) Uses(ctx context.Context, uid string) (map[plumbing.Hash]journal.Use, error) {
	type row struct {
		blob        string
		count, last int64
	}
	found, err := readAll(ctx, db, func(rows *sql.Rows) (r row, err error) {
		err = rows.Scan(&r.blob, &r.count, &r.last)
		return r, err
	}, selectUses, uid)
	uses := make(map[plumbing.Hash]journal.Use, len(found))
	for _, r := range found {
		uses[plumbing.NewHash(r.blob)] = journal.Use{Count: r.count, Last: timeAt(r.last)}
	}
	return uses, err
}

// PutSourceChecks implements journal.Lessons.
func (db *DB) PutSourceChecks(ctx context.Context, uid string, checks []journal.SourceCheck) error {
	checks = slices.SortedFunc(slices.Values(checks), func(a, b journal.SourceCheck) int { return strings.Compare(a.ID, b.ID) })
	return db.write(ctx, func(s session) error {
		for _, check := range checks {
			if err := s.do(putSourceCheck, uid, check.ID, string(check.State), nanos(check.AsOf)); err != nil {
				return err
			}
		}
		return nil
	})
}

// StaleSources implements journal.Lessons.
func (db *DB) StaleSources(ctx context.Context, uid string) (map[string]gitshelf.SourceState, error) {
	found, err := readAll(ctx, db, func(rows *sql.Rows) (check journal.SourceCheck, err error) {
		err = rows.Scan(&check.ID, &check.State)
		return check, err
	}, selectStaleSources, uid)
	states := make(map[string]gitshelf.SourceState, len(found))
	for _, check := range found {
		states[check.ID] = check.State
	}
	return states, err
}
