package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// session is one use of a pool, in a transaction when tx is set.
type session struct {
	ctx   context.Context
	pool  *pool
	tx    *sql.Tx
	watch *watchdog
}

// errPageFull ends an each early, without failing it.
var errPageFull = errors.New("the page is full")

// exec runs a statement in the transaction, and counts the rows that it changed.
func (s session) exec(statement string, args ...any) (changed int64, err error) {
	var result sql.Result
	args = storable(args)
	err = s.ask(func() (err error) {
		result, err = s.tx.ExecContext(s.ctx, statement, args...)
		return err
	})
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// do is exec for a statement whose count says nothing.
func (s session) do(statement string, args ...any) error {
	_, err := s.exec(statement, args...)
	return err
}

func (s session) query(statement string, args []any) (*sql.Rows, error) {
	if s.tx != nil {
		return s.tx.QueryContext(s.ctx, statement, args...)
	}
	return s.pool.conns.QueryContext(s.ctx, statement, args...)
}

// each visits the rows. The time that visit takes is not held against the database.
func (s session) each(visit func(*sql.Rows) error, statement string, args ...any) error {
	ask := s.ask
	if s.tx == nil {
		ask = s.askAgainIfStale
	}
	var rows *sql.Rows
	err := ask(func() (err error) {
		rows, err = s.query(statement, storable(args)) //nolint:rowserrcheck // rows.Err is asked at the end
		return err
	})
	if err != nil {
		return err
	}
	defer func() { _ = s.ask(rows.Close) }() // Err reports what matters.
	for s.watch.start(); rows.Next(); s.watch.start() {
		s.watch.stop()
		if err := visit(rows); errors.Is(err, errPageFull) {
			break
		} else if err != nil && rows.Err() == nil {
			return err
		}
	}
	return s.ask(rows.Err)
}

type scanner[T any] func(*sql.Rows) (T, error)

func scanColumn[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

func all[T any](s session, scan scanner[T], statement string, args ...any) ([]T, error) {
	var found []T
	err := s.each(func(rows *sql.Rows) error {
		value, err := scan(rows)
		found = append(found, value)
		return err
	}, statement, args...)
	if err != nil {
		return nil, err
	}
	return found, nil
}

func readAll[T any](ctx context.Context, db *DB, scan scanner[T], statement string, args ...any) (found []T, err error) {
	err = db.readers.run(ctx, func(s session) (err error) {
		found, err = all(s, scan, statement, args...)
		return err
	})
	return found, err
}

// firstRow turns an empty result into journal.ErrNotFound.
func firstRow[T any](found []T, err error) (T, error) {
	var none T
	switch {
	case err != nil:
		return none, err
	case len(found) == 0:
		return none, journal.ErrNotFound
	}
	return found[0], nil
}

// rowLimit is a LIMIT under which zero means no bound.
func rowLimit(limit int) int64 {
	if limit <= 0 {
		return math.MaxInt64
	}
	return int64(limit)
}

// nanos is UnixNano, except that it saturates and so keeps any two times in order.
func nanos(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }

func nanosIf(set bool, t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: nanos(t), Valid: set}
}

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
