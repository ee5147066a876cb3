package sqldb

import (
	"fmt"
	"strings"
	"testing"
)

func TestSQLite_originPlans(t *testing.T) {
	db := open(t, scratchPath(t))
	for _, statement := range []string{fmt.Sprintf(selectOrigins, "$2, $3"), copyOrigin, deleteOrigin} {
		if plan := explain(t, db, statement); !strings.Contains(plan, "(project_uid=? AND commit_id=?)") {
			t.Errorf("%s\nruns as: %s", statement, plan)
		}
	}
}
