package replicas

import (
	"fmt"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// orgRulesLandOnce has an organisation of its own, so that the other subtests' shelves get nothing.
func orgRulesLandOnce(w *world) {
	const handbook = "guild/handbook"
	ctx, shelves := w.t.Context(), []string{"guild/a", "guild/b", "guild/c"}
	for _, name := range append(shelves, handbook) {
		w.Create(name, gitshelf.KindShelf)
	}
	for n, replica := range w.replicas {
		commit(w.t, replica, handbook, fmt.Sprintf("rules/%d.md", n))
		if n == 0 {
			expect.Value(replica.API.SetOrgShelf(ctx, "guild", gitshelf.OrgShelfRequest{Project: handbook}))(w.t)
		}
		// Asking also tells the next replica which shelf is named, as its sweep would.
		next := w.replicas[(n+1)%len(w.replicas)]
		testbed.Eventually(w.t, "no shelf is behind", func() bool { return expect.Value(next.API.OrgShelf(ctx, "guild"))(w.t).Behind == 0 })
	}
	for _, name := range shelves {
		var landed []string
		for _, push := range expect.Value(w.API.Events(ctx, name, gitshelf.EventQuery{Type: gitshelf.EventPush}))(w.t).Events {
			landed = append(landed, push.Paths[len(push.Paths)-1].Path)
		}
		expect.Equal(w.t, "the landings in "+name, landed, []string{"rules/@guild/0.md", "rules/@guild/1.md", "rules/@guild/2.md"})
	}
}

// halfDeliverRules returns when the holder has given an organisation's rules to some shelves, and hangs
// in the write to another until release. With await, an heir must finish that unasked, and repeat nothing.
func halfDeliverRules(t *testing.T, storage testbed.Storage, holder *testbed.Server) (release func(), await func(heir *testbed.Server)) {
	const handbook, last = "guild/handbook", "guild/last"
	shelves := []string{"guild/a", "guild/b", last}
	for _, name := range append(shelves, handbook) {
		holder.Create(name, gitshelf.KindShelf)
	}
	commit(t, holder, handbook, "rules/style.md")
	release = storage.Postgres.LockRows(storage.Database, "SELECT FROM projects WHERE name = '"+last+"'")
	expect.Value(holder.API.SetOrgShelf(t.Context(), "guild", gitshelf.OrgShelfRequest{Project: handbook}))(t)
	testbed.Eventually(t, "one shelf is behind", func() bool { return expect.Value(holder.API.OrgShelf(t.Context(), "guild"))(t).Behind == 1 })
	storage.Postgres.AwaitBlockedWrite()

	return release, func(heir *testbed.Server) {
		testbed.Eventually(t, "the last shelf has a landing", func() bool { return len(heir.Events(last, gitshelf.EventPush)) > 0 })
		for _, name := range shelves {
			expect.Equal(t, "the landings in "+name, len(heir.Events(name, gitshelf.EventPush)), 1)
			expect.Equal(t, "the rule in "+name, heir.Clone(name, testbed.AdminToken).Read("rules/@guild/style.md"), "# Note\n")
		}
		status := expect.Value(heir.API.OrgShelf(t.Context(), "guild"))(t)
		expect.Equal(t, "those that are behind or stuck", status.Behind+len(status.Stuck), 0)
	}
}
