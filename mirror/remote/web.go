package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/version"
)

const maxJSONBytes = 4 << 20

// Some forges speak git's protocol only to an agent that starts with git/.
var userAgent = "git/2.0 gitshelf/" + version.String()

// web makes the HTTPS requests of git and LFS.
type web struct {
	client   *http.Client
	heeding  *heeding
	stall    time.Duration
	scrubber *scrubber
}

type request struct {
	method, url string
	header      http.Header
	body        io.Reader
	size        int64
}

// statusError is an answer other than success, for the caller to explain.
type statusError struct {
	status int
	// location is where a redirect leads.
	location string
	// said is a suffix for a message.
	said string
	// limited means that a rate limit is the reason.
	limited bool
}

func (e *statusError) Error() string { return http.StatusText(e.status) }

func (e *statusError) passing() bool {
	return e.limited || e.status == http.StatusRequestTimeout || e.status == http.StatusTooManyRequests ||
		e.status >= http.StatusInternalServerError && e.status != http.StatusNotImplemented && e.status < http.StatusInsufficientStorage ||
		e.status >= 520 // a proxy's own
}

// explained turns a statusError into what explain makes of it, unless it may pass.
func explained(err error, explain func(*statusError) *Failure) error {
	answer, ok := errors.AsType[*statusError](err)
	switch {
	case !ok:
		return err
	case answer.passing():
		return fail(Unreachable, "the remote answered HTTP %d%s", answer.status, answer.said)
	}
	return explain(answer)
}

// do sends a request, and has read take a successful answer.
func (w *web) do(ctx context.Context, r request, read func(io.Reader) error) error {
	if err := w.heeding.await(ctx); err != nil {
		return err
	}
	dog := newWatchdog(ctx, w.stall)
	defer dog.stop()
	var body io.Reader
	if r.size > 0 {
		body = dog.watch(r.body)
	}
	outgoing, err := http.NewRequestWithContext(dog.ctx, r.method, r.url, body)
	if err != nil || outgoing.URL.Scheme != "https" {
		return fail(Protocol, "the remote named a URL that is not https")
	}
	outgoing.Header, outgoing.ContentLength = r.header, r.size
	// An LFS action may ask for chunks, for a front that refuses a large Content-Length. Go would drop the header.
	if body != nil && strings.EqualFold(r.header.Get("Transfer-Encoding"), "chunked") {
		outgoing.ContentLength, outgoing.TransferEncoding = -1, []string{"chunked"}
	}
	outgoing.Header.Set("User-Agent", userAgent)
	if _, secret, ok := strings.Cut(r.header.Get("Authorization"), " "); ok {
		w.scrubber.hide(secret)
	}
	response, err := w.client.Do(outgoing)
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode >= http.StatusMultipleChoices {
			return w.refusal(response)
		}
		err = read(dog.watch(response.Body))
	}
	if err != nil {
		return w.scrubber.broken(dog.blame(err))
	}
	return nil
}

func (w *web) refusal(response *http.Response) *statusError {
	answer := &statusError{
		status:  response.StatusCode,
		limited: response.Header.Get("Retry-After") != "" || response.Header.Get("X-RateLimit-Remaining") == "0",
	}
	if location, err := response.Location(); err == nil {
		location.User, location.RawQuery, location.Fragment = nil, "", ""
		answer.location = w.scrubber.clean(location.String())
	}
	said, _ := io.ReadAll(io.LimitReader(response.Body, maxHeard))
	var document struct{ Message string }
	if json.Unmarshal(said, &document) == nil {
		answer.said = w.scrubber.quote(document.Message)
	} else if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		answer.said = w.scrubber.quote(string(said))
	}
	return answer
}

func post[Body any](url string, header http.Header, mediaType string, body Body) request {
	encoded, _ := json.Marshal(body) // plain data cannot fail
	header.Set("Accept", mediaType)
	header.Set("Content-Type", mediaType)
	return request{method: http.MethodPost, url: url, header: header, body: bytes.NewReader(encoded), size: int64(len(encoded))}
}

// decodeInto returns a reader of JSON, which fails with otherwise on anything else.
func decodeInto[Answer any](answer *Answer, otherwise *Failure) func(io.Reader) error {
	return func(from io.Reader) error {
		encoded, err := io.ReadAll(io.LimitReader(from, maxJSONBytes))
		if err == nil && json.Unmarshal(encoded, answer) != nil {
			return otherwise
		}
		return err
	}
}

func discard(from io.Reader) error {
	_, err := io.Copy(io.Discard, io.LimitReader(from, maxJSONBytes))
	return err
}
