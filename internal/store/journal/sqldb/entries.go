package sqldb

import (
	"context"
	"database/sql"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	entryPageBytes = 16 << 20
	// entryOverhead is about what an entry takes in memory beyond its data.
	entryOverhead = 256
)

const (
	insertEntry     = `INSERT INTO entries (project_uid, seq, pack_bytes, refs) VALUES ($1, $2, $3, $4)`
	insertEntryPack = `INSERT INTO entry_packs (project_uid, seq, ordinal, checksum, size, blob_key, data)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`
	selectEntries    = `SELECT seq, pack_bytes, refs FROM entries WHERE project_uid = $1 AND seq > $2 AND seq <= $3 ORDER BY seq`
	selectEntryPacks = `SELECT seq, checksum, size, blob_key, data FROM entry_packs
		WHERE project_uid = $1 AND seq > $2 AND seq <= $3 ORDER BY seq, ordinal`
	sumInlineBytes = `SELECT CAST(COALESCE(SUM(pack_bytes), 0) AS BIGINT) FROM entries WHERE project_uid = $1 AND seq > $2`

	upsertRefOwner = `INSERT INTO ref_owners (project_uid, ref, owner) VALUES ($1, $2, $3)
		ON CONFLICT (project_uid, ref) DO UPDATE SET owner = excluded.owner`
	deleteRefOwner = `DELETE FROM ref_owners WHERE project_uid = $1 AND ref = $2`
	selectRefOwner = `SELECT owner FROM ref_owners WHERE project_uid = $1 AND ref = $2`
	countOwnedRefs = `SELECT COUNT(*) FROM ref_owners WHERE project_uid = $1 AND owner = $2`
)

type refChangeBody struct {
	Name string  `json:"name"`
	Old  hexHash `json:"old"`
	New  hexHash `json:"new"`
}

func storeEntry(s session, write journal.Write) error {
	if !write.MakesEntry() {
		return nil
	}
	uid, seq, packBytes := write.Project.UID, lastSeq(write), 0
	for i, pack := range write.Packs {
		packBytes += len(pack.Data)
		if err := s.do(insertEntryPack, uid, seq, i, pack.Checksum.String(), pack.Size, pack.BlobKey, pack.Data); err != nil {
			return err
		}
	}
	refs, err := encodeBody(convert(write.Refs, func(change journal.RefChange) refChangeBody {
		return refChangeBody{Name: change.Name, Old: hexHash(change.Old), New: hexHash(change.New)}
	}))
	if err != nil {
		return err
	}
	return s.do(insertEntry, uid, seq, packBytes, refs)
}

func storeRefOwners(s session, write journal.Write) (err error) {
	for _, change := range write.Refs {
		switch {
		case change.New.IsZero():
			err = s.do(deleteRefOwner, write.Project.UID, []byte(change.Name))
		case change.Old.IsZero():
			err = s.do(upsertRefOwner, write.Project.UID, []byte(change.Name), change.Owner)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RefOwner implements journal.Journal.
func (db *DB) RefOwner(ctx context.Context, uid, ref string) (string, error) {
	return firstRow(readAll(ctx, db, scanColumn[string], selectRefOwner, uid, []byte(ref)))
}

// CountRefs implements journal.Journal.
func (db *DB) CountRefs(ctx context.Context, uid, owner string) (int, error) {
	return firstRow(readAll(ctx, db, scanColumn[int], countOwnedRefs, uid, owner))
}

// Entries implements journal.Journal.
func (db *DB) Entries(ctx context.Context, uid string, after, through int64) ([]journal.Entry, error) {
	var page entryPage
	err := db.snapshot(ctx, func(s session) error {
		checkpoints, err := all(s, scanColumn[int64], selectCheckpointSeqs, uid)
		if err != nil {
			return err
		}
		if len(checkpoints) > 1 && after < checkpoints[1] {
			return journal.ErrCompacted
		}
		if err := s.each(page.add, selectEntries, uid, after, through); err != nil || len(page.entries) == 0 {
			return err
		}
		return s.each(page.addPack, selectEntryPacks, uid, after, page.entries[len(page.entries)-1].Seq)
	})
	if err != nil {
		return nil, err
	}
	return page.entries, nil
}

// InlineBytes implements journal.Repositories.
func (db *DB) InlineBytes(ctx context.Context, uid string, after int64) (int64, error) {
	return firstRow(readAll(ctx, db, scanColumn[int64], sumInlineBytes, uid, after))
}

type entryPage struct {
	entries []journal.Entry
	bytes   int64
	// filling is the entry that addPack has reached.
	filling int
}

func (p *entryPage) add(rows *sql.Rows) error {
	var seq, packBytes int64
	var body []byte
	if err := rows.Scan(&seq, &packBytes, &body); err != nil {
		return err
	}
	p.bytes += entryOverhead + packBytes + int64(len(body))
	if len(p.entries) > 0 && p.bytes > entryPageBytes {
		return errPageFull
	}
	refs, err := decodeBody[[]refChangeBody](body)
	p.entries = append(p.entries, journal.Entry{Seq: seq, Refs: convert(refs, func(change refChangeBody) journal.RefChange {
		return journal.RefChange{Name: change.Name, Old: plumbing.Hash(change.Old), New: plumbing.Hash(change.New)}
	})})
	return err
}

func (p *entryPage) addPack(rows *sql.Rows) error {
	var seq int64
	var checksum string
	var pack journal.Pack
	if err := rows.Scan(&seq, &checksum, &pack.Size, &pack.BlobKey, &pack.Data); err != nil {
		return err
	}
	pack.Checksum = plumbing.NewHash(checksum)
	for p.entries[p.filling].Seq < seq {
		p.filling++
	}
	p.entries[p.filling].Packs = append(p.entries[p.filling].Packs, pack)
	return nil
}
