package client

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// maxProblemBytes leaves room for a refusal that lists many paths.
const maxProblemBytes = 16 << 20

// failure is a refusal with what the retry loop needs to know of it.
type failure struct {
	refusal        *gitshelf.Error
	transient      bool
	retryAfter     time.Duration
	outcomeUnknown bool
}

func (f *failure) Error() string { return f.refusal.Error() }
func (f *failure) Unwrap() error { return f.refusal }

func refused(refusal *gitshelf.Error) *failure {
	transient := refusal.Code == gitshelf.ErrRateLimited || refusal.Code == gitshelf.ErrUnavailable
	return &failure{refusal: refusal, transient: transient}
}

func (c *Client) connectionFailure(err error) *failure {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	failed := refused(&gitshelf.Error{
		Code:    gitshelf.ErrUnavailable,
		Message: fmt.Sprintf("no answer from %s: %v", c.url, err),
		Fix:     "check the URL, and that the server is running",
	})
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	operation, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		failed.transient = false
		failed.refusal.Fix = "use a host name that the certificate lists, and trust its authority (for the gitshelf command, set GITSHELF_CA_FILE)"
	case errors.Is(err, http.ErrSchemeMismatch):
		failed.transient = false
		failed.refusal.Fix = "use http:// in the URL, or start the server with --tls-cert and --tls-key"
	default:
		failed.outcomeUnknown = !isNetwork || operation.Op != "dial"
	}
	return failed
}

func (c *Client) responseFailure(response *http.Response) *failure {
	if location, err := response.Location(); err == nil && response.StatusCode < http.StatusBadRequest {
		// The rest of a login page's address may hold a secret.
		target := url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path}
		return refused(&gitshelf.Error{
			Code:    gitshelf.ErrInvalid,
			Message: fmt.Sprintf("%s redirects to %s, and a token follows no redirect", c.url, &target),
			Fix:     "use the URL at which the server itself answers",
		})
	}
	failed := c.foreignAnswer(response)
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxProblemBytes))
	if problem, ok := parseProblem(body); ok {
		failed = refused(problem)
	}
	failed.retryAfter = parseRetryAfter(response.Header.Get("Retry-After"))
	return failed
}

func parseProblem(document []byte) (*gitshelf.Error, bool) {
	var problem wire.Problem
	if json.Unmarshal(document, &problem) != nil || problem.Code == "" || problem.Detail == "" {
		return nil, false
	}
	return &gitshelf.Error{Code: problem.Code, Message: problem.Detail, Fix: problem.Fix, Paths: problem.Paths}, true
}

// foreignAnswer describes an answer that no gitshelf server gives. It leaves
// the body out, because an error page may echo the request's token.
func (c *Client) foreignAnswer(response *http.Response) *failure {
	status := response.StatusCode
	code, fix := routes.CodeOf(status), "check that the URL names a gitshelf server, and the settings of any proxy in front of it"
	switch {
	// A proxy's 404 says nothing about the project or file that was asked for.
	case status < http.StatusBadRequest || status == http.StatusNotFound:
		code = gitshelf.ErrInvalid
	case code == gitshelf.ErrUnavailable || code == gitshelf.ErrRateLimited:
		fix = "try again; if it keeps failing, check that the server behind the proxy is running"
	case code == gitshelf.ErrTooLarge:
		fix = "send less at once, or raise the body limit of the proxy in front of the server"
	case status == http.StatusBadRequest && response.TLS == nil:
		fix = "use https:// in the URL if the server has a certificate; otherwise " + fix
	}
	failed := refused(&gitshelf.Error{
		Code: code,
		Message: fmt.Sprintf("%s answered %d %s (%s), which is not an answer of the gitshelf API",
			c.url, status, http.StatusText(status), cmp.Or(mediaType(response), "no content type")),
		Fix: fix,
	})
	failed.outcomeUnknown = status == http.StatusBadGateway || status == http.StatusGatewayTimeout
	return failed
}

func mediaType(response *http.Response) string {
	name, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return name
}
