package sqldb

import (
	"maps"
	"slices"
	"testing"
)

// A table that a migration adds must not keep a removed project's rows.
func TestForgetProject_knowsEveryTable(t *testing.T) {
	found, err := readAll(t.Context(), open(t, scratchPath(t)), scanColumn[string], `SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND c.name = 'project_uid' ORDER BY t.name`)
	check(t, err)
	known := slices.Concat(workTables, slices.Collect(maps.Keys(projectTables)))
	if slices.Sort(known); !slices.Equal(found, known) {
		t.Errorf("these have a project_uid: %v\nand these are emptied:    %v", found, known)
	}
}

func TestForgetProject_keepsTheStepsBeforeAFailure(t *testing.T) {
	db := open(t, scratchPath(t))
	run := func(statement string, args ...any) {
		check(t, db.write(t.Context(), func(s session) error { return s.do(statement, args...) }))
	}
	expectTerms := func(want ...string) {
		t.Helper()
		if got := texts(t, db, `SELECT project_uid FROM event_terms ORDER BY 1`); !slices.Equal(got, want) {
			t.Fatalf("%d terms are left, want those of %q", len(got), want)
		}
	}
	run(insertRemovedProject, "uid", 0, "{}")
	run(`WITH RECURSIVE n (seq) AS (SELECT 0 UNION ALL SELECT seq + 1 FROM n WHERE seq < $1)
		INSERT INTO event_terms (project_uid, term, seq, at) SELECT 'uid', 1, seq, seq = $1 FROM n UNION ALL SELECT 'other', 1, 0, 0`, 2*forgetRows)
	run(`CREATE TRIGGER cut BEFORE DELETE ON event_terms WHEN old.at BEGIN SELECT RAISE(ABORT, 'cut short'); END`)
	if err := db.ForgetProject(t.Context(), "uid"); err == nil {
		t.Fatal("it was not cut short")
	}
	expectTerms("other", "uid")
	run(`DROP TRIGGER cut`)
	check(t, db.ForgetProject(t.Context(), "uid"))
	expectTerms("other")
}
