package sqldb

import (
	"context"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	insertNamespace  = `INSERT INTO namespaces (org, name) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	deleteNamespace  = `DELETE FROM namespaces WHERE org = $1 AND name = $2`
	selectNamespaces = `SELECT name FROM namespaces WHERE org = $1 ORDER BY name`
)

func storeNamespaces(s session, change journal.Change) error {
	for _, added := range change.AddedNamespaces {
		if err := s.do(insertNamespace, added.Org, added.Name); err != nil {
			return err
		}
	}
	for _, removed := range change.RemovedNamespaces {
		if err := s.do(deleteNamespace, removed.Org, removed.Name); err != nil {
			return err
		}
	}
	return nil
}

// Namespaces implements journal.Directory.
func (db *DB) Namespaces(ctx context.Context, org string) ([]string, error) {
	return readAll(ctx, db, scanColumn[string], selectNamespaces, org)
}
