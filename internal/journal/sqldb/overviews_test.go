package sqldb

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/journal"
)

// No overview may read a whole table, or sort more than it counts.
func TestSQLite_overviewPlans(t *testing.T) {
	statement := func(text string, _ bindings) string { return text }
	org, project := journal.Reach{Scopes: []journal.Scope{{Org: "acme"}}}, journal.Reach{Scopes: []journal.Scope{{ProjectUID: "uid"}}}
	db := open(t, scratchPath(t))
	for text, want := range map[string]string{
		selectTermDepth:     "(project_uid=? AND term=? AND seq>? AND seq<?)",
		selectRecentDemands: "(project_uid=? AND state=? AND (active_at,demand)<(?,?))",
		statement(selectMarks("uid", 0, 9, []int64{1, 2})):                          "(project_uid=? AND term=? AND seq=?)",
		statement(selectInbox(journal.InboxQuery{Reach: journal.Reach{All: true}})): "(state=? AND id<?)",
		statement(selectInbox(journal.InboxQuery{Reach: org})):                      "(state=? AND id<?)",
		statement(selectInbox(journal.InboxQuery{Reach: project})):                  "(project_uid=? AND state=? AND id<?)",
		statement(selectAttentionCounts(org, "open")):                               "(state=?)",
	} {
		plan := explain(t, db, text)
		if strings.Contains(plan, "SCAN") || strings.Contains(plan, "FOR ORDER BY") || !strings.Contains(plan, want) {
			t.Errorf("%s\nruns as: %s\nwant a search by %s", text, plan, want)
		}
	}
}
