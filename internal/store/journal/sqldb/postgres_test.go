package sqldb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/journaltest"
	"github.com/gitshelf/gitshelf/internal/testkit/pgtest"
)

func openShared(t testing.TB, url string) *DB {
	t.Helper()
	db, err := OpenPostgres(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

// TestPostgres_contract empties one database between tests, which costs far
// less than making and migrating one for each.
func TestPostgres_contract(t *testing.T) { runContract(t, pgtest.Start(t).NewDatabase(t)) }

func TestPostgres_contractOnTheNewestBehindPgBouncer(t *testing.T) {
	server := pgtest.StartNewest(t)
	runContract(t, server.BehindPgBouncer(server.NewDatabase(t)))
}

func runContract(t *testing.T, url string) {
	journaltest.Run(t, func(t *testing.T) journal.Journal {
		pgtest.Exec(t, url, `DO $$ DECLARE name text; BEGIN
			FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'goose_db_version' LOOP
				EXECUTE format('DELETE FROM %I', name);
			END LOOP; END $$`)
		return openShared(t, url)
	})
}

func TestOpenPostgres(t *testing.T) {
	server := pgtest.Start(t)
	for name, test := range map[string]func(*testing.T, *pgtest.Server, string){
		"hasTheSchemaOfSQLite":   sameSchema,
		"manyAtOnce":             manyAtOnce,
		"refusals":               postgresRefusals,
		"overridesDefaults":      overridesDefaults,
		"outlivesARestart":       outlivesARestart,
		"frozenWriter":           frozenWriter,
		"longWork":               longWork,
		"rotatedPassword":        rotatedPassword,
		"behindPgBouncer":        behindPgBouncer,
		"restoreBehindPgBouncer": restoreBehindPgBouncer,
		"absorbingAMember":       absorbingAMember,
	} {
		t.Run(name, func(t *testing.T) { test(t, server, server.NewDatabase(t)) })
	}
}

func TestCheckPostgresURL_fromAFile(t *testing.T) {
	check(t, CheckPostgresURL("postgres://gitshelf@db.example/gitshelf?sslmode=disable\r\n"))
}

func texts(t *testing.T, db *DB, statement string) []string {
	t.Helper()
	found, err := readAll(t.Context(), db, scanColumn[string], statement)
	check(t, err)
	return found
}

// sameSchema also wants every text but a body to sort by its bytes.
func sameSchema(t *testing.T, _ *pgtest.Server, url string) {
	embedded, shared := open(t, scratchPath(t)), openShared(t, url)
	for _, asked := range []struct{ sqlite, postgres string }{{
		`SELECT m.name || '.' || c.name || ' ' || c.type || IIF(c."notnull", ' NOT NULL', '') || IIF(c.dflt_value IS NULL, '', ' DEFAULT')
			FROM sqlite_schema m, pragma_table_info(m.name) c WHERE m.type = 'table' AND m.name NOT IN ('goose_db_version', 'sqlite_sequence')`,
		`SELECT table_name || '.' || column_name || ' ' || CASE concat(data_type, CASE column_name WHEN 'body' THEN 'C' ELSE collation_name END)
				WHEN 'textC' THEN 'TEXT' WHEN 'bigint' THEN 'INTEGER' WHEN 'bytea' THEN 'BLOB' ELSE data_type END ||
			CASE is_nullable WHEN 'NO' THEN ' NOT NULL' ELSE '' END || CASE WHEN column_default IS NULL THEN '' ELSE ' DEFAULT' END
			FROM information_schema.columns WHERE table_name IN (SELECT tablename FROM pg_tables WHERE schemaname = 'public')
			AND table_name <> 'goose_db_version'`,
	}, {
		`SELECT name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL`,
		`SELECT indexname FROM pg_indexes WHERE schemaname = 'public' AND indexname NOT IN (SELECT conname FROM pg_constraint)`,
	}, {
		`SELECT 'migration ' || version_id FROM goose_db_version`, `SELECT 'migration ' || version_id FROM goose_db_version`,
	}} {
		inSQLite, inPostgres := texts(t, embedded, asked.sqlite), texts(t, shared, asked.postgres)
		for _, part := range slices.Concat(inSQLite, inPostgres) {
			if a, b := slices.Contains(inSQLite, part), slices.Contains(inPostgres, part); a != b {
				t.Errorf("%s: in SQLite %v, in PostgreSQL %v", part, a, b)
			}
		}
		if len(inSQLite) == 0 {
			t.Errorf("nothing came of %s", asked.sqlite)
		}
	}
}

func manyAtOnce(t *testing.T, _ *pgtest.Server, url string) {
	var opening sync.WaitGroup
	for range 4 {
		opening.Go(func() {
			db, err := OpenPostgres(t.Context(), url)
			if err == nil {
				err = errors.Join(db.Ping(t.Context()), db.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	opening.Wait()
}

func postgresRefusals(t *testing.T, server *pgtest.Server, url string) {
	check(t, openShared(t, url).Close())
	pgtest.Exec(t, url, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
	pgtest.Exec(t, url, "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
	pgtest.Exec(t, url, "CREATE ROLE guest LOGIN PASSWORD '"+server.Password+"'")
	at := func(user, password, rest string) string {
		return "postgres://" + user + ":" + password + "@" + server.Address + rest
	}
	secret := server.Password
	for bad, fix := range map[string]string{
		url:                        "upgrade gitshelf",
		url + "&pool_max_conns=1":  "raise it",
		url + "&sslmode=" + secret: "check the port",
		url + "&default_transaction_read_only=on":        "names a primary",
		at("gitshelf", secret, "/absent"):                "createdb --owner",
		at("gitshelf", secret, "/latin"):                 "--encoding UTF8",
		at("guest", secret, "/postgres"):                 "GRANT CREATE",
		at("gitshelf", secret+"x", "/postgres"):          "PGPASSWORD",
		at("gitshelf", "a@"+secret, "/postgres"):         "%40",
		at("gitshelf", "1/"+secret, "/postgres"):         "%2F",
		at("gitshelf", secret, "/db&password="+secret):   "NAME?OPTION",
		at("gitshelf", secret+"%zz", "/postgres"):        "%25",
		"file:" + filepath.Join(t.TempDir(), "absent"):   "put a postgres:// URL in that file",
		"mysql" + strings.TrimPrefix(url, "postgres"):    "postgres://USER",
		"host=127.0.0.1 port=0 password=" + secret + "'": "postgres://USER",
	} {
		_, err := OpenPostgres(t.Context(), bad)
		if text := fmt.Sprint(err); !strings.Contains(text, fix) || strings.Contains(text, secret) {
			t.Errorf("got %v, want a refusal that says %q and not the password", err, fix)
		}
	}
}

func overridesDefaults(t *testing.T, _ *pgtest.Server, url string) {
	for given, want := range map[string]string{"off": "on", "remote_apply": "remote_apply"} {
		db := openShared(t, url+"&default_transaction_isolation=serializable&synchronous_commit="+given)
		check(t, db.write(t.Context(), func(s session) error {
			got, err := firstRow(all(s, scanColumn[string], `SELECT current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation')`))
			if got != want+", read committed" {
				t.Errorf("with %s, a write runs with %s", given, got)
			}
			return err
		}))
	}
}

func outlivesARestart(t *testing.T, server *pgtest.Server, url string) {
	db := openShared(t, url)
	check(t, db.Append(t.Context(), pushAt(0)))
	check(t, db.Ping(t.Context()))
	// The driver checks a connection only when it has been idle for a second.
	pgtest.Exec(t, url, "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
	check(t, db.Append(t.Context(), pushAt(1)))
	check(t, db.Ping(t.Context()))

	server.Kill()
	err := db.Append(t.Context(), pushAt(2))
	if kind, _ := outage.Of(err); kind != outage.Database || !errors.Is(err, gitshelf.ErrUnavailable) {
		t.Errorf("while it is down, got %v", err)
	}
	server.Restart()
	check(t, db.Append(t.Context(), pushAt(2)))
}

func rotatedPassword(t *testing.T, server *pgtest.Server, url string) {
	file, bare := filepath.Join(t.TempDir(), "secret"), "postgres://rotating@"+server.Address+url[strings.LastIndex(url, "/"):]
	t.Setenv("PGPASSFILE", file)
	pgtest.Exec(t, url, "CREATE ROLE rotating LOGIN SUPERUSER")
	for source, format := range map[string]string{bare: "*:*:*:rotating:%s\n", "file:" + file: bare + "&password=%s\n"} {
		change := func(password string) {
			pgtest.Exec(t, url, "ALTER ROLE rotating PASSWORD '"+password+"'")
			pgtest.Exec(t, url, "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'rotating'")
		}
		change("first")
		check(t, os.WriteFile(file, fmt.Appendf(nil, format, "first"), 0o600))
		db := openShared(t, source)
		peers := db.OpenPeers()
		change("second")
		if err := db.Ping(t.Context()); !errors.Is(err, outage.Database) {
			t.Errorf("with the old password, got %v", err)
		}
		check(t, os.WriteFile(file, fmt.Appendf(nil, format, "second"), 0o600))
		check(t, errors.Join(db.Ping(t.Context()), db.write(t.Context(), func(session) error { return nil })))
		turn(t, peers, "project")()
		hear(t, peers, db.OpenPeers())
		check(t, peers.Close())
	}
}

// hear returns once an announcement has reached the listener. It closes the speaker.
func hear(t *testing.T, listener, speaker journal.Peers) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- listener.Listen(ctx, func(string) { stop() }) }()
	for ; len(ended) == 0; time.Sleep(5 * time.Millisecond) {
		check(t, speaker.Announce(t.Context(), "project"))
	}
	if err := <-ended; ctx.Err() == nil {
		t.Errorf("nothing was heard: %v", err)
	}
	check(t, speaker.Close())
}

func behindPgBouncer(t *testing.T, server *pgtest.Server, url string) {
	pooled := server.BehindPgBouncer(url)
	for at, want := range map[string]budget{
		url:                           {writers: 8, readers: 8, locks: 8},
		pooled:                        {writers: 2, readers: 2, locks: 1, pooled: true},
		pooled + "&pool_max_conns=12": {writers: 6, readers: 6, locks: 3, pooled: true},
	} {
		if got := openShared(t, at).budget; got != want {
			t.Errorf("the budget is %+v, want %+v", got, want)
		}
	}
	db := openShared(t, pooled)
	peers := db.OpenPeers()
	defer func() { check(t, peers.Close()) }()
	defer turn(t, peers, "one")()
	if _, err := peers.Lock(t.Context(), "another"); !errors.Is(err, errLocksBusy) {
		t.Errorf("a second lock got %v", err)
	}
	hear(t, peers, db.OpenPeers())

	// Together these want more connections than the pool has, and each keeps its own busy.
	var servers sync.WaitGroup
	for range 6 {
		db := openShared(t, pooled+"&pool_max_conns=8")
		for range db.budget.readers {
			servers.Go(func() {
				for range 10 {
					if _, err := readAll(t.Context(), db, scanColumn[string], `SELECT pg_sleep(0.1)::text`); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
	}
	servers.Wait()
}

// restoreBehindPgBouncer must tell a server's connections from those that the pooler keeps after it has gone.
func restoreBehindPgBouncer(t *testing.T, server *pgtest.Server, url string) {
	pooled := server.BehindPgBouncer(url)
	db := openShared(t, pooled)
	listener, err := db.postgres.connect(t.Context())
	check(t, err)
	if _, err := ReservePostgres(t.Context(), pooled); !errors.Is(err, ErrServed) {
		t.Errorf("beside a server, got %v", err)
	}
	check(t, errors.Join(listener.Close(t.Context()), db.Close()))
	reserved, err := ReservePostgres(t.Context(), pooled)
	check(t, err)
	check(t, reserved.Close())
}

// frozenWriter stops in mid-write, with the project's row locked.
func frozenWriter(t *testing.T, _ *pgtest.Server, url string) {
	frozen, other := openShared(t, url), openShared(t, url)
	frozen.writers.setUp = func(s session) error {
		if err := frozen.store(s, pushAt(0)); err != nil {
			return err
		}
		return s.do(setUpWrite, "50")
	}
	err := frozen.write(t.Context(), func(session) error { return other.Append(t.Context(), pushAt(0)) })
	if !errors.Is(err, outage.Database) {
		t.Errorf("the frozen writer got %v", err)
	}
	_, err = other.Project(t.Context(), "uid")
	check(t, err)
}

// absorbingAMember absorbs an account while a write that makes it a member is open.
func absorbingAMember(t *testing.T, _ *pgtest.Server, url string) {
	db, ctx := openShared(t, url), t.Context()
	people := journal.Change{ID: "people", Event: gitshelf.AuditEvent{Seq: 1}, Accounts: make([]journal.Account, 2)}
	people.Accounts[0].ID, people.Accounts[1].ID = "from", "into"
	check(t, db.Record(ctx, people))
	absorb := journal.Change{ID: "absorb", Event: gitshelf.AuditEvent{Seq: 2}}
	absorb.Absorbed.From, absorb.Absorbed.Into = "from", "into"
	write := pushAt(0)
	write.Members = []journal.Member{{Scope: journal.Scope{ProjectUID: "uid"}, Principal: journal.Principal{Account: "from"}, Access: gitshelf.AccessRead}}

	absorbed := make(chan error, 1)
	check(t, db.write(patient(ctx), func(s session) error {
		err := db.store(s, write)
		go func() { absorbed <- db.Record(patient(context.WithoutCancel(ctx)), absorb) }()
		for len(absorbed) == 0 && len(texts(t, db, `SELECT locktype FROM pg_locks WHERE NOT granted`)) == 0 {
			time.Sleep(5 * time.Millisecond)
		}
		return err
	}))
	check(t, <-absorbed)
	if got := texts(t, db, `SELECT principal FROM members`); !slices.Equal(got, []string{"account:into"}) {
		t.Errorf("the members are %q", got)
	}
}

// longWork slows the statements that grow with a project beyond the usual patience.
func longWork(t *testing.T, _ *pgtest.Server, url string) {
	db, ctx := openShared(t, url), t.Context()
	check(t, db.Append(ctx, pushAt(0)))
	pgtest.Exec(t, url, `CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.1); RETURN NULL; END';
		CREATE TRIGGER slow AFTER DELETE ON entry_packs EXECUTE FUNCTION dawdle();
		CREATE TRIGGER slow AFTER DELETE ON tokens EXECUTE FUNCTION dawdle()`)
	db.writers.patience = 20 * time.Millisecond
	purge := pushAt(1)
	purge.Packs, purge.Purge, purge.Project.DeletedAt = nil, &journal.Purge{}, time.Now()
	check(t, db.Append(ctx, purge))
	check(t, db.RemoveProject(ctx, "uid", 2))
}
