package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func TestTokens_gitShowsWhyOneIsRefused(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	ctx := t.Context()
	a := p.agent("a")
	a.Save("memory/a.md", "a")
	var secrets []string
	use := func(request gitshelf.TokenRequest) gitshelf.IssuedToken {
		token := p.Mint(p.name, request)
		a.SetToken(token.Token)
		secrets = append(secrets, token.Token)
		return token
	}

	use(gitshelf.TokenRequest{Demand: "a", Access: gitshelf.AccessRead})
	a.Git("fetch")
	contains(t, a.Refused("403", "push"), "--access write")

	time.Sleep(time.Until(use(gitshelf.TokenRequest{Demand: "a", TTL: time.Second}).ExpiresAt))
	a.Refused("expired", "fetch")

	revoked := use(gitshelf.TokenRequest{Demand: "a"})
	a.Git("fetch")
	if err := p.API.RevokeToken(ctx, p.name, revoked.ID); err != nil {
		t.Fatal(err)
	}
	a.Refused("revoked", "fetch")

	use(gitshelf.TokenRequest{Demand: "a"})
	must(p.API.RotateSigningKey(ctx))(t)
	p.Restart()
	a.Git("push")
	must(p.API.CloseDemand(ctx, p.name, "a"))(t)
	a.Refused("closed", "fetch")

	for _, secret := range append(secrets, testbed.AdminToken) {
		lacks(t, p.Log(), secret[strings.LastIndex(secret, ".")+1:])
	}
}

func TestTokens_openOneProjectOnly(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	ctx := t.Context()
	p.Create("acme/other", gitshelf.KindShelf)
	a := p.agent("a")
	exists := a.Refused("403", "ls-remote", p.CloneURL("acme/other"))
	absent := a.Refused("403", "ls-remote", p.CloneURL("acme/absent"))
	equal(t, "the answer for a project that exists", strings.ReplaceAll(exists, "acme/other", "acme/absent"), absent)
	a.Commit("Empty")
	a.Refused("admin", "push", "-o", "gitshelf.import")

	remove := func() {
		if err := p.API.DeleteProject(ctx, p.name); err != nil {
			t.Fatal(err)
		}
	}
	a.Git("push")
	remove()
	a.Refused("deleted", "fetch")
	must(p.API.UndeleteProject(ctx, p.name, ""))(t)
	contains(t, a.Git("pull"), "Fast-forward")
	remove()
	p.Create(p.name, gitshelf.KindShelf)
	a.Refused("Authentication failed", "fetch")
}
