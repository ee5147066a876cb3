package sqldb

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// OpenPostgres opens the journal in the database at a postgres:// URL, and
// brings its schema up to date. The PG* variables fill what the URL leaves out.
func OpenPostgres(ctx context.Context, url string) (*DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, errors.New("the database URL is not valid")
	}
	db := &DB{
		writers:           newPool(stdlib.OpenDB(*config), 8),
		readers:           newPool(stdlib.OpenDB(*config), 8),
		isUniqueViolation: func(err error) bool { return postgresCode(err) == "23505" },
		pgConfig:          config,
	}
	if err := db.migrate(ctx, goose.DialectPostgres, "migrations/postgres"); err != nil {
		return nil, fmt.Errorf("open the journal: %w", errors.Join(err, db.Close()))
	}
	return db, nil
}

func postgresCode(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}
