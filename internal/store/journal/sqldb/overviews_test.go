package sqldb

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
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

// BenchmarkFindEvents searches 100,000 events. In "disjoint", each filter matches
// half of them and none matches both.
func BenchmarkFindEvents(b *testing.B) {
	const events, perWrite = 100_000, 1000
	db, err := OpenSQLite(b.Context(), filepath.Join(b.TempDir(), "journal.db"))
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	for seq := int64(0); seq < events; {
		write := journal.Write{ID: fmt.Sprint(seq), Project: journal.Project{Project: gitshelf.Project{Name: "acme/app", UID: "uid", Seq: seq}}}
		for range perWrite {
			seq++
			write.Events = append(write.Events, gitshelf.Event{
				Seq: seq, Type: gitshelf.EventPush, Actor: gitshelf.Actor{Demand: fmt.Sprint(seq % 2)},
				Paths: []gitshelf.PathChange{{Path: fmt.Sprintf("%d/%d.md", seq%2, seq)}},
			})
		}
		if err := db.Append(b.Context(), write); err != nil {
			b.Fatal(err)
		}
	}
	for name, filter := range map[string]journal.EventFilter{
		"all": {}, "oldest": {Type: "push", Path: "1/1.md"}, "common": {Type: "push", Demand: "1", Path: "1"}, "disjoint": {Demand: "0", Path: "1"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := db.FindEvents(b.Context(), "uid", journal.EventSearch{EventFilter: filter, Through: events, Effort: 3000}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
