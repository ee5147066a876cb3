package sqldb

import (
	"strings"
	"testing"
)

// TestSQLite_mirrorPlans keeps a push and a sweep from reading idle mirrors.
func TestSQLite_mirrorPlans(t *testing.T) {
	db := open(t, scratchPath(t))
	for statement, want := range map[string]string{
		markMirrorsDue:          "project_uid=?",
		updateProgress:          "id=?",
		selectMirror:            "project_uid=? AND name=?",
		selectMirrors:           "project_uid=?",
		selectDueMirrors:        "due_since>?",
		selectMirrorsUsing:      "credential=?",
		selectMirrorRefs:        "mirror_id=?",
		deleteMirrorRefs:        "mirror_id=?",
		selectSharedCredentials: "org=?",
	} {
		plan := explain(t, db, statement)
		if strings.Contains(plan, "TEMP B-TREE") || strings.Contains(plan, "SCAN") || !strings.Contains(plan, "("+want+")") {
			t.Errorf("%s\nruns as: %s\nwant a search by (%s)", statement, plan, want)
		}
	}
}
