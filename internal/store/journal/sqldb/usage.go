package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	sumEntryPacks  = `SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM entry_packs WHERE project_uid = $1 AND seq > $2`
	selectLFSUsage = `SELECT COALESCE(MAX(bytes), 0) FROM lfs_usage WHERE project_uid = $1`
	// This also locks the project's LFS rows, without holding up its pushes.
	addLFSUsage = `INSERT INTO lfs_usage (project_uid, bytes) VALUES ($1, $2)
		ON CONFLICT (project_uid) DO UPDATE SET bytes = lfs_usage.bytes + excluded.bytes RETURNING bytes`

	selectLFSObjects = `SELECT oid, state, size, used_at, named_epoch FROM lfs_objects WHERE project_uid = $1`
	selectLFSObject  = selectLFSObjects + ` AND oid = $2`
	deleteLFSObject  = `DELETE FROM lfs_objects WHERE project_uid = $1 AND oid = $2`
	upsertLFSObject  = `INSERT INTO lfs_objects (project_uid, oid, state, size, used_at, named_epoch) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (project_uid, oid) DO UPDATE
		SET state = excluded.state, size = excluded.size, used_at = excluded.used_at, named_epoch = excluded.named_epoch`
)

// Usage implements journal.Upkeep. A checkpoint bounds the rows that it adds up.
func (db *DB) Usage(ctx context.Context, uid string) (usage journal.Usage, err error) {
	err = db.snapshot(ctx, func(s session) error {
		newest, err := firstRow(all(s, scanCheckpoint, selectCheckpoints+" LIMIT 1", uid))
		if err != nil && !errors.Is(err, journal.ErrNotFound) {
			return err
		}
		if usage.Repository, err = firstRow(all(s, scanColumn[int64], sumEntryPacks, uid, newest.Seq)); err != nil {
			return err
		}
		usage.Repository += bytesOf(newest)
		if usage.Saves, err = firstRow(all(s, scanColumn[int64], sumSaves, uid)); err != nil {
			return err
		}
		usage.LFS, err = firstRow(all(s, scanColumn[int64], selectLFSUsage, uid))
		return err
	})
	return usage, err
}

// PackKeys implements journal.Upkeep.
func (db *DB) PackKeys(ctx context.Context, uid string) ([]string, error) {
	sizes, err := db.PackSizes(ctx, uid)
	return slices.Collect(maps.Keys(sizes)), err
}

// LFSObject implements journal.Upkeep.
func (db *DB) LFSObject(ctx context.Context, uid, oid string) (object journal.LFSObject, err error) {
	err = db.readers.run(ctx, func(s session) error {
		found, err := lfsObjects(s, selectLFSObject, uid, oid)
		object = found[oid]
		return err
	})
	return object, err
}

// LFSObjects implements journal.Upkeep.
func (db *DB) LFSObjects(ctx context.Context, uid string) (objects map[string]journal.LFSObject, err error) {
	err = db.readers.run(ctx, func(s session) (err error) {
		objects, err = lfsObjects(s, selectLFSObjects, uid)
		return err
	})
	return objects, err
}

func lfsObjects(s session, statement string, args ...any) (map[string]journal.LFSObject, error) {
	objects := map[string]journal.LFSObject{}
	return objects, s.each(func(rows *sql.Rows) error {
		var oid string
		var object journal.LFSObject
		var usedAt int64
		err := rows.Scan(&oid, &object.State, &object.Size, &usedAt, &object.NamedEpoch)
		object.UsedAt = timeAt(usedAt)
		objects[oid] = object
		return err
	}, statement, args...)
}

// SwapLFSObject implements journal.Upkeep.
func (db *DB) SwapLFSObject(ctx context.Context, uid, oid string, old, next journal.LFSObject, room int64) error {
	return db.write(ctx, func(s session) error {
		growth := next.Size - old.Size
		total, err := firstRow(all(s, scanColumn[int64], addLFSUsage, uid, growth))
		if err != nil {
			return err
		}
		found, err := lfsObjects(s, selectLFSObject, uid, oid)
		old.UsedAt = old.UsedAt.UTC()
		switch {
		case err != nil:
			return err
		case found[oid] != old:
			return journal.ErrMoved
		case growth > 0 && total > room:
			return journal.ErrNoRoom
		case next.State == "":
			return s.do(deleteLFSObject, uid, oid)
		}
		return s.do(upsertLFSObject, uid, oid, string(next.State), next.Size, nanos(next.UsedAt), next.NamedEpoch)
	})
}
