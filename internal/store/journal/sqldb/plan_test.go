package sqldb

import (
	"database/sql"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// TestSQLite_plans holds each statement to the index bounds that keep its work
// from growing with history or with the number of projects.
func TestSQLite_plans(t *testing.T) {
	bounds := map[string]string{
		selectReceipt:            "write_id=?",
		advanceProject:           "uid=?",
		updateProject:            "uid=?",
		lockProject:              "uid=?",
		clearDeletion:            "uid=?",
		numberDeletion:           "name=? AND deletion>?",
		selectProject:            "uid=?",
		selectLiveProject:        "name=?",
		selectLastDeletedProject: "name=? AND deletion>?",
		selectLiveProjects:       "name>? AND name<?",
		selectDeletedProjects:    "deleted_at>?",

		selectEntries:        "project_uid=? AND seq>? AND seq<?",
		selectEntryPacks:     "project_uid=? AND seq>? AND seq<?",
		deleteEntries:        "project_uid=? AND seq<?",
		deleteEntryPacks:     "project_uid=? AND seq<?",
		deleteCheckpoints:    "project_uid=? AND seq<?",
		selectCheckpoints:    "project_uid=?",
		selectCheckpointSeqs: "project_uid=?",
		selectRefOwner:       "project_uid=? AND ref=?",
		countOwnedRefs:       "project_uid=?",
		deleteRefOwner:       "project_uid=? AND ref=?",

		selectGrant:            "id=?",
		selectToken:            "id=?",
		selectTokens:           "project_uid=? AND id>?",
		selectDemandTokens:     "project_uid=? AND demand=? AND id>?",
		selectLiveTokens:       "project_uid=? AND live_until>?",
		selectLiveDemandTokens: "project_uid=? AND demand=? AND live_until>?",
		selectAllLiveTokens:    "live_until>?",
		selectOrgSecrets:       "account=?",
		selectDemand:           "project_uid=? AND demand=?",
		selectDemands:          "project_uid=? AND demand>?",
		deleteSigningKey:       "id=?",

		selectRecorded:               "change_id=?",
		selectOrgShelf:               "org=?",
		selectAudit:                  "rowid>?",
		selectAccount:                "id=?",
		selectAccounts:               "removed=? AND id>?",
		selectNamedAccounts:          "email=?",
		moveSecrets:                  "account=?",
		movePublicKeys:               "account=?",
		copyMembers:                  "principal=?",
		deletePrincipal:              "principal=?",
		selectSecretByHash:           "hash=?",
		selectSecrets:                "account=? AND org=?",
		selectPublicKeyByFingerprint: "fingerprint=?",
		selectPublicKeys:             "account=?",

		selectAttention:                "project_uid=? AND id>?",
		selectAttentionByOwner:         "project_uid=? AND owner=? AND id>?",
		selectAttentionByState:         "project_uid=? AND state=? AND id>?",
		selectAttentionByOwnerAndState: "project_uid=? AND owner=? AND state=? AND id>?",
		suspendAttention:               "project_uid=? AND state=?",
		resumeAttention:                "project_uid=? AND state=?",
		deleteSomeRows("event_terms"):  "project_uid=? AND term=? AND seq=?",
		selectDue:                      "due_at<?",
	}
	for filters, query := range map[string]journal.EventQuery{
		"": {}, "type=? AND ": {Type: "push"}, "demand=? AND ": {Demand: "d"}, "demand=? AND type=? AND ": {Demand: "d", Type: "push"},
	} {
		for _, query.Latest = range []bool{false, true} {
			statement, _ := selectEvents("uid", query)
			bounds[statement] = "project_uid=? AND " + filters + "seq>?"
		}
	}
	scopes, principals := make([]journal.Scope, 2), make([]journal.Principal, 2)
	for want, query := range map[string]journal.MemberQuery{
		"scope=?": {Scopes: scopes}, "principal=?": {Principals: principals}, "scope=? AND principal=?": {Scopes: scopes, Principals: principals},
	} {
		statement, _ := selectMembers(query)
		bounds[statement] = want
	}
	// These sort only the rows inside a window of time.
	maySort := []string{selectDeletedProjects, selectLiveTokens, selectLiveDemandTokens, selectAllLiveTokens}

	db := open(t, scratchPath(t))
	for statement, want := range bounds {
		plan := explain(t, db, statement)
		sorts := strings.Contains(plan, "TEMP B-TREE") && !slices.Contains(maySort, statement)
		if sorts || strings.Contains(plan, "SCAN") || !strings.Contains(plan, "("+want+")") {
			t.Errorf("%s\nruns as: %s\nwant a search by (%s)", statement, plan, want)
		}
	}
}

func explain(t *testing.T, db *DB, statement string) string {
	t.Helper()
	var args []any
	for range slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`\$\d`).FindAllString(statement, -1)))) {
		args = append(args, 1)
	}
	steps, err := readAll(t.Context(), db, func(rows *sql.Rows) (step string, err error) {
		var ignored int
		err = rows.Scan(&ignored, &ignored, &ignored, &step)
		return step, err
	}, "EXPLAIN QUERY PLAN "+statement, args...)
	check(t, err)
	return strings.Join(steps, "; ")
}
