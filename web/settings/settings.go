// Package settings shows and changes who has access, and where pushes go on to.
// An organisation and a project share the pages of members and webhooks.
package settings

import (
	"embed"
	"html/template"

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
