package contract

import (
	"slices"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
)

func TestCreateToken_carriesItsGrant(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		issued, err := f.repo.CreateToken(f.Context(), app, gitshelf.TokenRequest{
			Demand: "d1", Person: ada, Agent: "planner", Access: gitshelf.AccessWrite, TTL: 90 * time.Minute, Paths: []string{"memory/"},
		})
		f.ok(err)
		agent, actor := f.as(issued.Token), gitshelf.Actor{Person: ada, Demand: "d1", Agent: "planner", Token: issued.ID}
		identity, err := agent.Whoami(f.Context())
		if err != nil || identity.Actor != actor || identity.Project != app || !slices.Equal(identity.Paths, []string{"memory/"}) {
			f.Errorf("the token is %+v, %v", identity, err)
		}
		f.lasts(issued, 90*time.Minute)
		f.lasts(f.mint("d1"), gitshelf.DefaultTokenTTL)

		event, err := agent.Commit(f.Context(), app, change("", edit("memory/a.md", "a")))
		if err != nil || event.Actor != actor || event.Commits[0].Author.Email != ada.Email {
			f.Errorf("its commit gave %+v, %v", event, err)
		}
		f.refused("another path", failure(agent.Commit(f.Context(), app, change("", edit("rules/a.md", "a")))), gitshelf.ErrForbidden)
	})
}

func (f fixture) lasts(issued gitshelf.IssuedToken, ttl time.Duration) {
	f.Helper()
	if left := time.Until(issued.ExpiresAt); left > ttl+time.Second || left < ttl-5*time.Minute {
		f.Errorf("the token has %s left, want %s", left, ttl)
	}
}

func TestCreateToken_opensOneProjectAndNothingElse(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		f.create("acme/other", "")
		agent := f.as(f.mint("d1").Token)
		for _, project := range []string{"acme/other", "acme/absent"} {
			for method, err := range callEachMethod(f.Context(), agent, project) {
				f.refused(method+" of "+project, err, gitshelf.ErrForbidden)
			}
		}
		f.refused("deleting", agent.DeleteProject(f.Context(), app), gitshelf.ErrForbidden)

		reader, err := f.repo.CreateToken(f.Context(), app, gitshelf.TokenRequest{Demand: "d2", Access: gitshelf.AccessRead})
		f.ok(err)
		f.ok(failure(f.as(reader.Token).ListFiles(f.Context(), app, "", "")))
		f.refused("a reader's commit", failure(f.as(reader.Token).Commit(f.Context(), app, change("", edit("rules/a.md", "a")))), gitshelf.ErrForbidden)
	})
}

func TestCreateToken_idempotencyKey(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		request := gitshelf.TokenRequest{Demand: "d1", Access: gitshelf.AccessWrite, IdempotencyKey: "token-1"}
		first, err := f.repo.CreateToken(f.Context(), app, request)
		f.ok(err)
		again, err := f.repo.CreateToken(f.Context(), app, request)
		if err != nil || again.ID != first.ID || again.Token != first.Token {
			f.Errorf("a repeat gave token %s, %v; want %s", again.ID, err, first.ID)
		}
		if one, other := f.mint("d1"), f.mint("d1"); one.ID == other.ID {
			f.Error("two requests without a key gave one token")
		}
	})
}

func TestCreateToken_refusals(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		const write = gitshelf.AccessWrite
		for what, request := range map[string]gitshelf.TokenRequest{
			"no demand":      {Access: write},
			"a slash":        {Demand: "a/b", Access: write},
			"no access":      {Demand: "d1"},
			"admin access":   {Demand: "d1", Access: gitshelf.AccessAdmin},
			"too long":       {Demand: "d1", Access: write, TTL: gitshelf.MaxTokenTTL + time.Second},
			"negative":       {Demand: "d1", Access: write, TTL: -time.Minute},
			"a bad path":     {Demand: "d1", Access: write, Paths: []string{"../x"}},
			"a broken email": {Demand: "d1", Access: write, Person: gitshelf.Person{Name: "Ada", Email: "a>\nb"}},
		} {
			f.refused(what, failure(f.repo.CreateToken(f.Context(), app, request)), gitshelf.ErrInvalid)
		}
	})
}

func TestRevokeToken_stopsThatTokenAlone(t *testing.T) {
	onEachAdapter(t, func(f fixture) {
		revoked, kept := f.mint("d1"), f.mint("d1")
		f.ok(failure(f.as(revoked.Token).Project(f.Context(), app)))
		f.ok(f.repo.RevokeToken(f.Context(), app, revoked.ID))
		f.ok(f.repo.RevokeToken(f.Context(), app, revoked.ID))
		f.refused("the revoked token", failure(f.as(revoked.Token).Project(f.Context(), app)), gitshelf.ErrUnauthenticated)
		f.ok(failure(f.as(kept.Token).Project(f.Context(), app)))
		f.refused("an unknown id", f.repo.RevokeToken(f.Context(), app, "absent"), gitshelf.ErrNotFound)
	})
}
