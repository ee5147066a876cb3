package access

import (
	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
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
