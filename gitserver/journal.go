package gitserver

import (
	"context"

	"github.com/gitshelf/gitshelf/internal/journal"
	"github.com/gitshelf/gitshelf/internal/journal/sqldb"
)

func openJournal(ctx context.Context, config Config, data *dataFolder) (journal.Journal, error) {
	if config.Database == "" {
		return sqldb.OpenSQLite(ctx, data.path(journalFile))
	}
	return sqldb.OpenPostgres(ctx, config.Database)
}
