package settings

import (
	"errors"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/web/frame"
)

const orgShelfSection = "rules"

type orgShelfView struct {
	place
	// Named is nil while the organisation has named no shelf.
	Named *gitshelf.OrgShelfStatus
	// Shelves are those that could be named.
	Shelves []string
	// Preview is what naming a shelf would do, on the page that asks to confirm it.
	Preview *gitshelf.OrgShelfStatus
}

func registerOrgShelf(site *frame.Site, group *frame.Group) {
	const route = orgRoute + "/" + orgShelfSection
	page := frame.NewPage(group, "orgshelf.html", "", loadOrgShelf)
	site.Get(route, page.Show)
	// Naming takes two steps, so that who will be able to read the rules is said first.
	site.Post(route+"/preview", page.Form(func(r *frame.Request) (string, error) {
		preview, err := nameOrgShelf(r, true)
		if err != nil {
			return "", err
		}
		return "", page.Render(r, orgShelfView{place: placeOf(r, orgShelfSection), Preview: &preview})
	}))
	site.Post(route, page.Form(func(r *frame.Request) (string, error) {
		status, err := nameOrgShelf(r, false)
		return done(r, err, orgShelfSection, "The other shelves now get the rules of %s.", status.Project)
	}))
	site.Post(route+"/remove", page.Form(func(r *frame.Request) (string, error) {
		err := r.Service.OrgRules.Remove(r.Context(), r.Call, scopeOf(r).Org)
		return done(r, err, orgShelfSection, "The rules are being taken out of the other shelves. Their history keeps them.")
	}))
}

func nameOrgShelf(r *frame.Request, dryRun bool) (gitshelf.OrgShelfStatus, error) {
	return r.Service.OrgRules.Set(r.Context(), r.Call, scopeOf(r).Org, gitshelf.OrgShelfRequest{Project: r.Field("project"), DryRun: dryRun})
}

func loadOrgShelf(r *frame.Request) (orgShelfView, error) {
	view := orgShelfView{place: placeOf(r, orgShelfSection)}
	switch status, err := r.Service.OrgRules.Status(r.Context(), r.Call, view.Scope); {
	case err == nil:
		view.Named = &status
	case !errors.Is(err, gitshelf.ErrNotFound):
		return view, err
	}
	for page := (input.Page{Limit: input.MaxLimit}); ; {
		projects, next, err := r.Service.Projects.List(r.Context(), r.Call, false, page)
		for _, project := range projects {
			isNamed := view.Named != nil && !view.Named.Deleted && view.Named.Project == project.Name
			if project.Kind == gitshelf.KindShelf && access.OrgOf(project.Name) == view.Scope && !isNamed {
				view.Shelves = append(view.Shelves, project.Name)
			}
		}
		if err != nil || next == "" {
			return view, err
		}
		page.After = next
	}
}
