package sqldb

import (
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
