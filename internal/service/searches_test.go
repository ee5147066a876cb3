package service

import (
	"fmt"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestSearches_All(t *testing.T) {
	o := newOrg(t)
	o.create("acme/web")
	o.create("other/app")
	for n := range 4 {
		o.commit(handbook, fmt.Sprintf("rules/%d.md", n), "Never feed a wombat, not one wombat.")
	}
	o.commit(shelf, "memory/own.md", "Once we saw a wombat, a long way off in the hills.")
	o.commit("other/app", "memory/both.md", "A wombat digs a burrow.")
	o.name(handbook)
	find := func(call access.Call, query gitshelf.SearchAllQuery) (found []string) {
		t.Helper()
		result := expect.Value(o.service.Searches.All(o.ctx, call, query))(t)
		expect.Equal(t, "those that failed", result.Failed, []string{})
		for _, one := range result.Shelves {
			found = append(found, fmt.Sprintf("%s %s %d %t", one.Project, one.Hits[0].Path, len(one.Hits), one.More))
		}
		return found
	}
	const own, source, other = "acme/app memory/own.md 1 false", "acme/handbook rules/0.md 3 true", "other/app memory/both.md 1 false"
	const copies = "acme/app rules/@acme/0.md 3 true"
	for query, want := range map[gitshelf.SearchAllQuery][]string{
		{Text: "wombat"}:                      {own, source, other},
		{Text: "wombat burrow"}:               {other, own, source},
		{Text: "wombat", Offset: 1, Limit: 1}: {source},
		{Text: "wombat", Offset: 9}:           nil,
		{Text: "wombat", Org: "Other"}:        {other},
		{Text: "wombat", Path: "rules/@acme"}: {copies},
	} {
		expect.Equal(t, fmt.Sprintf("what %+v finds", query), find(asAdmin, query), want)
	}

	token := expect.Value(o.service.Demands.CreateToken(o.ctx, asAdmin, shelf, gitshelf.TokenRequest{Demand: "d", Access: gitshelf.AccessRead}))(t)
	demand := access.Call{Caller: expect.Value(o.config.Authority.Authenticate(o.ctx, token.Token))(t)}
	expect.Equal(t, "what a demand finds", find(demand, gitshelf.SearchAllQuery{Text: "wombat"}), []string{copies})

	for _, query := range []gitshelf.SearchAllQuery{{Text: "?!"}, {Text: "a", Offset: -1}, {Text: "a", Org: "a/b"}} {
		_, err := o.service.Searches.All(o.ctx, asAdmin, query)
		expect.Refused(t, err, gitshelf.ErrInvalid, "")
	}
}
