// Package web is the cockpit: pages for people, rendered on the server. Package
// frame holds what they share, and each other folder is one group of pages.
//
// It is not an API, and may change in any release.
package web

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf/web/activity"
	"github.com/gitshelf/gitshelf/web/frame"
	"github.com/gitshelf/gitshelf/web/paths"
	"github.com/gitshelf/gitshelf/web/projects"
	"github.com/gitshelf/gitshelf/web/search"
	"github.com/gitshelf/gitshelf/web/settings"
	"github.com/gitshelf/gitshelf/web/shelf"
	"github.com/gitshelf/gitshelf/web/signin"
)

// NewSite returns the cockpit with all its pages.
func NewSite(config frame.Config) *frame.Site {
	site := frame.New(config)
	signin.Register(site)
	projects.Register(site)
	shelf.Register(site)
	search.Register(site)
	activity.Register(site)
	settings.Register(site)
	return site
}

// cloneURL matches a repository's own URL, which git never asks for.
var cloneURL = regexp.MustCompile(`^/([A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*?)(?i:\.git)?/?$`)

// Before serves the site's paths, leads a browser from / and from a clone URL
// to the right page, and leaves all else to next.
func Before(site *frame.Site, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		switch path := r.URL.Path; {
		case strings.HasPrefix(path, paths.Root+"/"):
			site.ServeHTTP(w, r)
		case reads && (path == "" || path == "/" || path == paths.Root):
			http.Redirect(w, r, site.URL.Projects(), http.StatusFound)
		case reads && strings.Contains(r.Header.Get("Accept"), "text/html") && cloneURL.MatchString(path):
			http.Redirect(w, r, site.URL.Project(strings.ToLower(cloneURL.FindStringSubmatch(path)[1])), http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
