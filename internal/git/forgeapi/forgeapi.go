// Package forgeapi calls a forge's JSON API. Every URL is built here from the
// API's own, and no redirect or link is followed, so a credential reaches no other place.
package forgeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/clip"
	"github.com/gitshelf/gitshelf/internal/base/quote"
	"github.com/gitshelf/gitshelf/internal/base/version"
)

const (
	requestTimeout = time.Minute
	maxAnswerBytes = 32 << 20
	maxSaidRunes   = 400
	// PageSize is the most that GitHub and GitLab give at once. Gitea gives fewer.
	PageSize = 100
)

// ErrNotAPI is the failure of a successful answer that is not the JSON asked for.
var ErrNotAPI = errors.New("the answer is not that of a forge's API")

// Client calls one API with one credential.
type Client struct {
	HTTP *http.Client
	// Base is the API's https URL, without a slash at its end.
	Base   string
	Header http.Header
	// Secret is taken out of what the forge says, as is the Authorization header.
	Secret string
}

// GitHubHeader is what GitHub's API wants with a token or an app's JWT.
func GitHubHeader(token string) http.Header {
	return http.Header{"Authorization": {"Bearer " + token}, "Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}}
}

// IsBase reports whether address is a plain https URL.
func IsBase(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme == "https" && u.Host != "" && !strings.ContainsAny(address, "@?#")
}

// Error is an answer other than success. It holds no secret.
type Error struct {
	Status int
	// Said is the forge's message on one line, or "".
	Said string
	// Location is where a redirect leads.
	Location string
	// Limited means that a rate limit is the reason.
	Limited bool
}

func (e *Error) Error() string {
	if e.Said == "" {
		return fmt.Sprintf("HTTP %d", e.Status)
	}
	return fmt.Sprintf("HTTP %d; it says: %q", e.Status, e.Said)
}

// Passing reports whether the same request may work later.
func (e *Error) Passing() bool {
	return e.Limited || e.Status == http.StatusRequestTimeout || e.Status >= http.StatusInternalServerError
}

// Status returns that of the forge's answer, or 0 if err is no *Error.
func Status(err error) int {
	if answer, ok := errors.AsType[*Error](err); ok {
		return answer.Status
	}
	return 0
}

// Get reads one document. The path is escaped already, and may have a query.
func Get[Answer any](ctx context.Context, c Client, path string) (Answer, error) {
	answer, _, err := call[Answer](ctx, c, http.MethodGet, path, nil)
	return answer, err
}

// Send writes one document. It is never repeated, since the first try may have worked.
func Send[Answer, Body any](ctx context.Context, c Client, method, path string, body Body) (answer Answer, _ error) {
	encoded, err := json.Marshal(body)
	if err == nil {
		answer, _, err = call[Answer](ctx, c, method, path, encoded)
	}
	return answer, err
}

// Pages reads a list, of which items finds a page's part. It stops after maxPages,
// and then sets more if the forge has others.
func Pages[Page, Item any](ctx context.Context, c Client, path string, maxPages int, items func(Page) []Item) (all []Item, more bool, _ error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	for number := 1; number <= maxPages; number++ {
		// Gitea calls the size limit, and the others per_page.
		address := fmt.Sprintf("%s%spage=%d&per_page=%d&limit=%[4]d", path, separator, number, PageSize)
		page, header, err := call[Page](ctx, c, http.MethodGet, address, nil)
		if err != nil {
			return nil, false, err
		}
		all = append(all, items(page)...)
		// Some of Gitea's lists have a count and no link.
		total, _ := strconv.Atoi(header.Get("X-Total-Count"))
		linked := strings.Contains(strings.Join(header.Values("Link"), ","), `rel="next"`) || header.Get("X-Next-Page") != ""
		if !linked && (len(all) >= total || len(items(page)) == 0) {
			return all, false, nil
		}
	}
	return all, true, nil
}

func call[Answer any](ctx context.Context, c Client, method, path string, body []byte) (answer Answer, _ http.Header, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.Base+path, bytes.NewReader(body))
	if err != nil || request.URL.Scheme != "https" {
		return answer, nil, fmt.Errorf("%q is no https URL", c.Base)
	}
	request.Header = c.Header.Clone()
	request.Header.Set("User-Agent", "gitshelf/"+version.String())
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	unredirected := *c.HTTP
	unredirected.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := unredirected.Do(request)
	if err != nil {
		return answer, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		err = c.refusal(response, content)
	case err == nil && json.Unmarshal(content, &answer) != nil:
		err = ErrNotAPI
	}
	return answer, response.Header, err
}

func (c Client) refusal(response *http.Response, content []byte) *Error {
	header := response.Header
	answer := &Error{
		Status: response.StatusCode,
		Limited: response.StatusCode == http.StatusTooManyRequests ||
			response.StatusCode == http.StatusForbidden && (header.Get("Retry-After") != "" || header.Get("X-RateLimit-Remaining") == "0"),
		Said: c.clean(said(content)),
	}
	if location, err := response.Location(); err == nil {
		location.User, location.RawQuery, location.Fragment = nil, "", ""
		answer.Location = c.clean(location.String())
	}
	return answer
}

// said finds the words in an error's document. GitLab's message may be a list or an
// object, and GitHub gives the reason for a 422 among its errors.
func said(content []byte) string {
	var document struct {
		Message     json.RawMessage
		Error       string
		Description string `json:"error_description"`
		Errors      []struct{ Message string }
	}
	_ = json.Unmarshal(content, &document) // a field of another shape is left out
	message := string(document.Message)
	_ = json.Unmarshal(document.Message, &message)
	words := []string{message, document.Error, document.Description}
	for _, detail := range document.Errors {
		words = append(words, detail.Message)
	}
	return strings.Join(words, " ")
}

func (c Client) clean(text string) string {
	text = strings.Join(strings.Fields(quote.Printable(text)), " ")
	_, authorization, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	for _, secret := range []string{authorization, c.Secret, url.PathEscape(c.Secret)} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return clip.Runes(text, maxSaidRunes)
}
