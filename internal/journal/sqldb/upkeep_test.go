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
	known := slices.Concat(workTables, projectTables, slices.Collect(maps.Keys(historyTables)))
	if slices.Sort(known); !slices.Equal(found, known) {
		t.Errorf("these have a project_uid: %v\nand these are emptied:    %v", found, known)
	}
}
