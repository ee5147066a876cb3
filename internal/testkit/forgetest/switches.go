package forgetest

import (
	"context"
	"slices"
	"sync"
	"time"
)

// switches vary how a repository answers, and count what it was asked.
type switches struct {
	mu       sync.Mutex
	settings settings
	counts   counts
	pushes   []time.Time
}

type settings struct {
	anonymous, down, suffixed bool
	redirect                  string
	chunked                   bool
	limit                     Limit
	rule                      Rule
	// held is closed on release.
	held                  chan struct{}
	beforePush, afterPush func()
}

type counts struct{ requests, sessions, clones, waiting int }

func (s *switches) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// SetAnonymous lets anyone read over HTTPS. A wrong token is still refused.
func (s *switches) SetAnonymous(on bool) { s.locked(func() { s.settings.anonymous = on }) }

// SetDown fails every request: with 503 over HTTPS, and with a message over SSH.
func (s *switches) SetDown(on bool) { s.locked(func() { s.settings.down = on }) }

// RedirectTo answers HTTPS requests with a redirect to another repository's URL. "" ends that.
func (s *switches) RedirectTo(url string) { s.locked(func() { s.settings.redirect = url }) }

// RequireSuffix redirects a URL without .git to the one with it, as GitLab does.
func (s *switches) RequireSuffix() { s.locked(func() { s.settings.suffixed = true }) }

// RequireChunks has each LFS upload action ask for chunked transfer, as git-lfs reads it,
// and refuses an upload without, as Azure DevOps refuses a large Content-Length.
func (s *switches) RequireChunks() { s.locked(func() { s.settings.chunked = true }) }

// SetLimit replaces the rate limit. The zero Limit is none.
func (s *switches) SetLimit(limit Limit) { s.locked(func() { s.settings.limit = limit }) }

// Pushes returns when each HTTPS push had arrived with its pack, refused ones too.
func (s *switches) Pushes() (times []time.Time) {
	s.locked(func() { times = slices.Clone(s.pushes) })
	return times
}

// BeforePush calls do when a push has seen the refs, and has yet to change them. It is for HTTPS.
func (s *switches) BeforePush(do func()) { s.locked(func() { s.settings.beforePush = do }) }

// AfterPush calls do when a push has changed the refs, and has yet to be told. It is for HTTPS.
func (s *switches) AfterPush(do func()) { s.locked(func() { s.settings.afterPush = do }) }

// Hold blocks new requests until release, which can be called more than once.
func (s *switches) Hold() (release func()) {
	held := make(chan struct{})
	s.locked(func() { s.settings.held = held })
	return sync.OnceFunc(func() { close(held) })
}

// Waiting counts the requests that are held now.
func (s *switches) Waiting() int { return s.count().waiting }

// Requests counts the HTTP requests and SSH commands so far, refused ones too.
func (s *switches) Requests() int { return s.count().requests }

// Fetches counts the runs of clone, fetch and ls-remote that were let in.
func (s *switches) Fetches() int { return s.count().sessions }

// Clones counts the HTTPS requests for objects by a client that had none.
func (s *switches) Clones() int { return s.count().clones }

func (s *switches) count() (now counts) {
	s.locked(func() { now = s.counts })
	return now
}

func (s *switches) countFetch() { s.locked(func() { s.counts.sessions++ }) }

// admit counts a request, waits while it is held, and returns the settings that it meets.
func (r *Repo) admit(ctx context.Context) (now settings) {
	r.locked(func() { r.counts.requests++; now = r.settings })
	if now.held == nil {
		return now
	}
	select {
	case <-now.held:
		return now
	default:
	}
	r.locked(func() { r.counts.waiting++ })
	select {
	case <-now.held:
	case <-ctx.Done():
	case <-r.forge.ctx.Done():
	}
	r.locked(func() { r.counts.waiting--; now = r.settings })
	now.down = now.down || ctx.Err() != nil || r.forge.ctx.Err() != nil
	return now
}
