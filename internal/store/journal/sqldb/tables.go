package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// A batch ends at either bound. It saves PostgreSQL a round trip for each row.
const (
	batchRows  = 32
	batchBytes = 1 << 20
)

// The tables that it leaves out mean nothing to another server.
const selectCopiedColumns = `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
	WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' AND t.name <> 'goose_db_version'
		AND t.name NOT IN ('leases', 'sessions', 'settings', 'sweeps', 'unused_blobs')
	ORDER BY t.name, c.cid`

// copiedRows narrow some tables, by their quoted names.
var copiedRows = map[string]string{
	`"server_secrets"`: ` WHERE name <> 'admin token'`,
}

// table has the same names in each database. They are held quoted.
type table struct {
	name    string
	columns []string
}

// copiedTables reads the schema of a SQLite journal, so that a table which a
// migration adds is copied without being named here.
func copiedTables(file session) (tables []table, _ error) {
	err := file.each(func(rows *sql.Rows) error {
		var name, column string
		if err := rows.Scan(&name, &column); err != nil {
			return err
		}
		if len(tables) == 0 || tables[len(tables)-1].name != quoteName(name) {
			tables = append(tables, table{name: quoteName(name)})
		}
		last := &tables[len(tables)-1]
		last.columns = append(last.columns, quoteName(column))
		return nil
	}, selectCopiedColumns)
	return tables, err
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// copyTables replaces the tables' rows.
func copyTables(ctx context.Context, tables []table, from, to *sql.Tx) error {
	for _, t := range tables {
		if err := t.copy(ctx, from, to); err != nil {
			return fmt.Errorf("copy table %s: %w", t.name, err)
		}
	}
	return nil
}

func (t table) copy(ctx context.Context, from, to *sql.Tx) error {
	if _, err := to.ExecContext(ctx, "DELETE FROM "+t.name); err != nil {
		return err
	}
	rows, err := from.QueryContext(ctx, "SELECT "+strings.Join(t.columns, ", ")+" FROM "+t.name+copiedRows[t.name])
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // Err reports what matters.
	batch := rowBatch{table: t}
	for rows.Next() {
		if err := batch.add(rows); err != nil {
			return err
		}
		if len(batch.values) < batchRows*len(t.columns) && batch.bytes < batchBytes {
			continue
		}
		if err := batch.flush(ctx, to); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return batch.flush(ctx, to)
}

// rowBatch holds rows on their way, one after the other.
type rowBatch struct {
	table
	values []any
	bytes  int
}

func (b *rowBatch) add(rows *sql.Rows) error {
	row, targets := make([]any, len(b.columns)), make([]any, len(b.columns))
	for i := range row {
		targets[i] = &row[i]
	}
	if err := rows.Scan(targets...); err != nil {
		return err
	}
	for i, value := range row {
		switch value := value.(type) {
		case string:
			b.bytes += len(value)
		case []byte:
			b.bytes += len(value)
			if value == nil {
				row[i] = []byte{} // SQLite's empty blob, which would be stored as null
			}
		}
	}
	b.values = append(b.values, row...)
	return nil
}

func (b *rowBatch) flush(ctx context.Context, to *sql.Tx) error {
	if len(b.values) == 0 {
		return nil
	}
	var statement strings.Builder
	fmt.Fprintf(&statement, "INSERT INTO %s (%s) VALUES ($1", b.name, strings.Join(b.columns, ", "))
	for i := 1; i < len(b.values); i++ {
		separator := ", "
		if i%len(b.columns) == 0 {
			separator = "), ("
		}
		fmt.Fprintf(&statement, "%s$%d", separator, i+1)
	}
	_, err := to.ExecContext(ctx, statement.String()+")", b.values...)
	b.values, b.bytes = nil, 0
	return err
}
