package sqldb

import (
	"cmp"
	"database/sql"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const renamePageRows = 200

// renaming gives objects their new ids. It goes by field, since a demand, a file
// or a subject may also be named after a commit, and must keep that name.
type renaming map[plumbing.Hash]plumbing.Hash

func (r renaming) ids(ids ...*string) {
	for _, id := range ids {
		if renamed := r[plumbing.NewHash(*id)]; !renamed.IsZero() {
			*id = renamed.String()
		}
	}
}

func (r renaming) event(event *gitshelf.Event) {
	r.ids(&event.Before, &event.After, &event.Pushed, &event.Commit)
	for i := range event.Commits {
		r.ids(&event.Commits[i].ID)
	}
	if event.Attention != nil {
		r.item(event.Attention)
	}
	if event.Purge != nil {
		for i := range event.Purge.Refs {
			r.ids(&event.Purge.Refs[i].Before, &event.Purge.Refs[i].After)
		}
	}
}

func (r renaming) item(item *gitshelf.AttentionItem) {
	r.ids(&item.Commit, &item.Against, &item.Landing)
}

func (r renaming) attention(row *attentionBody) { r.item(&row.AttentionItem) }

func (r renaming) demand(row *demandBody) {
	row.LastLanded = hexHash(cmp.Or(r[plumbing.Hash(row.LastLanded)], plumbing.Hash(row.LastLanded)))
}

// renameObjects gives what a project's rows name its ids after a purge.
func renameObjects(s session, write journal.Write) error {
	uid, names := write.Project.UID, renaming(write.Purge.Rewritten)
	// The purge's own event says what the ids were.
	if err := renameIn(s, uid, names.event, "events", "seq", int64(0), fmt.Sprintf(" AND seq <= %d", write.Project.Seq)); err != nil {
		return err
	}
	if err := renameIn(s, uid, names.attention, "attention", "id", "", ""); err != nil {
		return err
	}
	return renameIn(s, uid, names.demand, "demands", "demand", "", "")
}

type keyedBody[Key any] struct {
	key  Key
	body string
}

func renameIn[Key int64 | string, Body any](s session, uid string, rename func(*Body), table, key string, after Key, filter string) error {
	read := fmt.Sprintf(`SELECT %s, body FROM %s WHERE project_uid = $1 AND %[1]s > $2%[3]s ORDER BY %[1]s LIMIT $3`, key, table, filter)
	update := fmt.Sprintf(`UPDATE %s SET body = $3 WHERE project_uid = $1 AND %s = $2`, table, key)
	for {
		page, err := all(s, func(rows *sql.Rows) (row keyedBody[Key], err error) {
			err = rows.Scan(&row.key, &row.body)
			return row, err
		}, read, uid, after, renamePageRows)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, row := range page {
			renamed, err := editBody(row.body, rename)
			if err == nil && renamed != row.body {
				err = s.do(update, uid, row.key, renamed)
			}
			if err != nil {
				return err
			}
			after = row.key
		}
	}
}

func editBody[Body any](stored string, edit func(*Body)) (string, error) {
	body, err := decodeBody[Body]([]byte(stored))
	if err != nil {
		return "", err
	}
	edit(&body)
	return encodeBody(body)
}
