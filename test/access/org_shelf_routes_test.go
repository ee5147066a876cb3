package access

import (
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var orgShelfRoutes = []routeRow{
	{"PUT" + org + "/shelf", `{"project": "acme/other"}`, orgAdmins, 200},
	{"GET" + org + "/shelf", "", orgAdmins, 200},
	{"DELETE" + org + "/shelf", "", orgAdmins, 204},
}

func (w world) fillOrgShelf(route string) {
	if route == "DELETE"+org+"/shelf" {
		expect.Must(w.API.SetOrgShelf(w.t.Context(), "acme", gitshelf.OrgShelfRequest{Project: "acme/other"}))
	}
}

func TestPurge_ofARuleNamesOnlyShelvesThatTheCallerMayPurge(t *testing.T) {
	const handbook = "acme/handbook"
	w, ctx := newWorld(t), t.Context()
	w.Create(handbook, gitshelf.KindShelf)
	leak := gitshelf.FileEdit{Path: "rules/leak.md", Content: []byte("# Leak\n")}
	expect.Must(w.API.Commit(ctx, handbook, gitshelf.CommitRequest{Message: "Leak", Files: []gitshelf.FileEdit{leak}}))
	expect.Must(w.API.SetOrgShelf(ctx, "acme", gitshelf.OrgShelfRequest{Project: handbook}))
	testbed.Eventually(t, "no shelf is behind", func() bool { return expect.Must(w.API.OrgShelf(ctx, "acme")).Behind == 0 })

	preview := func(token string) gitshelf.PurgeReport {
		return expect.Must(w.Client(token).Purge(ctx, handbook, gitshelf.PurgeRequest{Paths: []string{leak.Path}, DryRun: true}))
	}
	own, all := preview(w.member("editor", handbook, gitshelf.AccessAdmin)), preview(w.member("boss", "acme", gitshelf.AccessAdmin))
	expect.Equal(t, "the shelves that each is told of", []int{len(own.HeldBy), len(all.HeldBy)}, []int{0, 1})
	expect.Contains(t, strings.Join(own.Remains, "\n"), "An admin of acme gets the command for each")
	expect.Lacks(t, strings.Join(all.Remains, "\n"), "Not every shelf")
}
