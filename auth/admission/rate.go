package admission

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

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
