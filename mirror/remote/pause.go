package remote

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gitshelf/gitshelf/internal/base/egress"
	"github.com/gitshelf/gitshelf/internal/base/timing"
)

const (
	keptPauses = 4096
	// maxCourtesy bounds the wait after a request that succeeded, since a try is open meanwhile.
	maxCourtesy = time.Minute
)

// Pauses remembers the waits that hosts have asked for. Forges count by account,
// so one holds for every mirror with the same host and credential, and no other.
type Pauses struct {
	mu    sync.Mutex
	asked *lru.Cache[account, pause]
}

// NewPauses returns an empty store that is safe for concurrent use.
func NewPauses() *Pauses {
	asked, _ := lru.New[account, pause](keptPauses) // the size is positive
	return &Pauses{asked: asked}
}

type account [sha256.Size]byte

func (t Target) account() account {
	secret, _ := json.Marshal(t.Secret) // plain data cannot fail
	return sha256.Sum256(append(secret, t.URL.HostPort()...))
}

type pause struct {
	until time.Time
	// refused is false for an answer that succeeded, with which Azure DevOps warns before it blocks.
	refused bool
}

// pauseOf follows GitHub's page "Rate limits for the REST API" and Azure DevOps' "Rate and usage limits".
func pauseOf(response *http.Response, now time.Time) pause {
	header, wait := response.Header, egress.RetryAfter(response.Header, now)
	if response.StatusCode < http.StatusBadRequest {
		return pause{until: now.Add(min(wait, maxCourtesy))}
	}
	reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && wait == 0 && header.Get("X-RateLimit-Remaining") == "0" {
		wait = min(time.Unix(reset, 0).Sub(now), egress.MaxRetryAfter)
	}
	return pause{until: now.Add(wait), refused: true}
}

// heeding is a transport that notes what each answer asks for, those of GitHub's API too.
type heeding struct {
	*http.Transport
	pauses  *Pauses
	account account
	// limited is set once an answer has named a rate limit. The mutex of pauses guards it.
	limited bool
}

func (h *heeding) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := h.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	asked := pauseOf(response, now)
	h.pauses.mu.Lock()
	defer h.pauses.mu.Unlock()
	h.limited = h.limited || response.StatusCode == http.StatusTooManyRequests
	if asked.until.After(now) && asked.until.After(h.pause().until) {
		h.pauses.asked.Add(h.account, asked)
	}
	return response, nil
}

func (h *heeding) pause() pause {
	asked, _ := h.pauses.asked.Get(h.account)
	return asked
}

// await returns once a request may be made. It fails at once after a refusal, whose wait may be long.
func (h *heeding) await(ctx context.Context) error {
	switch asked := h.pause(); {
	case !asked.until.After(time.Now()):
	case asked.refused:
		return fail(Unreachable, "the remote has asked for a pause in the requests with this credential")
	case timing.Sleep(ctx, time.Until(asked.until)) != nil:
		return context.Cause(ctx)
	}
	return nil
}

// Limited reports whether the remote has refused for a rate limit, and when it
// takes requests again. The time is zero if it did not say.
func (r *Remote) Limited() (until time.Time, limited bool) {
	h := r.web.heeding
	h.pauses.mu.Lock()
	defer h.pauses.mu.Unlock()
	if asked := h.pause(); asked.refused && asked.until.After(time.Now()) {
		return asked.until, true
	}
	return time.Time{}, h.limited
}
