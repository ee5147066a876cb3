package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	insertPurge       = `INSERT INTO purges (project_uid, seq, finished, body) VALUES ($1, $2, 0, $3)`
	selectPurges      = `SELECT body, project_uid, seq, finished <> 0 FROM purges WHERE project_uid = $1 ORDER BY seq`
	selectPurgeStates = `SELECT project_uid, seq, finished <> 0 FROM purges ORDER BY project_uid, seq`
	finishPurge       = `UPDATE purges SET finished = 1 WHERE project_uid = $1 AND seq = $2`

	selectPurgedKeys      = `SELECT blob_key FROM entry_packs WHERE project_uid = $1 AND seq < $2 AND blob_key <> ''`
	deletePurgedPacks     = `DELETE FROM entry_packs WHERE project_uid = $1 AND seq < $2`
	deletePurgedEntries   = `DELETE FROM entries WHERE project_uid = $1 AND seq < $2`
	deletePurgedSnapshots = `DELETE FROM checkpoints WHERE project_uid = $1 AND seq < $2`
)

type purgeBody struct {
	Paths     []string            `json:"paths,omitempty"`
	Rewritten map[hexHash]hexHash `json:"rewritten,omitempty"`
	Blobs     []hexHash           `json:"blobs,omitempty"`
	LFS       []string            `json:"lfs,omitempty"`
	OldPacks  []string            `json:"oldPacks,omitempty"`
}

func storePurge(s session, write journal.Write) error {
	if write.Purge == nil {
		return nil
	}
	dropped, err := replaceHistory(s, write)
	if err != nil {
		return err
	}
	if err := renameObjects(s, write); err != nil {
		return err
	}
	purge := write.Purge
	stored := purgeBody{
		Paths: purge.Paths, LFS: purge.LFS, Rewritten: map[hexHash]hexHash{},
		Blobs:    convert(purge.Blobs, func(id plumbing.Hash) hexHash { return hexHash(id) }),
		OldPacks: slices.Compact(slices.Sorted(slices.Values(slices.Concat(purge.OldPacks, dropped)))),
	}
	for old, id := range purge.Rewritten {
		stored.Rewritten[hexHash(old)] = hexHash(id)
	}
	body, err := encodeBody(stored)
	if err != nil {
		return err
	}
	return s.do(insertPurge, write.Project.UID, lastSeq(write), body)
}

// replaceHistory leaves the write as the only entry and the only checkpoint,
// and returns the blob keys of those before.
func replaceHistory(s session, write journal.Write) (dropped []string, _ error) {
	uid, seq := write.Project.UID, lastSeq(write)
	if slices.ContainsFunc(write.Packs, func(pack journal.Pack) bool { return pack.BlobKey == "" }) {
		return nil, errors.New("one of a purge's packs is not in the blob store")
	}
	dropped, err := all(s, scanColumn[string], selectPurgedKeys, uid, seq)
	if err != nil {
		return nil, err
	}
	earlier, err := all(s, scanCheckpoint, selectCheckpoints, uid)
	if err != nil {
		return nil, err
	}
	for _, checkpoint := range earlier {
		for _, pack := range checkpoint.Packs {
			dropped = append(dropped, pack.BlobKey)
		}
	}
	for _, statement := range []string{deletePurgedPacks, deletePurgedEntries, deletePurgedSnapshots} {
		if err := s.do(statement, uid, seq); err != nil {
			return nil, err
		}
	}
	body, err := encodeBody(bodyOfCheckpoint(checkpointOfPurge(write)))
	if err != nil {
		return nil, err
	}
	return dropped, s.do(insertCheckpoint, uid, seq, body)
}

func checkpointOfPurge(write journal.Write) journal.Checkpoint {
	checkpoint := journal.Checkpoint{Head: plumbing.NewBranchReferenceName(write.Project.DefaultBranch).String(), Packs: write.Packs}
	for _, change := range write.Refs {
		if !change.New.IsZero() {
			checkpoint.Refs = append(checkpoint.Refs, journal.Ref{Name: change.Name, ID: change.New})
		}
	}
	return checkpoint
}

// Purges implements journal.Purges.
func (db *DB) Purges(ctx context.Context, uid string) ([]journal.Purge, error) {
	return readAll(ctx, db, scanPurge, selectPurges, uid)
}

func scanPurge(rows *sql.Rows) (purge journal.Purge, _ error) {
	body, err := scanBody[purgeBody](rows, &purge.ProjectUID, &purge.Seq, &purge.Finished)
	purge.Paths, purge.LFS, purge.OldPacks = body.Paths, body.LFS, body.OldPacks
	purge.Blobs = convert(body.Blobs, func(id hexHash) plumbing.Hash { return plumbing.Hash(id) })
	purge.Rewritten = make(map[plumbing.Hash]plumbing.Hash, len(body.Rewritten))
	for old, id := range body.Rewritten {
		purge.Rewritten[plumbing.Hash(old)] = plumbing.Hash(id)
	}
	return purge, err
}

// PurgeStates implements journal.Purges.
func (db *DB) PurgeStates(ctx context.Context) ([]journal.PurgeState, error) {
	return readAll(ctx, db, func(rows *sql.Rows) (state journal.PurgeState, err error) {
		err = rows.Scan(&state.ProjectUID, &state.Seq, &state.Finished)
		return state, err
	}, selectPurgeStates)
}

// FinishPurge implements journal.Purges.
func (db *DB) FinishPurge(ctx context.Context, uid string, seq int64) error {
	return db.write(ctx, func(s session) error { return s.do(finishPurge, uid, seq) })
}

// maxRewrittenBytes is the largest table that PostgreSQL is made to write anew,
// since every project's pushes wait meanwhile.
const maxRewrittenBytes = 256 << 20

// Scrub implements journal.Purges.
func (db *DB) Scrub(ctx context.Context) error {
	scrub := scrubPostgres
	if db.postgres == nil {
		scrub = scrubSQLite
	}
	if err := db.writers.run(patient(ctx), scrub); err != nil {
		return fmt.Errorf("scrub the journal: %w", err)
	}
	return nil
}

// scrubSQLite writes the file anew. Rows that were deleted or moved at any time
// linger in its free pages, in the gaps of used ones, and in the log.
func scrubSQLite(s session) error {
	if _, err := s.pool.conns.ExecContext(s.ctx, `VACUUM`); err != nil {
		return err
	}
	var busy, pages, copied int
	if err := s.pool.conns.QueryRowContext(s.ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &pages, &copied); err != nil || busy == 0 {
		return err
	}
	return errors.New("a long read keeps the write-ahead log from being emptied")
}

// scrubPostgres cannot reach the write-ahead log. A plain vacuum only frees the
// space for reuse.
func scrubPostgres(s session) error {
	var size int64
	if err := s.pool.conns.QueryRowContext(s.ctx, `SELECT pg_total_relation_size('entry_packs')`).Scan(&size); err != nil {
		return err
	}
	vacuum := `VACUUM FULL entry_packs`
	if size > maxRewrittenBytes {
		vacuum = `VACUUM entry_packs`
	}
	conn, err := s.pool.conns.Conn(s.ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	// Pushes queue behind the lock that it waits for.
	if _, err := conn.ExecContext(s.ctx, `SET lock_timeout = '5s'`); err != nil {
		return err
	}
	_, err = conn.ExecContext(s.ctx, vacuum)
	_, resetErr := conn.ExecContext(s.ctx, `RESET lock_timeout`)
	return errors.Join(err, resetErr)
}
