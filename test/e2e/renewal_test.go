package e2e

import (
	"errors"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
)

func TestRenewToken_extendsTheGrantButNotItsOldSecret(t *testing.T) {
	p := start(t, gitshelf.KindShelf)
	ctx, a := t.Context(), p.agent("a")
	first := p.Mint(p.name, gitshelf.TokenRequest{Demand: "a", TTL: time.Second, Paths: []string{"memory/"}})
	before := len(p.Events(p.name, ""))
	must(p.API.RotateSigningKey(ctx))(t)
	renewed := must(p.API.RenewToken(ctx, p.name, first.ID, time.Hour))(t)
	equal(t, "events", len(p.Events(p.name, "")), before)

	time.Sleep(time.Until(first.ExpiresAt))
	a.SetToken(first.Token)
	a.Refused("expired", "fetch")
	p.Restart()
	a.SetToken(renewed.Token)
	a.Save("memory/a.md", "a")
	a.Git("push")
	equal(t, "the push's token", p.Events(p.name, gitshelf.EventPush)[0].Actor.Token, first.ID)
	a.Save("rules/a.md", "a")
	a.Refused("rules/a.md", "push")

	if _, err := p.API.RenewToken(ctx, p.name, first.ID, 25*time.Hour); !errors.Is(err, gitshelf.ErrInvalid) {
		t.Errorf("renewing for 25h: %v", err)
	}
	must(p.API.CloseDemand(ctx, p.name, "a"))(t)
	a.Refused("closed", "fetch")
	if _, err := p.API.RenewToken(ctx, p.name, first.ID, time.Hour); !errors.Is(err, gitshelf.ErrConflict) {
		t.Errorf("renewing in a closed demand: %v", err)
	}
}
