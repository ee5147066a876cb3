package frame

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
)

// Request is one admitted request. Its URL field is ambiguous: write
// r.Site.URL for the builders and r.Request.URL for what was asked.
type Request struct {
	*http.Request
	*Site
	Writer http.ResponseWriter
	// Call is the signed-in person.
	Call access.Call
	// Project is set under paths.ProjectRoute.
	Project gitshelf.Project

	openAttention  map[string]int
	keepsNoReceipt bool
	// submissionKey is the same for every repeat of a form, and empty for other requests.
	submissionKey string
}

// Query returns a parameter of the URL.
func (r *Request) Query(name string) string { return r.Request.URL.Query().Get(name) }

// Field returns a field of the form that was sent, without white space around
// it. For a document's text, use PostFormValue.
func (r *Request) Field(name string) string { return strings.TrimSpace(r.PostFormValue(name)) }

// SealField returns the value for a hidden field that brings a secret back with
// the next form. The page cannot read it, and it opens only in this session and project.
func (r *Request) SealField(name, secret string) string {
	if secret == "" {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(r.Sealer.Seal(r.fieldPurpose(name), []byte(secret)))
}

// SealedField returns the secret that SealField hid in a field, or "".
func (r *Request) SealedField(name string) string {
	sealed, _ := base64.RawURLEncoding.DecodeString(r.Field(name))
	secret, _ := r.Sealer.Open(r.fieldPurpose(name), sealed) // a forgery opens as nothing
	return string(secret)
}

func (r *Request) fieldPurpose(name string) string {
	return strings.Join([]string{"field", name, r.Project.UID, r.cookie(sessionCookie)}, " ")
}

// Here is this page's own link, with parameters set as by paths.URLs.With.
func (r *Request) Here(pairs ...string) string {
	return r.Site.URL.With(r.Site.URL.Prefix+r.Request.URL.RequestURI(), pairs...)
}

// Paging is the part of a list that the URL's "after" asks for.
func (r *Request) Paging(limit int) input.Page {
	return input.Page{After: r.Query("after"), Limit: limit}
}

// Pager is the links below a list, for the helper pager.
type Pager struct{ First, Next string }

// Pager links to the page after the cursor next, which is empty on the last.
func (r *Request) Pager(next string) (pager Pager) {
	if r.Query("after") != "" {
		pager.First = r.Here("after", "")
	}
	if next != "" {
		pager.Next = r.Here("after", next)
	}
	return pager
}

// PagerTo is Pager for a cursor that is a number, and 0 on the last page.
func PagerTo[Number int | int64](r *Request, next Number) Pager {
	if next == 0 {
		return r.Pager("")
	}
	return r.Pager(strconv.FormatInt(int64(next), 10))
}

// May reports whether the viewer may take an action on the project. It decides
// only what a page offers: core decides again when asked to act.
func (r *Request) May(action auth.Action) bool {
	return r.MayOn(action, auth.Target{Name: r.Project.Name, UID: r.Project.UID})
}

// MayOn is May for any target.
func (r *Request) MayOn(action auth.Action, target auth.Target) bool {
	return r.Authority.Permit(r.Context(), r.Call.Caller, action, target) == nil
}

// OpenAttention counts the open items of the viewer's projects, by name.
func (r *Request) OpenAttention() map[string]int {
	if r.openAttention == nil {
		// A page is still of use without the counts, an error's above all.
		r.openAttention, _ = r.Service.Attention.OpenCounts(r.Context(), r.Call)
	}
	return r.openAttention
}

// Redirect sends the browser on to a link, with a GET.
func (r *Request) Redirect(link string) error {
	r.Writer.Header().Set("Location", link)
	r.Writer.WriteHeader(http.StatusSeeOther)
	return nil
}

// fail shows an error as a page of its own.
func (r *Request) fail(err error) {
	if errors.Is(err, gitshelf.ErrUnauthenticated) {
		r.Call, r.Project = access.Call{}, gitshelf.Project{}
		if r.Method != http.MethodPost {
			r.askToSignIn(err)
			return
		}
		err = refusal.New(gitshelf.ErrUnauthenticated, "you are not signed in, so nothing was changed").
			Fix("sign in in another tab, then reload this one to send the form again")
	}
	// A handler may have set the headers of a download.
	for _, name := range []string{"Content-Length", "Content-Disposition", "Etag"} {
		r.Writer.Header().Del(name)
	}
	setGuardHeaders(r.Writer.Header())
	public, _ := refusal.Public(err)
	if r.errorPage.render(r, routes.StatusOf(public.Code), public) != nil {
		http.Error(r.Writer, public.Error(), routes.StatusOf(public.Code))
	}
}

func (r *Request) askToSignIn(cause error) {
	// Only for a page. A script's request may have waited while the browser
	// signed in again, and its answer would drop the new cookie.
	if !errors.Is(cause, errNoSession) && strings.Contains(r.Header.Get("Accept"), "text/html") {
		r.dropCookie(sessionCookie)
		r.Notify("Your session has ended.")
	}
	next := r.Here()
	if next == r.Site.URL.Projects() {
		next = ""
	}
	_ = r.Redirect(r.Site.URL.With(r.Site.URL.SignIn(), "next", next)) // never fails
}
