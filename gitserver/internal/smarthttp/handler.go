// Package smarthttp carries git's protocol over HTTP.
package smarthttp

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/gitserver/internal/protocol"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/service"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
	infoRefs    = "info/refs"
)

// People type a clone URL with or without .git and a trailing slash.
var route = regexp.MustCompile(`^/+([^/]+/[^/]+?)(?i:\.git)?/+(info/refs|git-upload-pack|git-receive-pack)$`)

type handler struct {
	service   *service.Service
	protocol  *protocol.Server
	admission *admission.Controller
}

// New returns the handler of every repository's URL.
func New(service *service.Service, admission *admission.Controller, bounds limits.Limits) http.Handler {
	return &handler{service: service, protocol: protocol.NewServer(service, bounds, protocol.HTTPBackend), admission: admission}
}

// exchange is one admitted request.
type exchange struct {
	*reply
	request *http.Request
	call    access.Call
	project string
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out := &reply{ResponseWriter: w}
	err := h.serve(out, r)
	if err == nil {
		return
	}
	admission.RecordOf(r.Context()).Err = err
	if public, _ := refusal.Public(err); !out.started && r.Method == http.MethodPost && public.Code == gitshelf.ErrUnavailable {
		tellOutage(out, r, public)
	}
	if !out.started {
		refuse(w, err)
	}
}

func (h *handler) serve(out *reply, r *http.Request) error {
	match := route.FindStringSubmatch(r.URL.Path)
	if match == nil || (match[2] == infoRefs) != (r.Method == http.MethodGet) || r.Method != http.MethodGet && r.Method != http.MethodPost {
		return refusal.New(gitshelf.ErrNotFound, "there is nothing at this URL").
			Fix("clone /ORG/NAME.git with git, or see /api/v1/openapi.json for the API")
	}
	admission.RecordOf(r.Context()).Route = "/{org}/{name}.git/" + match[2]
	if isBareProbe(r) {
		out.contentType = "application/x-" + match[2] + "-result"
		_, err := out.Write(nil)
		return err
	}
	began := time.Now()
	caller, err := h.admission.Admit(r, r.Method == http.MethodPost)
	if err != nil {
		return err
	}
	x := exchange{reply: out, request: r, call: access.Call{Caller: caller, Began: began}, project: strings.ToLower(match[1])}
	switch match[2] {
	case uploadPack:
		return h.fetch(x)
	case receivePack:
		return h.push(x)
	}
	return h.advertise(x)
}

// isBareProbe recognizes the flush packet that git posts before a large request.
// git leaves a helper's Bearer token off it, and would take a 401 to mean that the
// token is bad. The probe asks for nothing, so it is answered without a look at the project.
func isBareProbe(r *http.Request) bool {
	const probe = "0000"
	if r.Method != http.MethodPost || r.ContentLength != int64(len(probe)) || r.Header.Get("Authorization") != "" {
		return false
	}
	// Any other request without a credential is refused, so its body is not needed again.
	body, err := io.ReadAll(r.Body)
	return err == nil && string(body) == probe
}

func (h *handler) advertise(x exchange) (err error) {
	ctx, service := x.request.Context(), x.request.URL.Query().Get("service")
	header := protocol.ServiceHeader(service)
	var body []byte
	switch version := x.version(); service {
	case uploadPack:
		if version == protocol.V2 {
			header = nil
		}
		body, err = h.protocol.AdvertiseFetch(ctx, x.call, x.project, version)
	case receivePack:
		body, err = h.protocol.AdvertisePush(ctx, x.call, x.project, x.request.UserAgent())
	default:
		err = refusal.New(gitshelf.ErrForbidden, "this server speaks only git's smart protocol").
			Fix("use git 1.6.6 or newer, with GIT_SMART_HTTP unset")
	}
	if err != nil {
		return err
	}
	x.contentType = "application/x-" + service + "-advertisement"
	_, err = x.Write(append(header, body...))
	return err
}

func (x exchange) version() protocol.Version {
	return protocol.ParseVersion(x.request.Header.Get("Git-Protocol"))
}

// refuse answers in plain text, which git shows line by line.
func refuse(w http.ResponseWriter, err error) {
	public, _ := refusal.Public(err)
	admission.SetErrorHeaders(w.Header(), public)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(routes.StatusOf(public.Code))
	_, _ = io.WriteString(w, protocol.Explain(public)) // the client has gone
}

// reply sends its headers with the first bytes, so that a failure before them
// can still pick the status.
type reply struct {
	http.ResponseWriter
	contentType string
	// live flushes each write, for progress and keep-alives.
	live    bool
	started bool
}

func (r *reply) Write(p []byte) (int, error) {
	if !r.started {
		r.started = true
		r.Header().Set("Content-Type", r.contentType)
		r.Header().Set("Cache-Control", "no-store")
	}
	n, err := r.ResponseWriter.Write(p)
	if err == nil && r.live {
		_ = http.NewResponseController(r.ResponseWriter).Flush() // the next write meets the same failure
	}
	return n, err
}
