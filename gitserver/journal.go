package gitserver

import (
	"context"
	"errors"
	"os"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
)

// checkDatabase refuses a replica that would keep on its disk what all must share.
func (c Config) checkDatabase() error {
	if c.Database == "" {
		return nil
	}
	errs := []error{sqldb.CheckPostgresURL(c.Database)}
	if c.Blobs == "" {
		errs = append(errs, refusal.Failure("replicas that share a database must also share a blob store").
			Fix("pass --blobs s3://BUCKET/PREFIX, or leave --database out"))
	}
	if c.MasterKey == "" {
		errs = append(errs, refusal.Failure("replicas that share a database must also share a master key").
			Fix("set GITSHELF_MASTER_KEY to the same value on each: the key that sealed the data, "+
				"or for a new server the output of `openssl rand -base64 32`"))
	}
	return errors.Join(errs...)
}

func openJournal(ctx context.Context, config Config, data *dataFolder) (*sqldb.DB, error) {
	switch embedded := config.Database == ""; {
	case embedded && data.has(replicaFile):
		return nil, refusal.Failure("the data folder %q is a replica's, and without --database would become a new, empty server", data.dir).
			Fix("pass --database as before, or choose another folder with --data")
	case embedded:
		return sqldb.OpenSQLite(ctx, data.path(journalFile))
	case data.has(journalFile):
		return nil, refusal.Failure("the data folder %q holds a journal of its own, whose projects --database would hide", data.dir).
			Fix("give the replica an empty folder with --data; to bring those projects along, first start without --database, " +
				"run gitshelf backup, and then gitshelf restore with --database, --blobs and the new folder")
	}
	return sqldb.OpenPostgres(ctx, config.Database)
}

// markIfReplica keeps a replica's folder from being served without --database.
func (f *dataFolder) markIfReplica(config Config) error {
	if config.Database == "" {
		return nil
	}
	return os.WriteFile(f.path(replicaFile), nil, 0o600)
}

func (f *dataFolder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}
