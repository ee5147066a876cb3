// Package settings shows and changes who has access, and where pushes go on to.
// An organisation and a project share the pages of members and webhooks.
package settings

import (
	"cmp"
	"embed"
	"html/template"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/paths"
)

const (
	projectRoute = paths.ProjectRoute + "/settings"
	orgRoute     = "/o/{org}"
	accountRoute = "/account"

	pageSize = 50
)

//go:embed templates settings.css
var files embed.FS

// Register adds the pages to the site.
func Register(site *frame.Site) {
	group := site.Group(files, template.FuncMap{"lag": lag})
	registerGeneral(site, group)
	registerGrants(site, group)
	registerMirrors(site, group)
	registerKeys(site, group)
	registerOrgShelf(site, group)
	for route, tab := range map[string]frame.Tab{projectRoute: frame.TabSettings, orgRoute: ""} {
		registerMembers(site, group, route, tab)
		registerWebhooks(site, group, route, tab)
	}
	for _, route := range []string{accountRoute, orgRoute} {
		registerSecrets(site, group, route)
	}
	site.Get(orgRoute, func(r *frame.Request) error { return r.Redirect(link(r, "members")) })
	site.Get(accountRoute, func(r *frame.Request) error { return r.Redirect(link(r, "tokens")) })
}

// place is whose settings a page shows: a project's, an organisation's or the viewer's.
type place struct {
	// Scope is org or org/name, as commands take it, and empty for the viewer.
	Scope string
	// Link is the section's page, and where its forms go.
	Link string
	Nav  []frame.Link
	// Shown is a secret that was just made.
	Shown *shown
}

// shown is a secret on the one page that ever has it.
type shown struct{ What, Secret, Note string }

func scopeOf(r *frame.Request) access.Scope {
	return access.Scope{Org: strings.ToLower(r.PathValue("org")), Project: r.PathValue("name")}
}

// link is a page of the same place as the request's.
func link(r *frame.Request, parts ...string) string {
	switch scope := scopeOf(r); {
	case scope.Project != "":
		return r.Site.URL.Settings(r.Project.Name, parts...)
	case scope.Org != "":
		return r.Site.URL.Org(scope.Org, parts...)
	}
	return r.Site.URL.Account(parts...)
}

func placeOf(r *frame.Request, section string) place {
	scope := scopeOf(r)
	p := place{Scope: cmp.Or(r.Project.Name, scope.Org), Link: link(r, section)}
	add := func(label, icon, url string) {
		p.Nav = append(p.Nav, frame.Link{Label: label, Icon: icon, URL: url, Current: url == p.Link})
	}
	switch {
	case scope.Project != "":
		add("General", "settings", link(r))
		add("Mirrors", "mirror", link(r, "mirrors"))
		if r.May(auth.ManageProject) {
			add("Members", "person", link(r, "members"))
			add("Tokens", "key", link(r, "tokens"))
			add("Webhooks", "webhook", link(r, "webhooks"))
		}
		if r.MayOn(auth.ManageOrg, auth.Target{Name: scope.Org}) {
			add("Organisation", "box", r.Site.URL.Org(scope.Org, "members"))
		}
	case scope.Org != "":
		add("Members", "person", link(r, "members"))
		add("Rules", "shelf", link(r, orgShelfSection))
		add("Service tokens", "key", link(r, "tokens"))
		add("Webhooks", "webhook", link(r, "webhooks"))
	default:
		add("Tokens", "key", link(r, "tokens"))
		add("SSH keys", "lock", link(r, "keys"))
		orgs, _ := r.Service.People.ManagedOrgs(r.Context(), r.Call) // the page's own read reports an outage
		for _, org := range orgs {
			add(org, "box", r.Site.URL.Org(org, "members"))
		}
	}
	return p
}

// done goes back to a section with a notice, unless there is an error.
func done(r *frame.Request, err error, section, format string, args ...any) (string, error) {
	if err != nil {
		return "", err
	}
	r.Notify(format, args...)
	return link(r, section), nil
}

type generalView struct {
	place
	Usage gitshelf.Usage
}

func registerGeneral(site *frame.Site, group *frame.Group) {
	page := frame.NewPage(group, "general.html", frame.TabSettings, func(r *frame.Request) (generalView, error) {
		usage, err := r.Service.Projects.Usage(r.Context(), r.Call, r.Project.Name)
		return generalView{place: placeOf(r, ""), Usage: usage}, err
	})
	site.Get(projectRoute, page.Show)
	site.Post(projectRoute, page.Form(func(r *frame.Request) (string, error) {
		_, err := r.Service.Projects.Update(r.Context(), r.Call, r.Project.Name, gitshelf.ProjectSettings{
			Authors: gitshelf.AuthorPolicy(r.Field("authors")), SecretScan: gitshelf.SecretScan(r.Field("scan")), DefaultBranch: r.Field("branch"),
			Rules: gitshelf.RulePolicy(r.Field("rules")), OrgRules: gitshelf.OrgRules(r.Field("orgRules")),
		})
		return done(r, err, "", "Saved.")
	}))
}
