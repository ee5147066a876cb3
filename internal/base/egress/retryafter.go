package egress

import (
	"net/http"
	"strconv"
	"time"
)

// MaxRetryAfter bounds the wait that another server can ask for.
const MaxRetryAfter = time.Hour

// RetryAfter is the wait that an answer asks for, in seconds or by a date, or else 0.
func RetryAfter(header http.Header, now time.Time) (wait time.Duration) {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(text); err == nil {
		wait = date.Sub(now)
	}
	return min(max(wait, 0), MaxRetryAfter)
}
