package sqldb

import (
	"context"
	"math"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	updateDemandActivity = `UPDATE demands SET state = $3, active_at = $4 WHERE project_uid = $1 AND demand = $2`
	selectRecentDemands  = `SELECT body FROM demands WHERE project_uid = $1 AND state = $2 AND (active_at, demand) < ($3, $4)
		ORDER BY active_at DESC, demand DESC LIMIT $5`
)

func storeOverview(s session, write journal.Write) error {
	if err := storeEventTerms(s, write.Project.UID, write.Events); err != nil {
		return err
	}
	return storeDemandActivity(s, write.Project.UID, write.Demands)
}

func storeDemandActivity(s session, uid string, demands []journal.Demand) error {
	for _, demand := range demands {
		err := s.do(updateDemandActivity, uid, demandKey(demand.ID), string(demand.State), nanos(journal.ActiveAt(demand.Demand)))
		if err != nil {
			return err
		}
	}
	return nil
}

// RecentDemands implements journal.Overviews.
func (db *DB) RecentDemands(ctx context.Context, uid string, query journal.DemandQuery) ([]journal.Demand, error) {
	before := int64(math.MaxInt64)
	if query.BeforeID != "" {
		before = nanos(query.BeforeTime)
	}
	return readAll(ctx, db, scanDemand, selectRecentDemands, uid, string(query.State), before, demandKey(query.BeforeID), rowLimit(query.Limit))
}
