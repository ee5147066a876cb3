package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// An update that changes nothing is a row lock in any database.
	lockProject          = `UPDATE projects SET seq = seq WHERE uid = $1 RETURNING seq`
	lockProjectAt        = `UPDATE projects SET seq = seq WHERE uid = $1 AND epoch = $2`
	insertCheckpoint     = `INSERT INTO checkpoints (project_uid, seq, body) VALUES ($1, $2, $3)`
	selectCheckpoints    = `SELECT body, seq FROM checkpoints WHERE project_uid = $1 ORDER BY seq DESC`
	selectCheckpointSeqs = `SELECT seq FROM checkpoints WHERE project_uid = $1 ORDER BY seq DESC`
	deleteCheckpoint     = `DELETE FROM checkpoints WHERE project_uid = $1 AND seq = $2`
	deleteCheckpoints    = `DELETE FROM checkpoints WHERE project_uid = $1 AND seq < $2`
	deleteEntries        = `DELETE FROM entries WHERE project_uid = $1 AND seq <= $2`
	deleteEntryPacks     = `DELETE FROM entry_packs WHERE project_uid = $1 AND seq <= $2`
)

type checkpointBody struct {
	SeqUID string     `json:"seqUid,omitempty"`
	Head   string     `json:"head"`
	Refs   []refBody  `json:"refs"`
	Packs  []packBody `json:"packs"`
}

type refBody struct {
	Name string  `json:"name"`
	ID   hexHash `json:"id"`
}

type packBody struct {
	Checksum hexHash `json:"checksum"`
	Size     int64   `json:"size"`
	BlobKey  string  `json:"blobKey"`
}

// Checkpoints implements journal.Journal.
func (db *DB) Checkpoints(ctx context.Context, uid string) ([]journal.Checkpoint, error) {
	return readAll(ctx, db, scanCheckpoint, selectCheckpoints, uid)
}

// AddCheckpoint implements journal.Journal.
func (db *DB) AddCheckpoint(ctx context.Context, uid string, epoch int64, checkpoint journal.Checkpoint) error {
	err := db.write(ctx, func(s session) error {
		locked, err := s.exec(lockProjectAt, uid, epoch)
		if locked == 0 {
			return cmp.Or(err, journal.ErrMoved)
		}
		if err := dropIfLarger(s, uid, checkpoint); err != nil {
			return err
		}
		earlier, err := storeCheckpoint(s, uid, checkpoint)
		if err != nil || len(earlier) == 0 {
			return err
		}
		return compact(s, uid, earlier[0].Seq)
	})
	if err != nil {
		return fmt.Errorf("add checkpoint %d to project %q: %w", checkpoint.Seq, uid, err)
	}
	return nil
}

// dropIfLarger makes way for a smaller checkpoint of the same moment as the newest.
func dropIfLarger(s session, uid string, next journal.Checkpoint) error {
	newest, err := all(s, scanCheckpoint, selectCheckpoints+" LIMIT 1", uid)
	if len(newest) == 0 || newest[0].Seq != next.Seq || bytesOf(newest[0]) <= bytesOf(next) {
		return err
	}
	return s.do(deleteCheckpoint, uid, next.Seq)
}

func bytesOf(checkpoint journal.Checkpoint) (size int64) {
	for _, pack := range checkpoint.Packs {
		size += pack.Size
	}
	return size
}

// storeCheckpoint returns the checkpoints that were there before, newest first.
func storeCheckpoint(s session, uid string, checkpoint journal.Checkpoint) ([]journal.Checkpoint, error) {
	projectSeq, err := firstRow(all(s, scanColumn[int64], lockProject, uid))
	if err != nil {
		return nil, err
	}
	earlier, err := all(s, scanCheckpoint, selectCheckpoints, uid)
	switch {
	case err != nil:
		return nil, err
	case len(earlier) > 0 && checkpoint.Seq <= earlier[0].Seq:
		return nil, journal.ErrMoved
	case checkpoint.Seq > projectSeq:
		return nil, fmt.Errorf("the project has only reached %d", projectSeq)
	case slices.ContainsFunc(checkpoint.Packs, func(pack journal.Pack) bool { return pack.BlobKey == "" }):
		return nil, errors.New("one of its packs is not in the blob store")
	}
	if err := requirePosition(s, uid, journal.Position{Seq: checkpoint.Seq, UID: checkpoint.SeqUID}); err != nil {
		return nil, err
	}
	body, err := encodeBody(bodyOfCheckpoint(checkpoint))
	if err != nil {
		return nil, err
	}
	return earlier, s.do(insertCheckpoint, uid, checkpoint.Seq, body)
}

// compact drops what the checkpoint at seq replaces.
func compact(s session, uid string, seq int64) error {
	for _, statement := range []string{deleteCheckpoints, deleteEntries, deleteEntryPacks} {
		if err := s.do(statement, uid, seq); err != nil {
			return err
		}
	}
	return nil
}

func bodyOfCheckpoint(checkpoint journal.Checkpoint) checkpointBody {
	return checkpointBody{
		SeqUID: checkpoint.SeqUID,
		Head:   checkpoint.Head,
		Refs:   convert(checkpoint.Refs, func(ref journal.Ref) refBody { return refBody{Name: ref.Name, ID: hexHash(ref.ID)} }),
		Packs: convert(checkpoint.Packs, func(pack journal.Pack) packBody {
			return packBody{Checksum: hexHash(pack.Checksum), Size: pack.Size, BlobKey: pack.BlobKey}
		}),
	}
}

func scanCheckpoint(rows *sql.Rows) (journal.Checkpoint, error) {
	var seq int64
	body, err := scanBody[checkpointBody](rows, &seq)
	return journal.Checkpoint{
		Seq:    seq,
		SeqUID: body.SeqUID,
		Head:   body.Head,
		Refs:   convert(body.Refs, func(ref refBody) journal.Ref { return journal.Ref{Name: ref.Name, ID: plumbing.Hash(ref.ID)} }),
		Packs: convert(body.Packs, func(pack packBody) journal.Pack {
			return journal.Pack{Checksum: plumbing.Hash(pack.Checksum), Size: pack.Size, BlobKey: pack.BlobKey}
		}),
	}, err
}
