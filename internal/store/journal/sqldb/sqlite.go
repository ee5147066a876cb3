package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/outage"
)

const sqliteReaders = 4

var (
	sqliteWriterOptions = url.Values{
		// Taking the lock at BEGIN means that no transaction fails to upgrade.
		"_txlock": {"immediate"},
		"_pragma": {
			"busy_timeout(10000)",
			"journal_mode(WAL)",
			"synchronous(FULL)",            // A commit survives a power cut.
			"fullfsync(1)",                 // On macOS, fsync alone does not ensure that.
			"journal_size_limit(16777216)", // The log shrinks again after a burst.
			"cache_size(-2048)",            // KiB; the kernel caches the rest.
		},
	}
	sqliteReaderOptions = url.Values{
		"_pragma": {"busy_timeout(10000)", "query_only(1)", "cache_size(-1024)"},
	}
)

// OpenSQLite opens the journal in the file at path, which it makes if need be,
// and brings its schema up to date.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	db, err := openSQLite(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open the journal %q: %w", path, err)
	}
	return db, nil
}

func openSQLite(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := ensurePrivateFile(path); err != nil {
		return nil, err
	}
	writer, err := sqlite.NewConnector(sqliteURI(path, sqliteWriterOptions))
	if err != nil {
		return nil, err
	}
	reader, err := sqlite.NewConnector(sqliteURI(path, sqliteReaderOptions))
	if err != nil {
		return nil, err
	}
	db := &DB{
		writers:           newPool(sql.OpenDB(keepingConnector{writer}), 1),
		readers:           newPool(sql.OpenDB(keepingConnector{reader}), sqliteReaders),
		isUniqueViolation: func(err error) bool { return sqliteCode(err) == sqlite3.SQLITE_CONSTRAINT_UNIQUE },
	}
	if err := db.migrate(ctx, goose.DialectSQLite3, "migrations/sqlite"); err != nil {
		if code := sqliteCode(err); code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_CORRUPT {
			err = fmt.Errorf("%w: restore it from a backup, or use another data folder", err)
		}
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func sqliteURI(path string, options url.Values) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String()
}

func sqliteCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return sqlite3.SQLITE_OK
}

func classifySQLite(err error) error {
	if code := sqliteCode(err); code == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR_SHMSIZE {
		return outage.Disk.Because(err)
	}
	return err
}

// ensurePrivateFile sets the mode that SQLite also gives to its log. It never
// opens a file that exists, since closing it would drop every lock that this
// process holds on it.
func ensurePrivateFile(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return createPrivateFile(path)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a file: move it away, or use another data folder")
	case info.Mode().Perm()&0o077 != 0:
		// A volume that is shared through its group may belong to another user.
		if err := os.Chmod(path, 0o600); !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

func createPrivateFile(path string) error {
	if err := durable.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), durable.SyncDir(filepath.Dir(path)))
}

const (
	// keptStatements bounds a connection's memory, since lists make statements of many shapes.
	keptStatements = 128
	// A statement longer than maxKeptText is a long list, which seldom comes again.
	maxKeptText = 1 << 10
)

// keepingConnector makes connections that prepare each statement once, as pgx's do.
type keepingConnector struct{ driver.Connector }

// sqliteConn is what database/sql uses of the driver's connection.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (c keepingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	whole, ok := conn.(sqliteConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("the driver's %T lacks a method", conn), conn.Close())
	}
	return &keepingConn{sqliteConn: whole, idle: map[string]sqliteStatement{}}, nil
}

// keepingConn needs no lock, as database/sql makes one call to it at a time.
type keepingConn struct {
	sqliteConn
	// idle lacks those whose rows are open, so none is run again or closed in mid-read.
	idle map[string]sqliteStatement
}

func (c *keepingConn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := c.take(ctx, text)
	if err != nil {
		return nil, err
	}
	defer c.giveBack(text, statement)
	return statement.ExecContext(ctx, args)
}

func (c *keepingConn) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.take(ctx, text)
	if err != nil {
		return nil, err
	}
	rows, err := statement.QueryContext(ctx, args)
	if err != nil {
		c.giveBack(text, statement)
		return nil, err
	}
	return &keptRows{Rows: rows, closed: func() { c.giveBack(text, statement) }}, nil
}

func (c *keepingConn) take(ctx context.Context, text string) (sqliteStatement, error) {
	if statement, ok := c.idle[text]; ok {
		delete(c.idle, text)
		return statement, nil
	}
	// SQLite compiles a bare parameter of LIMIT into the statement, and prepares again when it changes.
	prepared, err := c.PrepareContext(ctx, strings.ReplaceAll(text, "LIMIT $", "LIMIT +$"))
	if err != nil {
		return nil, err
	}
	statement, ok := prepared.(sqliteStatement)
	if !ok {
		return nil, errors.Join(fmt.Errorf("the driver's %T lacks a method", prepared), prepared.Close())
	}
	return statement, nil
}

func (c *keepingConn) giveBack(text string, statement sqliteStatement) {
	if len(text) > maxKeptText || c.idle[text] != nil {
		_ = statement.Close() // It can only repeat the error of its run.
		return
	}
	if len(c.idle) == keptStatements {
		c.closeIdle() // Those in common use soon come back.
	}
	c.idle[text] = statement
}

func (c *keepingConn) closeIdle() {
	for _, statement := range c.idle {
		_ = statement.Close()
	}
	clear(c.idle)
}

func (c *keepingConn) Close() error {
	c.closeIdle()
	return c.sqliteConn.Close()
}

type keptRows struct {
	driver.Rows
	closed func()
}

func (r *keptRows) Close() error {
	defer r.closed()
	return r.Rows.Close()
}
