package sqldb

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

//go:embed migrations
var migrations embed.FS

func (db *DB) migrate(ctx context.Context, dialect goose.Dialect, dir string) error {
	scripts, err := fs.Sub(migrations, dir)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db.writers.conns, scripts, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	// Goose retries a failure for seconds; a bad file should say so at once.
	if err := provider.Ping(ctx); err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if stored > known {
		return refusal.Failure("a newer gitshelf wrote it (schema version %d, and this release knows up to %d)", stored, known).
			Fix("upgrade gitshelf, or restore a backup from before the upgrade")
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("update the schema: %w", err)
	}
	return nil
}
