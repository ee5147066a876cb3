package sqldb

import (
	"context"
	"database/sql"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	upsertOrgShelf   = `INSERT INTO org_shelves (org, body) VALUES ($1, $2) ON CONFLICT (org) DO UPDATE SET body = excluded.body`
	selectOrgShelf   = `SELECT body FROM org_shelves WHERE org = $1`
	selectOrgShelves = `SELECT body FROM org_shelves ORDER BY org`
)

func storeOrgShelves(s session, change journal.Change) error {
	for _, row := range change.OrgShelves {
		body, err := encodeBody(row)
		if err == nil {
			err = s.do(upsertOrgShelf, row.Org, body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// OrgShelf implements journal.OrgShelves.
func (db *DB) OrgShelf(ctx context.Context, org string) (journal.OrgShelf, error) {
	rows, err := listDirectory(ctx, db, scanOrgShelf, selectOrgShelf, org)
	if err != nil || len(rows) == 0 {
		return journal.OrgShelf{Org: org}, err
	}
	return rows[0], nil
}

// OrgShelves implements journal.OrgShelves.
func (db *DB) OrgShelves(ctx context.Context) ([]journal.OrgShelf, error) {
	return readAll(ctx, db, scanOrgShelf, selectOrgShelves)
}

func scanOrgShelf(rows *sql.Rows) (journal.OrgShelf, error) { return scanBody[journal.OrgShelf](rows) }
