package sqldb

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/journaltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scratchPath(t testing.TB) string { return filepath.Join(t.TempDir(), "journal.db") }

func open(t testing.TB, path string) *DB {
	t.Helper()
	db, err := OpenSQLite(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func pushAt(seq int64) journal.Write {
	return journal.Write{
		ID:      fmt.Sprint("write-", seq),
		Project: journal.Project{Project: gitshelf.Project{UID: "uid", Name: "acme/app", Seq: seq}},
		Events:  []gitshelf.Event{{Seq: seq + 1, Type: gitshelf.EventPush, Actor: gitshelf.Actor{Demand: "d1"}}},
		Packs:   []journal.Pack{{Size: 2048, Data: make([]byte, 2048)}},
	}
}

func TestSQLite_contract(t *testing.T) {
	journaltest.Run(t, func(t *testing.T) journal.Journal { return open(t, scratchPath(t)) })
}

func TestOpenSQLite_reopen(t *testing.T) {
	for _, name := range []string{"journal.db", "new folder/a b?mode=memory#c%20é.db", ":memory:"} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			db := open(t, name)
			check(t, db.Append(t.Context(), pushAt(0)))
			for _, suffix := range []string{"", "-wal", "-shm"} {
				expectPrivate(t, name+suffix)
			}
			check(t, db.Close())
			check(t, os.Chmod(name, 0o644))

			db = open(t, name)
			expectPrivate(t, name)
			check(t, db.Append(t.Context(), pushAt(1)))
			entries, err := db.Entries(t.Context(), "uid", 0, 2)
			if err != nil || len(entries) != 2 {
				t.Errorf("got %d entries and %v, want 2", len(entries), err)
			}
		})
	}
}

func expectPrivate(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	check(t, err)
	if info.Mode().Perm() != 0o600 || info.Size() == 0 {
		t.Errorf("%s has mode %v and %d bytes, want 0600 and content", path, info.Mode(), info.Size())
	}
}

func TestOpenSQLite_commitsAreDurable(t *testing.T) {
	db := open(t, scratchPath(t))
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2"} {
		var got string
		check(t, db.writers.conns.QueryRow("PRAGMA "+pragma).Scan(&got))
		if got != want {
			t.Errorf("%s is %s, want %s", pragma, got, want)
		}
	}
}

func TestOpenSQLite_refusals(t *testing.T) {
	for fix, spoil := range map[string]func(t *testing.T, path string){
		"upgrade gitshelf": func(t *testing.T, path string) {
			db := open(t, path)
			_, err := db.writers.conns.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)")
			check(t, err)
			check(t, db.Close())
		},
		"restore it from a backup": func(t *testing.T, path string) {
			check(t, os.WriteFile(path, []byte(strings.Repeat("not a database\n", 100)), 0o600))
		},
		"move it away": func(t *testing.T, path string) { check(t, os.Mkdir(path, 0o700)) },
	} {
		t.Run(fix, func(t *testing.T) {
			path := scratchPath(t)
			spoil(t, path)
			if _, err := OpenSQLite(t.Context(), path); err == nil || !strings.Contains(err.Error(), fix) {
				t.Errorf("got %v, want a refusal that says %q", err, fix)
			}
		})
	}
}

func BenchmarkDB_Append(b *testing.B) {
	db := open(b, scratchPath(b))
	for seq := int64(0); b.Loop(); seq++ {
		check(b, db.Append(b.Context(), pushAt(seq)))
	}
}

func BenchmarkDB_LiveProject(b *testing.B) {
	db := open(b, scratchPath(b))
	check(b, db.Append(b.Context(), pushAt(0)))
	for b.Loop() {
		_, err := db.LiveProject(b.Context(), "acme/app")
		check(b, err)
	}
}
