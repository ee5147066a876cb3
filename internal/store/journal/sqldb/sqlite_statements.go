package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
)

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
