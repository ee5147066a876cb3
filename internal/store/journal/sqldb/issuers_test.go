package sqldb

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/pgtest"
)

func TestMigration_findsWhoMadeOlderTokens(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { findsMakers(t, open(t, scratchPath(t)), "sqlite") })
	t.Run("postgres", func(t *testing.T) { findsMakers(t, openShared(t, pgtest.Start(t).NewDatabase(t)), "postgres") })
}

// findsMakers stores a token as the release before did, and runs the migration again.
func findsMakers(t *testing.T, db *DB, dialect string) {
	ada := gitshelf.Actor{Person: gitshelf.Person{Name: "Ada <é>", Email: "ada@example.com", ID: "1"}, Token: "laptop"}
	secret := gitshelf.Secret{ID: "s", Name: "backend", Org: "acme"}
	check(t, db.Record(t.Context(), journal.Change{
		ID: "odd", Event: gitshelf.AuditEvent{Seq: 1, Type: gitshelf.EventPersonAdded, Account: &gitshelf.Account{Subject: "\x00"}},
	}))
	check(t, db.Record(t.Context(), journal.Change{
		ID: "made", Secrets: []journal.Secret{{Secret: secret, Hash: []byte("hash")}},
		Event: gitshelf.AuditEvent{Seq: 2, Type: gitshelf.EventSecretCreated, Actor: ada, Secret: &secret},
	}))
	script, err := fs.ReadFile(migrations, "migrations/"+dialect+"/00014_issuers.sql")
	check(t, err)
	_, backfill, _ := strings.Cut(string(script), ";")
	check(t, db.write(t.Context(), func(s session) error { return s.do(strings.TrimSpace(backfill)) }))

	secret.CreatedBy = ada
	if got, err := db.ServiceSecrets(t.Context()); err != nil || len(got) != 1 || got[0].Secret != secret {
		t.Errorf("got %+v, %v; want %+v", got, err, secret)
	}
}
