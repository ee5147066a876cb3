package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/base/version"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

var userAgent = "gitshelf/" + version.String()

// request is one API call, in a form that can be sent again.
type request struct {
	method string
	// path is escaped.
	path   string
	query  query
	header http.Header
	body   []byte
	// err says why the caller's arguments make no request.
	err error
}

func (r request) where(parameters query) request {
	r.query = parameters
	return r
}

// keyed replaces the request's random idempotency key, unless key is empty.
func (r request) keyed(key string) request {
	if r.err == nil && strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		r.err = refusal.Invalid("the idempotency key holds a control character").Fix("use printable characters, such as a UUID")
	}
	if key != "" {
		r.header.Set(wire.IdempotencyKeyHeader, key)
	}
	return r
}

func (r request) with(body any) request {
	if r.err == nil {
		r.body, r.err = json.Marshal(body)
		r.header.Set("Content-Type", "application/json")
	}
	return r
}

// send makes one attempt. It returns only a successful response, whose body
// the caller closes.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	if r.err != nil {
		return nil, r.err
	}
	token, err := c.token(ctx)
	if err != nil {
		return nil, err
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, c.url+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	outgoing.URL.RawQuery = r.query.encode()
	maps.Copy(outgoing.Header, r.header)
	outgoing.Header.Set("User-Agent", userAgent)
	if token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, c.connectionFailure(err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer closeBody(response)
		return nil, c.responseFailure(response)
	}
	return response, nil
}

func closeBody(response *http.Response) { _ = response.Body.Close() }

// call sends r, with retries, and decodes the JSON answer.
func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	return retry(ctx, func() (answer T, err error) {
		response, err := c.send(ctx, r)
		if err != nil {
			return answer, err
		}
		defer closeBody(response)
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return answer, c.connectionFailure(err)
		}
		if json.Unmarshal(body, &answer) != nil {
			return answer, c.foreignAnswer(response)
		}
		return answer, nil
	})
}

// list reads every page. split returns a page's items and the next cursor.
func list[Page, Item any](ctx context.Context, c *Client, r request, split func(Page) ([]Item, string)) ([]Item, error) {
	parameters := query{}
	maps.Copy(parameters, r.query)
	all := []Item{}
	for {
		page, err := call[Page](ctx, c, r.where(parameters))
		if err != nil {
			return nil, err
		}
		items, next := split(page)
		all = append(all, items...)
		if next == "" {
			return all, nil
		}
		if next == parameters["after"] {
			return nil, refusal.New(gitshelf.ErrInternal, "%s answered with the same page twice", c.url).
				Fix("make any proxy or cache in front of the server pass the query string on")
		}
		parameters["after"] = next
	}
}

// remove sends a DELETE. When an attempt's answer was lost, a later "not
// found" means that the attempt worked.
func (c *Client) remove(ctx context.Context, r request) error {
	mayHaveWorked := false
	_, err := retry(ctx, func() (none struct{}, err error) {
		response, err := c.send(ctx, r)
		if err == nil {
			defer closeBody(response)
			if response.StatusCode != http.StatusNoContent {
				return none, c.foreignAnswer(response)
			}
		}
		if mayHaveWorked && errors.Is(err, gitshelf.ErrNotFound) {
			return none, nil
		}
		if failed, ok := errors.AsType[*failure](err); ok && failed.outcomeUnknown {
			mayHaveWorked = true
		}
		return none, err
	})
	return err
}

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
