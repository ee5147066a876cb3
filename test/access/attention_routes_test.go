package access

import (
	"crypto/rand"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

var attentionRoutes = []routeRow{
	{"POST" + project + "/attention", `{"message": "Please look"}`, writers, 201},
	{"GET" + project + "/attention/{id}", "", readers, 200},
	{"POST" + project + "/attention/{id}/resolve", `{"dismiss": true}`, writers &^ demandWriter, 200},
	{"POST" + project + "/attention/{id}/approve", `{}`, writers &^ demandWriter, 200},
	{"POST" + project + "/attention/{id}/reject", `{"reason": "No"}`, writers &^ demandWriter, 200},
	{"POST" + project + "/demands/{id}/revert", "", writers &^ demandWriter, 200},
}

func (w world) fillAttention(route string) []string {
	if !strings.Contains(route, "/attention/{id}") {
		return nil
	}
	if strings.HasSuffix(route, "/approve") || strings.HasSuffix(route, "/reject") {
		token := w.Mint(app, gitshelf.TokenRequest{Demand: rand.Text()}).Token
		change := gitshelf.CommitRequest{Message: "Propose", Files: []gitshelf.FileEdit{{Path: "rules/" + rand.Text() + ".md"}}}
		return []string{"{id}", expect.Must(w.Client(token).Commit(w.t.Context(), app, change)).Proposal}
	}
	return []string{"{id}", expect.Must(w.API.RaiseAttention(w.t.Context(), app, "Spare")).ID}
}
