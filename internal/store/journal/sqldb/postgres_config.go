package sqldb

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const (
	// postgresPatience is how long the database may leave a request unanswered.
	postgresPatience = 10 * time.Second
	// connectPatience leaves time for a second host in the URL.
	connectPatience = postgresPatience / 2
	// poolSizeParameter has the name that pgx's own pool gives it.
	poolSizeParameter = "pool_max_conns"
	defaultPoolSize   = 16
)

// plainURL refuses a password with a bare @, /, ? or #. Part of it would be
// taken for the host or the database, which errors name. So would a
// password parameter that no ? comes before.
var plainURL = regexp.MustCompile(`^postgres(ql)?://([^@/?#]*@)?[^@#?=]*(\?[^@#]*)?$`)

// CheckPostgresURL refuses what OpenPostgres could not read.
func CheckPostgresURL(url string) error {
	_, _, err := parsePostgresURL(url)
	return err
}

// parsePostgresURL quotes nothing, not even pgx's error, which can hold the password.
func parsePostgresURL(url string) (config *pgx.ConnConfig, poolSize int, err error) {
	url = strings.TrimSpace(url) // One that was saved in a file ends in a newline.
	if !plainURL.MatchString(url) {
		return nil, 0, refusal.Failure("the database is not of the form postgres://USER@HOST:PORT/NAME?OPTION=VALUE").
			Fix("give such a URL, and put the password in PGPASSWORD; in a URL, write @ / ? # as %%40 %%2F %%3F %%23")
	}
	if config, err = pgx.ParseConfig(url); err != nil {
		return nil, 0, refusal.Failure("the database URL or a PG* variable has a value that cannot be used").
			Fix("check the port, the sslmode and the certificate files, and put the password in PGPASSWORD; in a URL, write %% as %%25")
	}
	poolSize, err = strconv.Atoi(cmp.Or(config.RuntimeParams[poolSizeParameter], strconv.Itoa(defaultPoolSize)))
	if err != nil || poolSize < 4 {
		return nil, 0, refusal.Failure("the database URL's " + poolSizeParameter + " is not a number from 4 up").
			Fix("raise it, or leave it out")
	}
	delete(config.RuntimeParams, poolSizeParameter)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "gitshelf")
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectPatience)
	// A standby would answer reads without the latest writes.
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	return config, poolSize, nil
}
