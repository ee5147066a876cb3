package sqldb

import (
	"database/sql"
	"fmt"
	"regexp"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/journal"
)

const renamePageRows = 200

// wholeID is a JSON string that is an object's id. Matching the text finds the
// ids of every field, and leaves alone those that a message merely mentions.
var wholeID = regexp.MustCompile(`[:,\[]"[0-9a-f]{40}"`)

type renaming map[plumbing.Hash]plumbing.Hash

func (r renaming) apply(body string) string {
	return wholeID.ReplaceAllStringFunc(body, func(match string) string {
		if id := r[plumbing.NewHash(match[2:len(match)-1])]; !id.IsZero() {
			return match[:2] + id.String() + `"`
		}
		return match
	})
}

// renameObjects gives what a project's rows name its ids after a purge.
func renameObjects(s session, write journal.Write) error {
	uid, names := write.Project.UID, renaming(write.Purge.Rewritten)
	// The purge's own event says what the ids were.
	if err := renameIn(s, uid, names, "events", "seq", int64(0), fmt.Sprintf(" AND seq <= %d", write.Project.Seq)); err != nil {
		return err
	}
	if err := renameIn(s, uid, names, "attention", "id", "", ""); err != nil {
		return err
	}
	return renameIn(s, uid, names, "demands", "demand", "", "")
}

type keyedBody[Key any] struct {
	key  Key
	body string
}

func renameIn[Key int64 | string](s session, uid string, names renaming, table, key string, after Key, filter string) error {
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
			if renamed := names.apply(row.body); renamed != row.body {
				if err := s.do(update, uid, row.key, renamed); err != nil {
					return err
				}
			}
			after = row.key
		}
	}
}
