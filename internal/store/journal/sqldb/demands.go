package sqldb

import (
	"context"
	"database/sql"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	upsertDemand = `INSERT INTO demands (project_uid, demand, body) VALUES ($1, $2, $3)
		ON CONFLICT (project_uid, demand) DO UPDATE SET body = excluded.body`
	selectDemand  = `SELECT body FROM demands WHERE project_uid = $1 AND demand = $2`
	selectDemands = `SELECT body FROM demands WHERE project_uid = $1 AND demand > $2 ORDER BY demand LIMIT $3`
)

type demandBody struct {
	gitshelf.Demand
	LastLanded hexHash `json:"lastLanded,omitzero"`
}

// demandKey is the form of a demand's id that every table is searched by.
func demandKey(id string) string { return strings.ToLower(id) }

func storeDemands(s session, write journal.Write) error {
	for _, demand := range write.Demands {
		body, err := encodeBody(demandBody{Demand: demand.Demand, LastLanded: hexHash(demand.LastLanded)})
		if err != nil {
			return err
		}
		if err := s.do(upsertDemand, write.Project.UID, demandKey(demand.ID), body); err != nil {
			return err
		}
	}
	return nil
}

// Demand implements journal.Journal.
func (db *DB) Demand(ctx context.Context, uid, id string) (journal.Demand, error) {
	return firstRow(readAll(ctx, db, scanDemand, selectDemand, uid, demandKey(id)))
}

// Demands implements journal.Journal.
func (db *DB) Demands(ctx context.Context, uid, after string, limit int) ([]journal.Demand, error) {
	return readAll(ctx, db, scanDemand, selectDemands, uid, demandKey(after), rowLimit(limit))
}

func scanDemand(rows *sql.Rows) (journal.Demand, error) {
	body, err := scanBody[demandBody](rows)
	return journal.Demand{Demand: body.Demand, LastLanded: plumbing.Hash(body.LastLanded)}, err
}
