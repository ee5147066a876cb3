package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Inbox implements journal.Overviews.
func (db *DB) Inbox(ctx context.Context, query journal.InboxQuery) ([]journal.InboxItem, error) {
	statement, args := selectInbox(query)
	return readAll(ctx, db, func(rows *sql.Rows) (item journal.InboxItem, err error) {
		item.AttentionItem, err = scanBody[gitshelf.AttentionItem](rows, &item.Project)
		return item, err
	}, statement, args...)
}

func selectInbox(query journal.InboxQuery) (string, bindings) {
	from, args := attentionWithin(query.Reach, query.State)
	before := args.add(cmp.Or(query.Before, "~")) // sorts after every id
	limit := args.add(rowLimit(query.Limit))
	return "SELECT a.body, p.name" + from + " AND a.id < " + before + " ORDER BY a.id DESC LIMIT " + limit, args
}

// CountAttention implements journal.Overviews.
func (db *DB) CountAttention(ctx context.Context, reach journal.Reach, state gitshelf.AttentionState) (map[string]int, error) {
	counts := map[string]int{}
	statement, args := selectAttentionCounts(reach, state)
	err := db.readers.run(ctx, func(s session) error {
		return s.each(func(rows *sql.Rows) error {
			var name string
			var count int
			err := rows.Scan(&name, &count)
			counts[name] = count
			return err
		}, statement, args...)
	})
	return counts, err
}

func selectAttentionCounts(reach journal.Reach, state gitshelf.AttentionState) (string, bindings) {
	from, args := attentionWithin(reach, state)
	return "SELECT p.name, COUNT(*)" + from + " GROUP BY p.name", args
}

// attentionWithin starts from the items, so that projects without any cost
// nothing. SQLite keeps the order of a CROSS JOIN.
func attentionWithin(reach journal.Reach, state gitshelf.AttentionState) (string, bindings) {
	args := bindings{string(state)}
	from := " FROM attention AS a CROSS JOIN projects AS p WHERE p.uid = a.project_uid AND p.deleted_at IS NULL AND a.state = $1"
	if reach.All {
		return from, args
	}
	var uids, either []string
	for _, scope := range reach.Scopes {
		if scope.ProjectUID != "" {
			uids = append(uids, args.add(scope.ProjectUID))
		} else {
			// '0' is the byte after '/'.
			either = append(either, "p.name >= "+args.add(scope.Org+"/")+" AND p.name < "+args.add(scope.Org+"0"))
		}
	}
	if uids != nil {
		either = append(either, "a.project_uid IN ("+strings.Join(uids, ", ")+")")
	}
	return from + " AND (" + cmp.Or(strings.Join(either, " OR "), "FALSE") + ")", args
}
