package sqldb

import (
	"database/sql"
	"strconv"
	"time"
)

// bindings are the arguments of a statement that is put together.
type bindings []any

// add returns the value's placeholder.
func (b *bindings) add(value any) string {
	*b = append(*b, value)
	return "$" + strconv.Itoa(len(*b))
}

func nullIfEmpty(text string) sql.NullString { return sql.NullString{String: text, Valid: text != ""} }

// bit is a truth value for an integer column, where PostgreSQL takes no bool.
func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// timeAt undoes nanos.
func timeAt(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

// timeOf is the zero time for a null.
func timeOf(nanos sql.NullInt64) time.Time {
	if !nanos.Valid {
		return time.Time{}
	}
	return timeAt(nanos.Int64)
}
