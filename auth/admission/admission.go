// Package admission admits the requests of git's transports, the REST API and the cockpit:
// who is calling, how often, and for how long they may stall.
package admission

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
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
	// A thread that the token names stands. Otherwise its holder's word is taken, as it grants nothing.
	if user, _, _ := r.BasicAuth(); caller.IsDemand() && caller.Actor.Agent == "" {
		caller.Actor.Agent = wire.ThreadOf(user)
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

// AdmitSaver is Admit for a request that saves a sandbox's work, and alone takes a lapsed token.
func (c *Controller) AdmitSaver(r *http.Request) (auth.Caller, error) {
	caller, err := c.authority.AuthenticateSaver(r.Context(), secretOf(r))
	if err != nil {
		return auth.Caller{}, err
	}
	RecordOf(r.Context()).Actor = caller.Actor
	return caller, c.spend(caller, false)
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

const (
	trackedTokens = 16384
	// overdraft lets a git command that got in finish: git shows the server's
	// words only for its first request.
	overdraft = 16
)

// rates keeps a token bucket for each recently used token.
type rates struct {
	perSecond, burst int
	now              func() time.Time

	mu      sync.Mutex
	buckets *simplelru.LRU[string, *rate.Limiter]
}

func newRates(perSecond, burst int) *rates {
	buckets, _ := simplelru.NewLRU[string, *rate.Limiter](trackedTokens, nil) // fails only on a size below 1
	return &rates{perSecond: perSecond, burst: burst, now: time.Now, buckets: buckets}
}

func (r *rates) spend(token string, continuing bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	bucket, ok := r.buckets.Get(token)
	if !ok {
		bucket = rate.NewLimiter(rate.Limit(r.perSecond), r.burst+overdraft)
		r.buckets.Add(token, bucket)
	}
	now := r.now()
	if (continuing || bucket.TokensAt(now) >= overdraft+1) && bucket.AllowN(now, 1) {
		return nil
	}
	return refusal.New(gitshelf.ErrRateLimited, "this token made more than %d requests a second", r.perSecond).
		Fix("wait a few seconds and try again, or start the server with a higher --token-rate")
}

// Record is what the handlers learned about a request, for its one log line.
type Record struct {
	Actor gitshelf.Actor
	// Route is a pattern, so that it can label a metric.
	Route string
	Err   error
}

type recordKey struct{}

// WithRecord starts a request's record.
func WithRecord(ctx context.Context) (context.Context, *Record) {
	record := &Record{}
	return context.WithValue(ctx, recordKey{}, record), record
}

// RecordOf returns the request's record, or a spare one if none was started.
func RecordOf(ctx context.Context) *Record {
	if record, ok := ctx.Value(recordKey{}).(*Record); ok {
		return record
	}
	return &Record{}
}
