package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/upkeep/backup"
)

// Unpacked is a backup whose journal is ready to be served, and whose blobs are
// still to be read.
type Unpacked struct {
	Restore gitshelf.Restore
	reader  *backup.Reader
	path    string
}

// Unpack brings a backup's journal up to date in a scratch folder, which
// RemoveScratch removes. It fails with seal.ErrWrongKey unless sealer opens it.
func Unpack(ctx context.Context, reader *backup.Reader, dataDir string, sealer *seal.Sealer, epoch sqldb.NewEpoch) (_ *Unpacked, err error) {
	scratch, err := newScratch(dataDir)
	if err != nil {
		return nil, err
	}
	u := &Unpacked{reader: reader, path: filepath.Join(scratch, "journal.db")}
	file, err := os.OpenFile(u.path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(reader.Journal(file), file.Close()); err != nil {
		return nil, err
	}
	db, err := sqldb.OpenSQLite(ctx, u.path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	// Before the signing keys go, which may be all that the backup has sealed.
	if _, err := db.Reseal(ctx, sealer.Reseal); err != nil {
		return nil, err
	}
	if u.Restore, err = db.BeginEpoch(ctx, epoch); err != nil {
		return nil, err
	}
	if err := checkUIDs(ctx, db); err != nil {
		return nil, err
	}
	// This makes the first signing key, by which a start knows its master key.
	_, err = auth.NewAuthority(ctx, auth.Config{Journal: db, Sealer: sealer})
	return u, err
}

// checkUIDs refuses what would lead a server out of its folder, since a uid
// names a project's copy.
func checkUIDs(ctx context.Context, db *sqldb.DB) error {
	uids, err := db.ProjectUIDs(ctx)
	for _, uid := range uids {
		if uuid.Validate(uid) != nil || blob.CheckKey(uid) != nil {
			return fmt.Errorf("%w: a project has the uid %.100q", backup.ErrDamaged, uid)
		}
	}
	return err
}

// Fill stores the blobs, and then the journal in one transaction. Until that
// has committed, the journal and the store both carry the restore's id: no
// server starts on them, and another restore may clear what this one left.
func (u *Unpacked) Fill(ctx context.Context, records journal.Archive, blobs blob.Store) error {
	if err := clearLeftovers(ctx, records, blobs); err != nil {
		return err
	}
	id, err := records.BeginRestore(ctx)
	if err != nil {
		return err
	}
	store := filling{blobs: blobs, id: id, marked: map[string]bool{}}
	err = u.reader.Blobs(func(key string, content io.Reader, size int64) error { return store.put(ctx, key, content, size) })
	if err != nil {
		return err
	}
	if err := records.FinishRestore(ctx, u.path); err != nil {
		return err
	}
	_ = deleteAll(ctx, blobs, markPrefix(id)) // one that stays matches no journal
	return nil
}
