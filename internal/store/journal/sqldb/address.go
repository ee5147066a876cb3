package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

const (
	// connectPatience leaves time for a second host in the URL.
	connectPatience = postgresPatience / 2
	// poolSizeParameter has the name that pgx's own pool gives it.
	poolSizeParameter = "pool_max_conns"
	// minPoolSize gives a migration its two connections for writes.
	minPoolSize = 4
)

// address is where a PostgreSQL database is, and how to sign in to it.
type address struct {
	// source is a URL, or file: and the path of a file that holds one.
	source string
	config *pgx.ConnConfig
	// poolSize is zero unless the URL sets it.
	poolSize int
}

// plainURL refuses a password with a bare @, /, ? or #. Part of it would be
// taken for the host or the database, which errors name. So would a
// password parameter that no ? comes before.
var plainURL = regexp.MustCompile(`^postgres(ql)?://([^@/?#]*@)?[^@#?=]*(\?[^@#]*)?$`)

// CheckPostgresURL refuses what OpenPostgres could not read.
func CheckPostgresURL(url string) error {
	_, err := parseAddress(url)
	return err
}

// parseAddress quotes no URL, not even pgx's error, which can hold the password.
func parseAddress(source string) (address, error) {
	url, err := readURL(source)
	if err != nil {
		return address{}, err
	}
	if !plainURL.MatchString(url) {
		return address{}, refusal.Failure("the database is not of the form postgres://USER@HOST:PORT/NAME?OPTION=VALUE").
			Fix("give such a URL, and put the password in PGPASSWORD; in a URL, write @ / ? # as %%40 %%2F %%3F %%23")
	}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return address{}, refusal.Failure("the database URL or a PG* variable has a value that cannot be used").
			Fix("check the port, the sslmode and the certificate files, and put the password in PGPASSWORD; in a URL, write %% as %%25")
	}
	parsed := address{source: source, config: config}
	if size := config.RuntimeParams[poolSizeParameter]; size != "" {
		if parsed.poolSize, err = strconv.Atoi(size); err != nil || parsed.poolSize < minPoolSize {
			return address{}, refusal.Failure("the database URL's %s is not a number from %d up", poolSizeParameter, minPoolSize).
				Fix("raise it, or leave it out")
		}
	}
	delete(config.RuntimeParams, poolSizeParameter)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "gitshelf")
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectPatience)
	// A standby would answer reads without the latest writes.
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	return parsed, nil
}

// readURL trims the newline with which a URL that was saved in a file ends.
func readURL(source string) (string, error) {
	path, inFile := strings.CutPrefix(source, "file:")
	if !inFile {
		return strings.TrimSpace(source), nil
	}
	content, err := textfile.ReadFile(path)
	if err != nil {
		return "", refusal.Failure("read the database's URL: %w", err).Fix("put a postgres:// URL in that file, or give the URL itself")
	}
	return strings.TrimSpace(string(content)), nil
}

// renewCredentials reads the URL's file and PGPASSFILE again, so that a rotated password
// needs no restart. The host stays, since one server must never use two databases.
// A file that cannot be used, as while it is being written, or that names another database, leaves those of the start.
func (a address) renewCredentials(config *pgx.ConnConfig) {
	now, err := parseAddress(a.source)
	if err == nil && now.config.Host == a.config.Host && now.config.Port == a.config.Port && now.config.Database == a.config.Database {
		config.User, config.Password = now.config.User, now.config.Password
	}
}

// connect opens a connection that belongs to no pool.
func (a address) connect(ctx context.Context) (*pgx.Conn, error) {
	config := a.config.Copy()
	a.renewCredentials(config)
	return pgx.ConnectConfig(ctx, config)
}

// open returns a pool that has not connected yet. onNotice may be nil.
func (a address) open(onNotice pgconn.NoticeHandler) *sql.DB {
	return stdlib.OpenDB(*a.config, stdlib.OptionBeforeConnect(func(_ context.Context, config *pgx.ConnConfig) error {
		config.OnNotice = onNotice
		a.renewCredentials(config)
		return nil
	}))
}
