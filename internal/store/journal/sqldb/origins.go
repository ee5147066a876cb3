package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	originsPerStatement = 200

	insertOrigins = `INSERT INTO commit_origins (project_uid, body, commit_id) VALUES %s ON CONFLICT DO NOTHING`
	selectOrigins = `SELECT body, commit_id FROM commit_origins WHERE project_uid = $1 AND commit_id IN (%s)`
	copyOrigin    = `INSERT INTO commit_origins (project_uid, commit_id, body)
		SELECT project_uid, $3, body FROM commit_origins WHERE project_uid = $1 AND commit_id = $2 ON CONFLICT DO NOTHING`
	deleteOrigin = `DELETE FROM commit_origins WHERE project_uid = $1 AND commit_id = $2`
)

func storeOrigins(s session, write journal.Write) error {
	if err := renameOrigins(s, write); err != nil || len(write.Brought) == 0 {
		return err
	}
	first := write.Events[0]
	body, err := encodeBody(journal.Origin{Seq: first.Seq, Time: first.Time, Actor: first.Actor})
	if err != nil {
		return err
	}
	for commits := range slices.Chunk(write.Brought, originsPerStatement) {
		rows, args := listCommits("($1, $2, $%d)", commits, write.Project.UID, body)
		if err := s.do(fmt.Sprintf(insertOrigins, rows), args...); err != nil {
			return err
		}
	}
	return nil
}

func renameOrigins(s session, write journal.Write) error {
	for old, renamed := range write.RenamedCommits {
		if old == renamed {
			continue
		}
		if err := s.do(copyOrigin, write.Project.UID, old.String(), renamed.String()); err != nil {
			return err
		}
		if err := s.do(deleteOrigin, write.Project.UID, old.String()); err != nil {
			return err
		}
	}
	return nil
}

// listCommits adds the commits to args, and formats item with the number of each.
func listCommits(item string, commits []plumbing.Hash, args ...any) (string, []any) {
	items := make([]string, len(commits))
	for i, commit := range commits {
		args = append(args, commit.String())
		items[i] = fmt.Sprintf(item, len(args))
	}
	return strings.Join(items, ", "), args
}

// Origins implements journal.Origins.
func (db *DB) Origins(ctx context.Context, uid string, commits []plumbing.Hash) (map[plumbing.Hash]journal.Origin, error) {
	origins := map[plumbing.Hash]journal.Origin{}
	add := func(rows *sql.Rows) error {
		var commit string
		origin, err := scanBody[journal.Origin](rows, &commit)
		origins[plumbing.NewHash(commit)] = origin
		return err
	}
	for some := range slices.Chunk(commits, originsPerStatement) {
		list, args := listCommits("$%d", some, uid)
		if err := db.readers.run(ctx, func(s session) error { return s.each(add, fmt.Sprintf(selectOrigins, list), args...) }); err != nil {
			return nil, err
		}
	}
	return origins, nil
}
