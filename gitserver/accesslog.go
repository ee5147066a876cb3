package gitserver

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// accessLog writes one line for each request. It reads no header or query.
type accessLog struct {
	logger     *slog.Logger
	adminToken string
	// quiet picks the routes whose successes are for debugging only.
	quiet func(route string) bool
}

func (l accessLog) write(r *http.Request, done outcome) {
	level := l.level(r, done)
	if !l.logger.Enabled(r.Context(), level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", knownMethod(r.Method)),
		slog.String("path", fmt.Sprintf("%.256s", l.redact(r.URL.Path))),
		slog.String("route", done.Route),
		slog.Int("status", done.status),
		slog.Int64("bytes", done.bytes),
		slog.Duration("duration", done.duration),
		slog.String("remote", r.RemoteAddr),
	}
	for _, attr := range []slog.Attr{
		slog.String("token_id", done.Actor.Token),
		slog.String("demand", done.Actor.Demand),
		slog.String("agent", done.Actor.Agent),
		slog.String("error", l.redact(cause(done.Err))),
	} {
		if attr.Value.String() != "" {
			attrs = append(attrs, attr)
		}
	}
	l.logger.LogAttrs(r.Context(), level, "request", attrs...)
}

// level is Error for the server's faults alone: neither a refusal nor a client
// that left is one.
func (l accessLog) level(r *http.Request, done outcome) slog.Level {
	_, refused := refusal.Public(done.Err)
	switch {
	case errors.Is(done.Err, errPanic), done.Err != nil && !refused && r.Context().Err() == nil:
		return slog.LevelError
	case done.status >= http.StatusInternalServerError:
		return slog.LevelWarn
	case done.Err == nil && l.quiet(done.Route):
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

// cause is err's text, without a refusal's fix.
func cause(err error) string {
	if err == nil {
		return ""
	}
	public, _ := refusal.Public(err)
	return strings.Replace(err.Error(), public.Error(), public.Message, 1)
}

// anyToken matches a JWT or a secret of this server, even one that was cut short or lower-cased.
var anyToken = regexp.MustCompile(`(?i)(eyJ|gs[a-z]_)[\w.-]{16,}`)

// redact covers for a caller who puts a token where a name or an id belongs.
func (l accessLog) redact(text string) string {
	const mark = "[token]"
	text = strings.ReplaceAll(text, l.adminToken, mark)
	// Every match of anyToken has one of these, and most paths have none.
	if !strings.ContainsAny(text, "jJ_") {
		return text
	}
	return anyToken.ReplaceAllString(text, mark)
}
