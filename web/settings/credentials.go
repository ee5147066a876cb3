package settings

import (
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/people"
	"github.com/gitshelf/gitshelf/web/frame"
)

// secretsView lists a person's tokens, or an organisation's.
type secretsView struct {
	place
	Secrets   []gitshelf.Secret
	Lifetimes []lifetime
}

// lifetime is a choice of how long a token lasts. Zero is core's default.
type lifetime struct {
	Label string
	TTL   time.Duration
}

const day = 24 * time.Hour

func registerSecrets(site *frame.Site, group *frame.Group, route string) {
	page := frame.NewPage(group, "secrets.html", "", loadSecrets)
	site.Get(route+"/tokens", page.Show)
	site.Post(route+"/tokens", page.Form(func(r *frame.Request) (string, error) {
		ttl, err := chosenLifetime(r)
		if err != nil {
			return "", err
		}
		issued, err := r.Service.People.CreateSecret(r.Context(), r.KeyedCall(), holderOf(r), r.Field("name"), ttl)
		if err != nil {
			return "", err
		}
		view, _ := loadSecrets(r) // the secret matters more than the list
		view.Shown = &shown{What: "token", Secret: issued.Token}
		return "", page.Render(r, view)
	}))
	site.Post(route+"/tokens/{id}/revoke", page.Form(func(r *frame.Request) (string, error) {
		return done(r, r.Service.People.RevokeSecret(r.Context(), r.Call, holderOf(r), r.PathValue("id")), "tokens", "Revoked the token.")
	}))
}

func holderOf(r *frame.Request) people.Holder {
	if org := scopeOf(r).Org; org != "" {
		return people.Holder{Org: org}
	}
	return people.Holder{Person: wire.Me}
}

func loadSecrets(r *frame.Request) (view secretsView, err error) {
	view = secretsView{place: placeOf(r, "tokens"), Lifetimes: lifetimes(r, gitshelf.DefaultSecretTTL, 7*day, 30*day, gitshelf.MaxSecretTTL)}
	// The admin token is no person, and so has none.
	if view.Scope != "" || r.Call.Account != "" {
		view.Secrets, err = r.Service.People.Secrets(r.Context(), r.Call, holderOf(r), false)
	}
	return view, err
}

// lifetimes leaves out what would outlive the token that the viewer signed in with.
func lifetimes(r *frame.Request, usual time.Duration, others ...time.Duration) []lifetime {
	longest := gitshelf.MaxSecretTTL
	if until := r.Call.MintsUntil(); !until.IsZero() {
		longest = time.Until(until)
	}
	choices := []lifetime{{Label: frame.Span(min(usual, longest))}}
	for _, ttl := range others {
		if ttl <= longest {
			choices = append(choices, lifetime{frame.Span(ttl), ttl})
		}
	}
	return choices
}

func chosenLifetime(r *frame.Request) (time.Duration, error) {
	ttl, err := time.ParseDuration(r.Field("ttl"))
	if err != nil {
		return 0, refusal.Invalid("that is no lifetime for a token").Fix("choose one from the list")
	}
	return ttl, nil
}

type keysView struct {
	place
	Keys []gitshelf.PublicKey
}

func registerKeys(site *frame.Site, group *frame.Group) {
	page := frame.NewPage(group, "keys.html", "", func(r *frame.Request) (view keysView, err error) {
		view.place = placeOf(r, "keys")
		if r.Call.Account != "" {
			view.Keys, err = r.Service.People.Keys(r.Context(), r.Call, wire.Me)
		}
		return view, err
	})
	site.Get(accountRoute+"/keys", page.Show)
	site.Post(accountRoute+"/keys", page.Form(func(r *frame.Request) (string, error) {
		key, err := r.Service.People.AddKey(r.Context(), r.Call, wire.Me, wire.KeyRequest{Name: r.Field("name"), Key: r.Field("key")})
		if strings.Contains(r.Field("key"), "PRIVATE KEY") {
			r.PostForm.Del("key") // so that the refusal does not show it
		}
		return done(r, err, "keys", "Added the key %s.", key.Name)
	}))
	site.Post(accountRoute+"/keys/{id}/remove", page.Form(func(r *frame.Request) (string, error) {
		return done(r, r.Service.People.RemoveKey(r.Context(), r.Call, wire.Me, r.PathValue("id")), "keys", "Removed the key.")
	}))
}

// grantsView lists a project's live demand tokens.
type grantsView struct {
	place
	Tokens    []gitshelf.Token
	Pager     frame.Pager
	Lifetimes []lifetime
}

func registerGrants(site *frame.Site, group *frame.Group) {
	page := frame.NewPage(group, "grants.html", frame.TabSettings, loadGrants)
	site.Get(projectRoute+"/tokens", page.Show)
	site.Post(projectRoute+"/tokens", page.Form(func(r *frame.Request) (string, error) {
		ttl, err := chosenLifetime(r)
		if err != nil {
			return "", err
		}
		request := gitshelf.TokenRequest{Demand: r.Field("demand"), Agent: r.Field("agent"), Access: gitshelf.Access(r.Field("access")), TTL: ttl}
		if viewer := r.Call.Actor.Person; viewer.Email != "" {
			request.Person = viewer
		}
		issued, err := r.Service.Demands.CreateToken(r.Context(), r.KeyedCall(), r.Project.Name, request)
		if err != nil {
			return "", err
		}
		view, _ := loadGrants(r) // the secret matters more than the list
		view.Shown = &shown{What: "token", Secret: issued.Token}
		return "", page.Render(r, view)
	}))
	site.Post(projectRoute+"/tokens/{id}/revoke", page.Form(func(r *frame.Request) (string, error) {
		return done(r, r.Service.Demands.RevokeToken(r.Context(), r.Call, r.Project.Name, r.PathValue("id")), "tokens", "Revoked the token.")
	}))
}

func loadGrants(r *frame.Request) (grantsView, error) {
	tokens, next, err := r.Service.Demands.Tokens(r.Context(), r.Call, r.Project.Name, "", false, r.Paging(pageSize))
	return grantsView{
		place: placeOf(r, "tokens"), Tokens: tokens, Pager: r.Pager(next),
		Lifetimes: lifetimes(r, gitshelf.DefaultTokenTTL, time.Hour, 8*time.Hour, gitshelf.MaxTokenTTL),
	}, err
}
