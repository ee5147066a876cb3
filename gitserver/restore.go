package gitserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/store/blob/home"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/upkeep/archive"
	"github.com/gitshelf/gitshelf/internal/upkeep/backup"
)

// RestoreOptions vary a restore.
type RestoreOptions struct {
	// KeepSSHKeys keeps people's SSH keys. A key that was removed after the
	// backup then works again.
	KeepSSHKeys bool
}

// Restore fills the storage that config names from a backup, for [Open] to
// serve. The storage must be empty and have no server running on it, and config
// must have the backup's master key. No earlier token or session works
// afterwards. After an error, Open refuses what Restore has begun to fill, and
// Restore can be run again.
func Restore(ctx context.Context, config Config, from io.Reader, options RestoreOptions) (gitshelf.Restore, error) {
	if config.Database != "" && config.MasterKey == "" {
		// A start's advice, to make up a key, would be wrong here.
		return gitshelf.Restore{}, errNoMasterKey
	}
	config, err := config.withDefaults()
	if err != nil {
		return gitshelf.Restore{}, err
	}
	sealer, err := config.restoringSealer()
	if err != nil {
		return gitshelf.Restore{}, err
	}
	reader, err := backup.NewReader(from)
	if err != nil {
		return gitshelf.Restore{}, backup.WithFix(err)
	}
	// A server that never starts holds the storage.
	s := &Server{cancelAll: func() {}}
	restored, err := s.restore(ctx, config, reader, sealer, options)
	return restored, errors.Join(explainRestore(err), s.shutDown())
}

func (s *Server) restore(ctx context.Context, config Config, reader *backup.Reader, sealer *seal.Sealer, options RestoreOptions) (none gitshelf.Restore, err error) {
	data, err := claimFolder(config.DataDir)
	if err != nil {
		return none, err
	}
	s.parts = append(s.parts, data)
	defer func() { err = errors.Join(err, archive.RemoveScratch(data.dir)) }()
	unpacked, err := archive.Unpack(ctx, reader, data.dir, sealer, sqldb.NewEpoch{
		BackupTime: reader.Header.Time, Now: time.Now().UTC().Truncate(time.Millisecond), KeepSSHKeys: options.KeepSSHKeys,
	})
	if err != nil {
		return none, err
	}
	if err := s.openEmptyJournal(ctx, config, data); err != nil {
		return none, err
	}
	blobs, err := s.openBlobs(ctx, config, data)
	if err != nil {
		return none, err
	}
	if err := unpacked.Fill(ctx, s.journal, blobs); err != nil {
		return none, err
	}
	return unpacked.Restore, nil
}

func (s *Server) openEmptyJournal(ctx context.Context, config Config, data *dataFolder) (err error) {
	if err := s.reserveEmptyJournal(ctx, config, data); err != nil {
		return err
	}
	if s.journal, err = openJournal(ctx, config, data); err != nil {
		return err
	}
	s.parts = append(s.parts, s.journal)
	if err := data.markIfReplica(config); err != nil {
		return err
	}
	// An earlier start or try may have named another store.
	return home.Record{Settings: s.journal}.Forget(ctx)
}

// reserveEmptyJournal refuses a journal in use before its schema is updated.
func (s *Server) reserveEmptyJournal(ctx context.Context, config Config, data *dataFolder) error {
	if config.Database == "" {
		if err := sqldb.CheckSQLiteEmpty(ctx, data.path(journalFile)); err != nil {
			return err
		}
		return data.checkNoCopies()
	}
	reserved, err := sqldb.ReservePostgres(ctx, config.Database)
	if err != nil {
		return err
	}
	s.parts = append(s.parts, reserved)
	return sqldb.CheckPostgresEmpty(ctx, config.Database)
}

// checkNoCopies protects the bare copies of a lost journal, which a restored server would replace.
func (f *dataFolder) checkNoCopies() error {
	uids, err := f.copyUIDs()
	if err != nil || len(uids) == 0 {
		return err
	}
	return refusal.Failure("%q holds repositories, which may have pushes that the backup lacks", f.path(reposFolder)).
		Fix("restore into a new folder with --data, and keep this one")
}

const masterKeyFix = "set GITSHELF_MASTER_KEY to the key of the server that the backup is from, " +
	"which is the content of its master.key unless it was given one"

var errNoMasterKey = refusal.Failure("a restore needs the master key, which no backup holds").Fix(masterKeyFix)

// restoringSealer never makes a key, as a start would.
func (c Config) restoringSealer() (*seal.Sealer, error) {
	folder := dataFolder{dir: c.DataDir}
	text, source := c.MasterKey, "the master key"
	if text == "" {
		stored, err := textfile.ReadFile(folder.path(masterKeyFile))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errNoMasterKey
		}
		if err != nil {
			return nil, err
		}
		text, source = string(stored), fmt.Sprintf("%q", folder.path(masterKeyFile))
	}
	sealer, err := newSealer(source, text)
	if err != nil {
		return nil, err
	}
	old, err := folder.oldSealer(c.OldMasterKey)
	return sealer.WithOld(old), err
}

func explainRestore(err error) error {
	switch {
	case errors.Is(err, seal.ErrWrongKey):
		return refusal.Failure("the master key is not the one that the backup was taken under").Fix(masterKeyFix)
	case errors.Is(err, sqldb.ErrServed):
		return refusal.Failure("%w", sqldb.ErrServed).
			Fix("stop every replica first, or restore into a new database with --database")
	case errors.Is(err, sqldb.ErrReserved):
		return refusal.Failure("%w", sqldb.ErrReserved).Fix("wait for it, or stop it and run this one again")
	case errors.Is(err, journal.ErrNotEmpty):
		return refusal.Failure("the server is not empty, and a restore overwrites nothing").
			Fix("restore into a new folder with --data, or a new database with --database")
	case errors.Is(err, archive.ErrBlobsInUse):
		return refusal.Failure("%w, and a restore overwrites nothing", archive.ErrBlobsInUse).
			Fix("give a new prefix in --blobs, or a new folder in --data")
	}
	return backup.WithFix(err)
}

// checkRestored keeps a server from starting on half of a backup.
func (f *dataFolder) checkRestored(ctx context.Context, records journal.Archive) error {
	switch _, err := records.UnfinishedRestore(ctx); {
	case err == nil:
		return refusal.Failure("a restore into this server has not finished").
			Fix("wait for it, or if it was interrupted, run the same gitshelf restore again")
	case !errors.Is(err, journal.ErrNotFound):
		return err
	}
	return archive.RemoveScratch(f.dir)
}
