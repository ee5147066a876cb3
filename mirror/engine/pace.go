package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/workqueue"
)

const (
	// githubPace follows its page "Repository limits": six pushes a minute to one repository.
	githubPace = 10 * time.Second
	// limitedRetry is in units of the first retry. GitHub asks for a minute after a limit that names no time.
	limitedRetry = 60
)

// paceOf is the least time between two pushes to one repository of a mirror's host.
func (e *Engine) paceOf(m journal.Mirror) time.Duration {
	address, _ := repourl.Parse(m.URL) // the try reports a URL that is damaged
	host := strings.ToLower(address.Host)
	for named, pace := range e.Pace {
		if strings.EqualFold(named, host) {
			return pace
		}
	}
	if host == "github.com" || strings.HasSuffix(host, ".github.com") || strings.HasSuffix(host, ".ghe.com") {
		return githubPace
	}
	return 0
}

// awaitTurn waits out what is left of the pace since the last push, whose time
// is in the journal so that replicas keep one pace. Another's clock may be ahead.
func (e *Engine) awaitTurn(ctx context.Context, m journal.Mirror, pushedAt time.Time) error {
	pace := e.paceOf(m)
	if wait := min(pushedAt.Add(pace).Sub(e.Now()), pace); wait > 0 {
		return timing.Sleep(ctx, wait)
	}
	return nil
}

// isPaused reports whether the remote has asked to be left alone for now.
// Limits are per account, so another credential is not held to that.
func (t *try) isPaused() bool {
	failure := t.progress.Failure
	return failure != nil && failure.RetryAt.After(t.Now()) && failure.PausedSecretID == t.secretID
}

// secretIDOf names the credential that a mirror uses now, its own or a shared one.
func (e *Engine) secretIDOf(ctx context.Context, m journal.Mirror) (string, error) {
	if m.Credential == "" {
		return m.SecretID, nil
	}
	shared, err := e.Journal.SharedCredential(ctx, m.Org, m.Credential)
	if errors.Is(err, journal.ErrNotFound) {
		return "", nil // the push reports it
	}
	return shared.SecretID, err
}

// unfinished has the work queue repeat the try, no sooner than the remote wants.
func (t *try) unfinished() error {
	switch {
	case t.isPaused():
		return workqueue.After(t.progress.Failure.RetryAt.Sub(t.Now()), errUnfinished)
	case t.limited && t.retryAt.IsZero():
		return workqueue.After(limitedRetry*t.RetryDelay, errUnfinished)
	}
	return errUnfinished
}
