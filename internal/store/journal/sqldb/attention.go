package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	upsertAttention = `INSERT INTO attention (project_uid, id, owner, state, opens_at, due_at, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (project_uid, id) DO UPDATE SET owner = excluded.owner,
		state = excluded.state, opens_at = excluded.opens_at, due_at = excluded.due_at, body = excluded.body`
	suspendAttention = `UPDATE attention SET due_at = NULL WHERE project_uid = $1 AND state = 'pending'`
	resumeAttention  = `UPDATE attention SET due_at = opens_at WHERE project_uid = $1 AND state = 'pending'`
	selectDue        = `SELECT project_uid FROM attention WHERE due_at <= $1`

	selectAttention        = `SELECT body, owner FROM attention WHERE project_uid = $1 AND id > $2 ORDER BY id LIMIT $3`
	selectAttentionByOwner = `SELECT body, owner FROM attention
		WHERE project_uid = $1 AND owner = $4 AND id > $2 ORDER BY id LIMIT $3`
	selectAttentionByState = `SELECT body, owner FROM attention
		WHERE project_uid = $1 AND state = $4 AND id > $2 ORDER BY id LIMIT $3`
	selectAttentionByOwnerAndState = `SELECT body, owner FROM attention
		WHERE project_uid = $1 AND owner = $4 AND state = $5 AND id > $2 ORDER BY id LIMIT $3`
)

type attentionBody struct {
	gitshelf.AttentionItem
	Outstanding []string `json:"outstanding,omitzero"`
	Key         string   `json:"key,omitempty"`
}

func storeAttention(s session, write journal.Write) error {
	for _, item := range write.Attention {
		body, err := encodeBody(attentionBody{AttentionItem: item.AttentionItem, Outstanding: item.Outstanding, Key: item.Key})
		if err != nil {
			return err
		}
		dueAt := nanosIf(item.State == gitshelf.AttentionPending && write.Project.DeletedAt.IsZero(), item.OpensAt)
		err = s.do(upsertAttention, write.Project.UID, item.ID, item.Owner, string(item.State), nanos(item.OpensAt), dueAt, body)
		if err != nil {
			return err
		}
	}
	return nil
}

// Attention implements journal.Journal. It reads a page for each state and
// merges them, so that each read follows an index.
func (db *DB) Attention(ctx context.Context, uid string, query journal.AttentionQuery) ([]journal.AttentionItem, error) {
	states := slices.Compact(slices.Sorted(slices.Values(query.States)))
	var items []journal.AttentionItem
	err := db.snapshot(ctx, func(s session) (err error) {
		if len(states) == 0 {
			items, err = attentionPage(s, uid, query, nil)
			return err
		}
		for _, state := range states {
			page, err := attentionPage(s, uid, query, &state)
			if err != nil {
				return err
			}
			items = append(items, page...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(items, func(a, b journal.AttentionItem) int { return strings.Compare(a.ID, b.ID) })
	return items[:min(int64(len(items)), rowLimit(query.Limit))], nil
}

// attentionPage reads items in one state, or in any when it is nil.
func attentionPage(s session, uid string, query journal.AttentionQuery, state *gitshelf.AttentionState) ([]journal.AttentionItem, error) {
	read := func(statement string, filters ...any) ([]journal.AttentionItem, error) {
		return all(s, scanAttention, statement, append([]any{uid, query.After, rowLimit(query.Limit)}, filters...)...)
	}
	switch {
	case query.Owner != "" && state != nil:
		return read(selectAttentionByOwnerAndState, query.Owner, string(*state))
	case query.Owner != "":
		return read(selectAttentionByOwner, query.Owner)
	case state != nil:
		return read(selectAttentionByState, string(*state))
	}
	return read(selectAttention)
}

// ProjectsWithDueAttention implements journal.Journal.
func (db *DB) ProjectsWithDueAttention(ctx context.Context, now time.Time) ([]string, error) {
	// DISTINCT would tempt the planner to walk an index by project instead.
	uids, err := readAll(ctx, db, scanColumn[string], selectDue, nanos(now))
	slices.Sort(uids)
	return slices.Compact(uids), err
}

func scanAttention(rows *sql.Rows) (journal.AttentionItem, error) {
	var owner string
	body, err := scanBody[attentionBody](rows, &owner)
	return journal.AttentionItem{AttentionItem: body.AttentionItem, Owner: owner, Outstanding: body.Outstanding, Key: body.Key}, err
}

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
