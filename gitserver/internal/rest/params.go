package rest

import (
	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
)

// ProjectParams name a project. huma reads only exported
// embedded types.
type ProjectParams struct {
	Org  string `path:"org" example:"acme"`
	Name string `path:"name" example:"app"`
}

func (p ProjectParams) project() string { return p.Org + "/" + p.Name }

// OrgParam names an organisation.
type OrgParam struct {
	Org string `path:"org" example:"acme"`
}

// PersonParam names a person.
type PersonParam struct {
	Person string `path:"person" example:"me" doc:"An account id, an email address or me"`
}

// LimitParam bounds a page.
type LimitParam struct {
	Limit int `query:"limit" minimum:"0" doc:"The most items to return; the server has a default and a ceiling"`
}

// PageParams select a page of a list.
type PageParams struct {
	After string `query:"after" doc:"The next of the page before"`
	LimitParam
}

func (p PageParams) page() input.Page { return input.Page{After: p.After, Limit: p.Limit} }

// answer is a JSON answer with the operation's usual status.
type answer[Body any] struct{ Body Body }

func reply[Body any](body Body, err error) (*answer[Body], error) {
	return &answer[Body]{Body: body}, err
}

// nothing is a request without parameters, or an answer without a body.
type nothing struct{}

// list keeps an empty list from being sent as null.
func list[Item any](items []Item) []Item {
	if items == nil {
		return []Item{}
	}
	return items
}

// orZero reads a body that may be left out.
func orZero[Body any](body *Body) (value Body) {
	if body != nil {
		return *body
	}
	return value
}

// ScopeParams name an organisation or a project.
type ScopeParams struct {
	Org     string `path:"org" example:"acme"`
	project string
}

// Resolve implements huma.Resolver.
func (p *ScopeParams) Resolve(ctx huma.Context) []error {
	p.project = ctx.Param("name")
	return nil
}

func (p ScopeParams) scope() access.Scope { return access.Scope{Org: p.Org, Project: p.project} }
