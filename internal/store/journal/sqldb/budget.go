package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"time"
)

const (
	defaultPoolSize = 16
	maxIdleTime     = 5 * time.Minute
	// pooledLifetime is how long a server keeps a pooler's connection from those who queue for one.
	pooledLifetime = time.Second
)

// budget is how many connections a server keeps, beside the one on which it listens.
//
// In session mode, a pooler ties one of its few connections to each of ours, idle
// or not, and queues whoever comes later. So behind one, a server takes six in all,
// which lets three share PgBouncer's default of 20. It also hands each back
// soon, so that more servers than fit take turns and none is locked out.
type budget struct {
	writers, readers, locks int
	pooled                  bool
}

// planBudget takes a poolSize of zero for the default.
func planBudget(poolSize int, pooled bool) budget {
	size := cmp.Or(poolSize, defaultPoolSize)
	locks := size / 2
	if pooled {
		// Holders of locks must leave the pooler enough connections for their own writes.
		size = cmp.Or(poolSize, minPoolSize)
		locks = size / 4
	}
	return budget{writers: size / 2, readers: size - size/2, locks: locks, pooled: pooled}
}

func (b budget) limitAge(conns *sql.DB) {
	conns.SetConnMaxIdleTime(maxIdleTime)
	if b.pooled {
		conns.SetConnMaxLifetime(pooledLifetime)
	}
}

// isPooled tells a pooler by the process id with which it greets a client. It
// has to make one up, since it has not yet chosen the process.
func (a address) isPooled(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(len(a.config.Fallbacks))*a.config.ConnectTimeout+postgresPatience)
	defer cancel()
	conn, err := a.connect(ctx)
	if err != nil {
		return false, classifyPostgres(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	var process uint32
	if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&process); err != nil {
		return false, classifyPostgres(err)
	}
	return process != conn.PgConn().PID(), nil
}
