package frame

import (
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/web/paths"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

	maxFormBytes       = 16 << 20
	maxPublicFormBytes = 64 << 10
)

func setGuardHeaders(h http.Header) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	// With no-referrer, a form would send its Origin as null.
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// admit does all that comes before a route's handler. Release follows it.
func (r *Request) admit(route Route) (release func(), err error) {
	posted := route.Method == http.MethodPost
	if posted && !r.isFromThisSite() {
		return nil, refusal.New(gitshelf.ErrForbidden, "the form was not sent from this site, so nothing was changed").
			Fix("open the page at the server's --public-url, and send the form from there")
	}
	forms := r.publicForms
	if !route.Public {
		if forms, err = r.forms, r.resumeSession(); err != nil {
			return nil, err
		}
	}
	if strings.HasPrefix(route.Pattern, paths.ProjectRoute) {
		if r.Project, err = r.Service.Projects.Get(r.Context(), r.Call, r.PathValue("org")+"/"+r.PathValue("name")); err != nil {
			return nil, err
		}
	}
	if posted {
		return r.readForm(forms)
	}
	return func() {}, nil
}

// isFromThisSite is stricter than [http.CrossOriginProtection], which lets a
// request with neither header pass. Over plain HTTP a browser sends only Origin.
func (r *Request) isFromThisSite() bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil || origin.Host == "" || r.isSecure() && origin.Scheme != "https" {
		return false
	}
	return strings.EqualFold(origin.Host, r.Host) || strings.EqualFold(origin.Host, r.public.Host)
}

func newForms(limit int64) *admission.Bodies {
	return admission.NewBodies(limit, "", refusal.New(gitshelf.ErrTooLarge, "the form is over %s", Bytes(limit)).
		Fix("go back and shorten it; push a large file with git"))
}

func (r *Request) readForm(forms *admission.Bodies) (release func(), err error) {
	body, release, err := forms.Receive(r.Context(), r.Body, r.ContentLength)
	if err != nil {
		return nil, err
	}
	// ParseForm would stop any other kind of reader at 10 MB.
	r.Body = http.MaxBytesReader(nil, io.NopCloser(body), maxFormBytes)
	if r.ParseForm() != nil {
		release()
		return nil, refusal.Invalid("the form arrived damaged").Fix("go back, and send it again")
	}
	return release, nil
}
