// Package admission admits the requests of git's transports, the REST API and the cockpit:
// who is calling, how often, and for how long they may stall.
package admission

import (
	"net/http"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/limits"
)

// Controller admits requests. It is safe for concurrent use.
type Controller struct {
	authority *auth.Authority
	rates     *rates
}

// New returns a controller that checks credentials with authority.
func New(authority *auth.Authority, bounds limits.Limits) *Controller {
	return &Controller{authority: authority, rates: newRates(bounds.RequestsPerSecond, bounds.RequestBurst)}
}

// Admit authenticates a request and counts it against its token's rate.
// A continuing request is a later one of a git command.
func (c *Controller) Admit(r *http.Request, continuing bool) (auth.Caller, error) {
	caller, err := c.authority.Authenticate(r.Context(), secretOf(r))
	if err != nil {
		return auth.Caller{}, err
	}
	RecordOf(r.Context()).Actor = caller.Actor
	return caller, c.spend(caller, continuing)
}

// AdmitLFS authenticates a request for large files, and alone takes a secret
// from git-lfs-authenticate. It leaves Spend to its caller, since one git
// command may move thousands of objects.
func (c *Controller) AdmitLFS(r *http.Request) (auth.Caller, error) {
	caller, err := c.authority.AuthenticateLFS(r.Context(), secretOf(r))
	RecordOf(r.Context()).Actor = caller.Actor
	return caller, err
}

// Spend counts one command against the rate of the caller's credential.
func (c *Controller) Spend(caller auth.Caller) error { return c.spend(caller, false) }

func (c *Controller) spend(caller auth.Caller, continuing bool) error {
	// A platform's whole backend shares the admin token or a service token.
	if caller.Owner() == auth.Admin().Owner() || caller.Org != "" {
		return nil
	}
	return c.rates.spend(caller.Actor.Token, continuing)
}

func secretOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// SetErrorHeaders adds the headers that tell a client how to go on.
func SetErrorHeaders(h http.Header, e *gitshelf.Error) {
	switch e.Code {
	case gitshelf.ErrUnauthenticated:
		// Without a challenge, git never asks its credential helper.
		h.Set("WWW-Authenticate", `Basic realm="gitshelf"`)
	case gitshelf.ErrRateLimited, gitshelf.ErrUnavailable:
		h.Set("Retry-After", "1")
	}
}
