package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	sqliteHasSchema   = `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'audit')`
	postgresHasSchema = `SELECT to_regclass('audit') IS NOT NULL`
)

// CheckSQLiteEmpty fails with journal.ErrNotEmpty if the journal at path has had
// any write. It leaves the schema alone, for the release that wrote it.
func CheckSQLiteEmpty(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	conns, err := sql.Open("sqlite", sqliteURI(path, sqliteReaderOptions))
	if err == nil {
		err = errors.Join(checkEmptyAtAnySchema(ctx, conns, sqliteHasSchema), conns.Close())
	}
	if err != nil {
		return fmt.Errorf("read the journal %q: %w", path, err)
	}
	return nil
}

// CheckPostgresEmpty is CheckSQLiteEmpty for the database at a postgres:// URL.
func CheckPostgresEmpty(ctx context.Context, url string) error {
	config, _, err := parsePostgresURL(url)
	if err != nil {
		return err
	}
	conns := stdlib.OpenDB(*config)
	if err := errors.Join(checkEmptyAtAnySchema(ctx, conns, postgresHasSchema), conns.Close()); err != nil {
		return fmt.Errorf("read the journal in the database %q at %s: %w", config.Database, config.Host, err)
	}
	return nil
}

func checkEmptyAtAnySchema(ctx context.Context, conns *sql.DB, selectHasSchema string) error {
	var hasSchema, used bool
	if err := conns.QueryRowContext(ctx, selectHasSchema).Scan(&hasSchema); err != nil || !hasSchema {
		return err
	}
	if err := conns.QueryRowContext(ctx, selectUsed).Scan(&used); err != nil || !used {
		return err
	}
	return journal.ErrNotEmpty
}
