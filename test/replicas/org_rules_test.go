package replicas

import (
	"fmt"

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
