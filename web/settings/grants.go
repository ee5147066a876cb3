package settings

import (
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/web/frame"
)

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
		issued, err := r.Service.Demands.CreateToken(r.Context(), r.Call, r.Project.Name, request)
		if err != nil {
			return "", err
		}
		view, _ := loadGrants(r) // the secret matters more than the list
		view.Shown = &shown{"token", issued.Token}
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
