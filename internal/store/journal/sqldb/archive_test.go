package sqldb

import (
	"database/sql"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/gitshelf/gitshelf/internal/testkit/pgtest"
)

func openRaw(t *testing.T, path string) *sql.DB {
	conns, err := sql.Open("sqlite", sqliteURI(path, sqliteExportOptions))
	check(t, err)
	t.Cleanup(func() { check(t, conns.Close()) })
	return conns
}

func selectStrings(t *testing.T, conns *sql.DB, statement string, args ...any) []string {
	found, err := all(session{ctx: t.Context(), pool: newPool(conns, 1)}, scanColumn[string], statement, args...)
	check(t, err)
	return found
}

// fillEveryTable gives each table more than a batch of rows, whose values suit
// only the columns' types: the first has empty ones, and the second its nulls.
func fillEveryTable(t *testing.T, file *sql.DB) {
	for _, name := range selectStrings(t, file, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'goose_*'`) {
		values := selectStrings(t, file, `SELECT iif("notnull", '', 'iif(n = 1, NULL, ') || CASE type
			WHEN 'INTEGER' THEN 'n * 1000000000007'
			WHEN 'BLOB' THEN 'iif(n = 0, x'''', unhex(format(''00ff%04x'', n)))'
			ELSE 'iif(n = 0, '''', ''é '' || n)' END || iif("notnull", '', ')') FROM pragma_table_info($1)`, name)
		_, err := file.Exec(fmt.Sprintf(`WITH RECURSIVE counted (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counted WHERE n < %d)
			INSERT INTO %s SELECT %s FROM counted`, batchRows+3, name, strings.Join(values, ", ")))
		check(t, err)
	}
}

func dump(t *testing.T, file *sql.DB) map[string][]string {
	tables := map[string][]string{}
	for _, name := range selectStrings(t, file, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'goose_*'`) {
		columns := selectStrings(t, file, `SELECT 'quote("' || name || '")' FROM pragma_table_info($1)`, name)
		tables[name] = selectStrings(t, file, fmt.Sprintf("SELECT %s FROM %s ORDER BY 1", strings.Join(columns, " || ',' || "), name))
	}
	return tables
}

// This fails when a migration makes a table or a column that a backup cannot carry.
func testEveryTableIsCarried(t *testing.T, db *DB) {
	filled, exported := scratchPath(t), scratchPath(t)
	check(t, db.Export(t.Context(), filled))
	file := openRaw(t, filled)
	fillEveryTable(t, file)
	check(t, db.FinishRestore(t.Context(), filled))
	check(t, db.Export(t.Context(), exported))

	left := map[string]bool{"leases": true, "sessions": true, "settings": true, "sweeps": true, "unused_blobs": true}
	got := dump(t, openRaw(t, exported))
	for name, want := range dump(t, file) {
		if left[name] {
			want = nil
		}
		if !reflect.DeepEqual(got[name], want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got[name], want)
		}
	}
}

func TestSQLite_Export_everyTable(t *testing.T) { testEveryTableIsCarried(t, open(t, scratchPath(t))) }

func TestPostgres_Export_everyTable(t *testing.T) {
	url := pgtest.Start(t).NewDatabase(t)
	db := openShared(t, url)
	testEveryTableIsCarried(t, db)

	pgtest.Exec(t, url, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (99999, true)`)
	if err := db.Export(t.Context(), scratchPath(t)); err == nil || !strings.Contains(err.Error(), "finish the upgrade") {
		t.Errorf("from a schema that has overtaken it: %v", err)
	}
}

func TestFinishRestore_migratesAnOlderFile(t *testing.T) {
	path := scratchPath(t)
	old := openRaw(t, path)
	scripts, err := fs.Sub(migrations, "migrations/sqlite")
	check(t, err)
	provider, err := goose.NewProvider(goose.DialectSQLite3, old, scripts)
	check(t, err)
	_, err = provider.UpTo(t.Context(), 3)
	check(t, err)
	_, err = old.Exec(`INSERT INTO vault (id, sealed) VALUES ('item', x'01')`)
	check(t, err)
	check(t, old.Close())

	db := open(t, scratchPath(t))
	check(t, db.FinishRestore(t.Context(), path))
	if sealed, err := db.VaultItem(t.Context(), "item"); err != nil || string(sealed) != "\x01" {
		t.Errorf("got %q, %v", sealed, err)
	}
}
