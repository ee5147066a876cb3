package access

import (
	"strings"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

var attentionRoutes = []routeRow{
	{"POST" + project + "/attention", `{"message": "Please look"}`, writers, 201},
	{"GET" + project + "/attention/{id}", "", readers, 200},
	{"POST" + project + "/attention/{id}/resolve", `{"dismiss": true}`, writers &^ demandWriter, 200},
	{"POST" + project + "/demands/{id}/revert", "", writers &^ demandWriter, 200},
}

func (w world) fillAttention(route string) []string {
	if !strings.Contains(route, "/attention/{id}") {
		return nil
	}
	return []string{"{id}", expect.Must(w.API.RaiseAttention(w.t.Context(), app, "Spare")).ID}
}
