package sqldb

import (
	"database/sql"
	"fmt"
	"slices"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"modernc.org/sqlite"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// onlyConn visits the connection of a pool that is used by one caller at a time.
func onlyConn(t *testing.T, p *pool, visit func(*keepingConn) error) {
	t.Helper()
	conn, err := p.conns.Conn(t.Context())
	check(t, err)
	check(t, conn.Raw(func(raw any) error { return visit(raw.(*keepingConn)) }))
	check(t, conn.Close())
}

func TestSQLite_preparesAPushOnce(t *testing.T) {
	db, ctx := open(t, scratchPath(t)), t.Context()
	// SQLite asks its authorizer whenever it prepares, also when it does so by itself.
	var prepared []string
	for _, p := range []*pool{db.readers, db.writers} {
		onlyConn(t, p, func(conn *keepingConn) error {
			return conn.sqliteConn.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(
				func(action sqlite.AuthorizerActionCode, table, _, _, _ string) sqlite.AuthorizerReturnCode {
					if action != sqlite.AuthTransaction {
						prepared = append(prepared, table)
					}
					return sqlite.AuthorizerOK
				})
		})
	}
	push := func(seq int64) []string {
		prepared = nil
		write, commit := pushAt(seq), plumbing.Hash{byte(seq + 1)}
		write.Brought = []plumbing.Hash{commit}
		write.Refs = []journal.RefChange{{Name: "refs/heads/main", Old: plumbing.Hash{byte(seq)}, New: commit}}
		write.Demands = []journal.Demand{{Demand: gitshelf.Demand{ID: "d1"}}}
		check(t, db.Append(ctx, write))
		_, err := db.Attention(ctx, "uid", journal.AttentionQuery{Owner: "d1", States: []gitshelf.AttentionState{gitshelf.AttentionOpen}})
		check(t, err)
		_, _, err = db.Events(ctx, "uid", journal.EventQuery{After: seq, Limit: 10 + int(seq)})
		check(t, err)
		_, err = db.Usage(ctx, "uid")
		check(t, err)
		_, err = db.LiveProject(ctx, "acme/app")
		check(t, err)
		return slices.Compact(prepared)
	}
	if len(push(0)) == 0 {
		t.Fatal("the authorizer hears nothing")
	}
	push(1)
	push(2)
	if tables := push(3); len(tables) > 0 {
		t.Errorf("a later push prepared statements on %q", tables)
	}
}

func TestSQLite_keepsFewStatementsAndNoneInUse(t *testing.T) {
	db := open(t, scratchPath(t))
	const statement = `SELECT $1 UNION ALL SELECT $1 + 1`
	var got []int
	check(t, db.snapshot(t.Context(), func(s session) error {
		return s.each(func(rows *sql.Rows) error {
			outer, err := scanColumn[int](rows)
			check(t, err)
			for i := range keptStatements {
				check(t, s.do(fmt.Sprint("SELECT ", outer, " + ", i)))
			}
			inner, err := all(s, scanColumn[int], statement, 10*outer)
			got = append(append(got, outer), inner...)
			return err
		}, statement, 1)
	}))
	if want := []int{1, 10, 11, 2, 20, 21}; !slices.Equal(got, want) {
		t.Errorf("read %v, want %v", got, want)
	}
	onlyConn(t, db.readers, func(conn *keepingConn) error {
		if len(conn.idle) > keptStatements {
			t.Errorf("%d statements are kept", len(conn.idle))
		}
		return nil
	})
}
