// Package markup turns files that nobody vouches for into HTML that is safe in
// a page, at a bounded cost.
package markup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"html/template"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// patience is the backstop for what the limits on size and shape let through.
	patience = 3 * time.Second
	// permits is how many documents are parsed at once, and how many highlighted.
	permits = 2
	// retryAfter keeps a slow text from being tried for each request, and a busy
	// moment from spoiling a text for good.
	retryAfter = time.Minute

	cacheBytes    = 32 << 20
	cacheOverhead = 256
)

// Renderer is safe for concurrent use.
type Renderer struct {
	patience              time.Duration
	parsing, highlighting chan struct{}

	mu      sync.Mutex
	used    int
	results *simplelru.LRU[cacheKey, result]
}

type cacheKey [sha256.Size]byte

type result struct {
	html template.HTML
	err  error
	// expires is set when more time might give a better result.
	expires time.Time
}

// New returns a Renderer.
func New() *Renderer {
	r := &Renderer{patience: patience, parsing: make(chan struct{}, permits), highlighting: make(chan struct{}, permits)}
	r.results, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, evicted result) { // fails only on a size below 1
		r.used -= len(evicted.html) + cacheOverhead
	})
	return r
}

// cached runs render with a deadline, unless its result for these inputs is known.
func (r *Renderer) cached(ctx context.Context, render func(context.Context) (template.HTML, error), inputs ...string) (template.HTML, error) {
	sum := sha256.New()
	for _, input := range inputs {
		_, _ = fmt.Fprintf(sum, "%d %s", len(input), input) // a hash does not fail
	}
	key := cacheKey(sum.Sum(nil))
	r.mu.Lock()
	known, ok := r.results.Get(key)
	r.mu.Unlock()
	if ok && (known.expires.IsZero() || time.Now().Before(known.expires)) {
		return known.html, known.err
	}
	// The work outlives a reader who leaves, so that leaving cannot have it repeated.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.patience)
	defer cancel()
	var fresh result
	if fresh.html, fresh.err = render(ctx); ctx.Err() != nil {
		fresh.expires = time.Now().Add(retryAfter)
	}
	r.remember(key, fresh)
	return fresh.html, fresh.err
}

func (r *Renderer) remember(key cacheKey, fresh result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results.Remove(key)
	r.results.Add(key, fresh)
	for r.used += len(fresh.html) + cacheOverhead; r.used > cacheBytes; {
		r.results.RemoveOldest()
	}
}

func takePermit(ctx context.Context, permits chan struct{}) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case permits <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// A browser would break the line at a lone carriage return, where git does not.
var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "␍")

// tidy makes text valid UTF-8 with LF line endings.
func tidy(text string) string {
	return strings.ToValidUTF8(lineEndings.Replace(strings.TrimPrefix(text, "\ufeff")), "\uFFFD")
}

// Forget lets go of all that was rendered.
func (r *Renderer) Forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results.Purge()
}
