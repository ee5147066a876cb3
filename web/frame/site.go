// Package frame is what the cockpit's pages share: routing, the session, the
// guard against other sites, the layout, and the templates' helpers.
//
// A group of pages embeds its templates, stylesheets and scripts:
//
//	group := site.Group(files, nil)
//	page := frame.NewPage(group, "demand.html", frame.TabDemands, loadDemand)
//	site.Get(paths.ProjectRoute+"/demands/{id}", page.Show)
//	site.Post(paths.ProjectRoute+"/demands/{id}/close", page.Form(closeDemand))
//
// A handler runs only for someone who is signed in and, under
// paths.ProjectRoute, may read the project. It then calls core as that person.
// Forms need no token: a POST must show by its headers that it is from this site.
// A form that is sent twice runs its handler once: see submission.go.
package frame

import (
	"context"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/web/paths"
)

// Config is what a Site needs.
type Config struct {
	Service   *service.Service
	Authority *auth.Authority
	Admission *admission.Controller
	Sealer    *seal.Sealer
	// PublicURL has no slash at its end, and may be empty.
	PublicURL string
	// Draining ends when live streams must.
	Draining context.Context
	// Closing ends when a form's work must, which goes on without its browser.
	Closing context.Context
}

// Site serves the paths under paths.Root. Its routes are all added before it serves.
type Site struct {
	Config
	URL paths.URLs
	// HasWorkspaces adds their page to the navigation.
	HasWorkspaces bool

	public    url.URL
	mux       *http.ServeMux
	routes    []Route
	assets    map[string]asset
	base      *Group
	parts     func() *template.Template
	errorPage *Page[int]

	forms, publicForms *admission.Bodies
}

// Handler answers a request, or returns an error for the frame to show.
type Handler func(*Request) error

// Route is a registered pattern, without paths.Root.
type Route struct {
	Method, Pattern string
	// Public routes need no session.
	Public bool
}

// New returns a site without pages.
func New(config Config) *Site {
	s := &Site{Config: config, mux: http.NewServeMux(), assets: map[string]asset{}}
	if public, err := url.Parse(config.PublicURL); err == nil {
		s.public, s.URL.Prefix = *public, public.EscapedPath()
	}
	s.forms, s.publicForms = newForms(maxFormBytes), newForms(maxPublicFormBytes)
	s.parts = sync.OnceValue(s.parseParts)
	s.base = s.Group(files, nil)
	s.errorPage = NewPage[int](s.base, "error.html", "", nil)
	s.mux.HandleFunc("GET "+paths.Root+"/assets/{name}", s.serveAsset)
	s.mux.Handle("/", s.serve(Route{}, notFound))
	return s
}

// Get adds a page. A pattern is an [http.ServeMux]'s, without paths.Root.
func (s *Site) Get(pattern string, h Handler) {
	s.Handle(Route{Method: http.MethodGet, Pattern: pattern}, h)
}

// Post adds what a form is sent to. Whatever changes something must be one.
func (s *Site) Post(pattern string, h Handler) {
	s.Handle(Route{Method: http.MethodPost, Pattern: pattern}, h)
}

var restWildcard = regexp.MustCompile(`/\{\w+\.\.\.\}$`)

// Handle adds a route. A last wildcard such as /{path...} may also be absent.
func (s *Site) Handle(route Route, h Handler) {
	s.routes = append(s.routes, route)
	s.mux.Handle(route.Method+" "+paths.Root+route.Pattern, s.serve(route, h))
	if bare := restWildcard.ReplaceAllString(route.Pattern, ""); bare != route.Pattern {
		s.mux.Handle(route.Method+" "+paths.Root+bare, s.serve(route, h))
	}
}

// HasProvider reports whether a browser can sign in through an identity provider.
func (s *Site) HasProvider() bool {
	return s.Authority.OffersBrowserLogin() && s.PublicURL != ""
}

// Routes lists what was added.
func (s *Site) Routes() []Route { return s.routes }

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setGuardHeaders(w.Header())
	// The mux would redirect an untidy path, and leave the public prefix out.
	if asked := r.URL.EscapedPath(); path.Clean(asked) != strings.TrimSuffix(asked, "/") {
		s.serve(Route{}, notFound).ServeHTTP(w, r)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func notFound(*Request) error {
	return refusal.New(gitshelf.ErrNotFound, "there is no page at this address").Fix("check the address, or start from the list of projects")
}

func (s *Site) serve(route Route, h Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if route.Pattern != "" {
			admission.RecordOf(req.Context()).Route = paths.Root + route.Pattern
		}
		answer := &answer{ResponseWriter: w}
		r := &Request{Request: req, Site: s, Writer: answer}
		release, err := r.admit(route)
		if err == nil {
			defer release()
			if r.PostForm.Get(SubmissionField) != "" {
				err = r.submit(route, h)
			} else {
				err = h(r)
			}
		} else if r.answerLockedOut(route, err) {
			return
		}
		if err == nil {
			return
		}
		admission.RecordOf(req.Context()).Err = err
		if !answer.started {
			r.fail(err)
		}
	})
}

// answer notes whether it is too late to show an error.
type answer struct {
	http.ResponseWriter
	started bool
}

func (a *answer) WriteHeader(status int) {
	a.started = true
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) Write(p []byte) (int, error) {
	a.started = true
	return a.ResponseWriter.Write(p)
}

// FlushError is what http.ResponseController calls.
func (a *answer) FlushError() error {
	a.started = true
	return http.NewResponseController(a.ResponseWriter).Flush()
}

func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }
