package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
)

const (
	maxAttempts = 5
	// maxRetryAfter is the longest that one call waits on the server's word.
	// Past it, the caller gets the refusal.
	maxRetryAfter = 30 * time.Second
)

var backoff = timing.Backoff{First: 100 * time.Millisecond, Longest: 5 * time.Second}

// retry repeats attempt while it fails in a way that may pass.
func retry[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	var none T
	for failures := 1; ; failures++ {
		result, err := attempt()
		if err == nil {
			return result, nil
		}
		if ctx.Err() != nil {
			return none, ctx.Err()
		}
		failed, ok := errors.AsType[*failure](err)
		if !ok {
			return none, err
		}
		if !failed.worthRetrying(failures) {
			return none, failed.refusal
		}
		if err := failed.wait(ctx, failures); err != nil {
			return none, err
		}
	}
}

func (f *failure) worthRetrying(failures int) bool {
	return f.transient && failures < maxAttempts && f.retryAfter <= maxRetryAfter
}

// wait adds jitter to Retry-After too, so that clients which were refused
// together do not return together.
func (f *failure) wait(ctx context.Context, failures int) error {
	half := backoff.Limit(failures-1) / 2
	return timing.Sleep(ctx, max(f.retryAfter, half)+rand.N(half))
}

func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}
