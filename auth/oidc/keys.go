package oidc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
)

const (
	// fetchInterval is the least time between fetches, whatever callers send.
	fetchInterval = 2 * time.Second
	// maxKeyAge is how long a key that the provider has withdrawn may go unnoticed.
	maxKeyAge = 5 * time.Minute

	fetchTimeout     = 5 * time.Second
	maxDocumentBytes = 1 << 20
)

// keyCache holds the provider's keys. go-oidc's own would fetch them for every
// forged key id, never drop a withdrawn key, and fail an outage like a forgery.
type keyCache struct {
	config Config
	client *http.Client

	latest atomic.Pointer[attempt]
	// fetching is held by the one request that fetches.
	fetching chan struct{}
}

// attempt is the outcome of a fetch. A failed one has the keys of the one before.
type attempt struct {
	keys           []jose.JSONWebKey
	err            error
	started, ended time.Time
	// staleAt is by the configured clock.
	staleAt time.Time
}

func newKeyCache(config Config) *keyCache {
	if config.Transport == nil {
		config.Transport = http.DefaultTransport
	}
	c := &keyCache{config: config, client: &http.Client{Transport: guarded{config.Transport}}, fetching: make(chan struct{}, 1)}
	c.latest.Store(&attempt{})
	return c
}

// cached returns the keys at hand. When they are old, one caller renews them
// while the others go on.
func (c *keyCache) cached(ctx context.Context) []jose.JSONWebKey {
	if c.isStale() {
		select {
		case c.fetching <- struct{}{}:
			if c.isStale() {
				c.fetch(ctx)
			}
			<-c.fetching
		default:
		}
	}
	return c.latest.Load().keys
}

func (c *keyCache) isStale() bool {
	last := c.latest.Load()
	return last.keys != nil && c.config.Now().After(last.staleAt)
}

// fetchedAfter returns keys that were fetched after a JWT arrived, and so hold
// its key if it is genuine. Callers wait for the next fetch that is due and
// share it, so forgeries cannot get a freshly rotated key refused.
func (c *keyCache) fetchedAfter(ctx context.Context, arrived time.Time) ([]jose.JSONWebKey, error) {
	select {
	case c.fetching <- struct{}{}:
		defer func() { <-c.fetching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	last := c.latest.Load()
	wait := fetchInterval - time.Since(last.ended)
	if last.started.After(arrived) || last.err != nil && wait > 0 {
		return last.keys, last.err
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	last = c.fetch(ctx)
	return last.keys, last.err
}

// fetch outlasts its caller, since others wait for the same answer.
func (c *keyCache) fetch(ctx context.Context) *attempt {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	next := &attempt{started: time.Now()}
	if next.keys, next.err = c.download(ctx); next.err != nil {
		next.keys = c.latest.Load().keys
	}
	next.ended, next.staleAt = time.Now(), c.config.Now().Add(maxKeyAge)
	c.latest.Store(next)
	return next
}

// keysURL repeats the discovery, so that it follows keys that move.
func (c *keyCache) keysURL(ctx context.Context) (string, error) {
	if c.config.KeysURL != "" {
		return c.config.KeysURL, nil
	}
	var discovered struct {
		KeysURL string `json:"jwks_uri"`
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, c.client), c.config.URL)
	if err == nil {
		err = provider.Claims(&discovered)
	}
	return discovered.KeysURL, err
}

func (c *keyCache) download(ctx context.Context) ([]jose.JSONWebKey, error) {
	keysURL, err := c.keysURL(ctx)
	if err != nil {
		return nil, fmt.Errorf("discover the issuer: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, keysURL, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("get %s: %s", keysURL, response.Status)
	}
	return parseKeys(response.Body)
}

// parseKeys skips keys of other kinds and uses, as RFC 7517 asks.
func parseKeys(body io.Reader) (keys []jose.JSONWebKey, _ error) {
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(body).Decode(&set); err != nil {
		return nil, fmt.Errorf("read the issuer's keys: %w", err)
	}
	for _, text := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return nil, errors.New("the issuer publishes no signing key")
	}
	return keys, nil
}

// guarded holds every request, redirects too, to a safe URL and a small answer.
type guarded struct{ http.RoundTripper }

func (g guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	if !IsSafe(request.URL) {
		return nil, errors.New("only https is trusted, or http on loopback")
	}
	response, err := g.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxDocumentBytes)
	}
	return response, err
}
