// Package gate is the door that git's HTTP transport and the REST API share:
// who is calling, how often, and for how long they may stall.
package gate

import (
	"net/http"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/gitserver/internal/limits"
)

// Gate admits requests. It is safe for concurrent use.
type Gate struct {
	authority *auth.Authority
	rates     *rates
}

// New returns a gate that checks credentials with authority.
func New(authority *auth.Authority, bounds limits.Limits) *Gate {
	return &Gate{authority: authority, rates: newRates(bounds.RequestsPerSecond, bounds.RequestBurst)}
}

// Admit authenticates a request and counts it against its token's rate.
// A continuing request is a later one of a git command.
func (g *Gate) Admit(r *http.Request, continuing bool) (auth.Caller, error) {
	caller, err := g.authority.Authenticate(r.Context(), secretOf(r))
	if err != nil {
		return auth.Caller{}, err
	}
	RecordOf(r.Context()).Actor = caller.Actor
	// A platform's whole backend shares the admin token.
	if caller.Owner() == auth.Admin().Owner() {
		return caller, nil
	}
	return caller, g.rates.spend(caller.Actor.Token, continuing)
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
