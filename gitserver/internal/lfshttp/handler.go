// Package lfshttp serves Git LFS: the batch API, the basic transfer with
// verify, and as much of the locking API as keeps git-lfs quiet.
package lfshttp

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/service"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

const (
	mediaType    = "application/vnd.git-lfs+json"
	maxJSONBytes = 1 << 20
)

// Config is what the handler needs.
type Config struct {
	Service   *service.Service
	Admission *admission.Controller
	// PublicURL is where clients reach the server, or "" if that is not known.
	PublicURL string
	// Presign sends downloads straight to a blob store that can serve them.
	Presign bool
}

type handler struct{ Config }

// New returns the handler of the paths that [Matches] takes.
func New(config Config) http.Handler { return &handler{config} }

// exchange is one admitted request.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	call    access.Call
	project string
	// endpoint is the path up to info/lfs, as the client spelled it.
	endpoint string
	// params are the values of the route's pattern.
	params []string
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := h.serve(w, r); err != nil {
		admission.RecordOf(r.Context()).Err = err
		refuse(w, err)
	}
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) error {
	match := endpointPattern.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return errNoRoute
	}
	found, params := findRoute(r.Method, match[3])
	if found == nil {
		return errNoRoute
	}
	admission.RecordOf(r.Context()).Route = found.Pattern
	caller, err := h.Admission.AdmitLFS(r)
	if err == nil && !found.perObject {
		err = h.Admission.Spend(caller)
	}
	if err != nil {
		return err
	}
	return found.serve(h, exchange{
		ResponseWriter: w, request: r, call: access.Call{Caller: caller},
		endpoint: match[1], project: strings.ToLower(match[2]), params: params,
	})
}

var errNoRoute = refusal.New(gitshelf.ErrNotFound, "the LFS API has nothing at this URL for this method").
	Fix("use git-lfs, or POST to /ORG/NAME.git/info/lfs/objects/batch and follow the answer")

func decode[Body any](x exchange) (body Body, err error) {
	data, err := io.ReadAll(http.MaxBytesReader(nil, x.request.Body, maxJSONBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, errBatchTooLarge
	}
	if err != nil || json.Unmarshal(data, &body) != nil {
		return body, refusal.Invalid("the body is not the JSON of the LFS API").
			Fix(`give each object as {"oid": "SHA256", "size": BYTES}, as git-lfs does`)
	}
	return body, nil
}

func reply[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

// failure is an error of a request, or with its code, of one object.
type failure struct {
	Code int `json:"code,omitempty"`
	// Message is all that git-lfs shows, so it holds the fix too.
	Message string `json:"message"`
}

func refuse(w http.ResponseWriter, err error) {
	public, _ := refusal.Public(err)
	admission.SetErrorHeaders(w.Header(), public)
	if challenge := w.Header().Get("WWW-Authenticate"); challenge != "" {
		w.Header().Set("LFS-Authenticate", challenge)
	}
	reply(w, routes.StatusOf(public.Code), failure{Message: public.Error()})
}

const patternPrefix = "/{org}/{name}.git/info/lfs/"

var endpointPattern = regexp.MustCompile(`^(/+([^/]+/[^/]+?)(?i:\.git)?/+info/lfs)/+(.*)$`)

// Matches reports whether a path is under /ORG/NAME[.git]/info/lfs/.
func Matches(path string) bool {
	return strings.Contains(path, "/info/lfs/") && endpointPattern.MatchString(path)
}

// Route is a request that the handler answers. Pattern also labels its metrics.
type Route struct{ Method, Pattern string }

type route struct {
	Route
	serve func(*handler, exchange) error
	// perObject requests are paid for by the batch that leads to them. Counting
	// each would spend a token's whole rate on one clone of many small files.
	perObject bool
}

var endpoints = []route{
	{Route{http.MethodPost, patternPrefix + "objects/batch"}, (*handler).batch, false},
	{Route{http.MethodGet, patternPrefix + "objects/{oid}/{size}"}, (*handler).download, true},
	{Route{http.MethodHead, patternPrefix + "objects/{oid}/{size}"}, (*handler).download, true},
	{Route{http.MethodPut, patternPrefix + "objects/{oid}/{size}"}, (*handler).upload, true},
	{Route{http.MethodPost, patternPrefix + "objects/verify"}, (*handler).verify, true},
	{Route{http.MethodGet, patternPrefix + "locks"}, (*handler).listLocks, false},
	{Route{http.MethodPost, patternPrefix + "locks"}, (*handler).refuseLock, false},
	{Route{http.MethodPost, patternPrefix + "locks/verify"}, (*handler).verifyLocks, false},
	{Route{http.MethodPost, patternPrefix + "locks/{id}/unlock"}, (*handler).refuseLock, false},
}

// findRoute takes the path below info/lfs.
func findRoute(method, path string) (*route, []string) {
	segments := strings.Split(path, "/")
	for i := range endpoints {
		if params, ok := endpoints[i].match(segments); ok && endpoints[i].Method == method {
			return &endpoints[i], params
		}
	}
	return nil, nil
}

func (r *route) match(segments []string) (params []string, ok bool) {
	pattern := strings.Split(strings.TrimPrefix(r.Pattern, patternPrefix), "/")
	if len(pattern) != len(segments) {
		return nil, false
	}
	for i, want := range pattern {
		if strings.HasPrefix(want, "{") {
			params = append(params, segments[i])
		} else if want != segments[i] {
			return nil, false
		}
	}
	return params, true
}

const noLocking = "this server does not lock files"

func (h *handler) mayRead(x exchange) error {
	return h.Service.Access.Authorize(x.request.Context(), x.call, x.project, auth.ReadProject)
}

func (h *handler) listLocks(x exchange) error {
	err := h.mayRead(x)
	if err == nil {
		reply(x, http.StatusOK, struct {
			Locks [0]struct{} `json:"locks"`
		}{})
	}
	return err
}

// verifyLocks answers the question that git-lfs asks before a push. On a 404 it
// says nothing and stops asking, whereas an empty list has it print advice on
// every push, and a 403 a warning.
func (h *handler) verifyLocks(x exchange) error {
	err := h.mayRead(x)
	if err == nil {
		reply(x, http.StatusNotFound, failure{Message: noLocking})
	}
	return err
}

func (h *handler) refuseLock(x exchange) error {
	if err := h.mayRead(x); err != nil {
		return err
	}
	return refusal.New(gitshelf.ErrRefused, noLocking).
		Fix("edit and push without a lock: a push that clashes with another's change is refused, so nothing is overwritten")
}
