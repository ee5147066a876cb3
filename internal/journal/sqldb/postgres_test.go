package sqldb

import (
	"testing"

	"github.com/gitshelf/gitshelf/internal/journal"
	"github.com/gitshelf/gitshelf/internal/journal/journaltest"
	"github.com/gitshelf/gitshelf/internal/pgtest"
)

func openShared(t testing.TB, url string) *DB {
	t.Helper()
	db, err := OpenPostgres(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func TestPostgres_contract(t *testing.T) {
	server := pgtest.Start(t)
	journaltest.Run(t, func(t *testing.T) journal.Journal { return openShared(t, server.NewDatabase(t)) })
}
