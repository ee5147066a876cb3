package sqldb

import (
	"strings"
	"testing"
)

func TestSQLite_webhookPlans(t *testing.T) {
	db := open(t, scratchPath(t))
	for statement, want := range map[string]string{
		selectWebhook:        "id=?",
		selectWebhooks:       "org=? AND project_uid=?",
		startProjectCursor:   "uid=?",
		startOrgCursors:      "name>? AND name<?",
		renewCursors:         "webhook_id=?",
		deleteHealthyCursors: "webhook_id=?",
		deleteDeliveries:     "webhook_id=?",
		rewindCursor:         "webhook_id=? AND project_uid=?",
		saveCursor:           "webhook_id=? AND project_uid=?",
		selectCursor:         "webhook_id=? AND project_uid=?",
		selectBacklog:        "name>? AND name<?",
		countDeliveries:      "id=?",
		trimDeliveries:       "webhook_id=? AND number<?",
		selectDeliveries:     "webhook_id=? AND number<?",
	} {
		plan := explain(t, db, statement)
		if strings.Contains(plan, "TEMP B-TREE") || strings.Contains(plan, "SCAN") || !strings.Contains(plan, "("+want+")") {
			t.Errorf("%s\nruns as: %s\nwant a search by (%s)", statement, plan, want)
		}
	}
}
