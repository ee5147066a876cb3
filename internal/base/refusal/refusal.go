// Package refusal builds the errors that callers see, and maps them to HTTP.
package refusal

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/outage"
)

// Draft is a refusal that lacks its fix. It is not an error, so a refusal
// without a fix does not compile.
type Draft struct {
	code    gitshelf.Code
	message string
	paths   []string
}

// New says what was refused and why.
func New(code gitshelf.Code, format string, args ...any) Draft {
	return Draft{code: code, message: fmt.Sprintf(format, args...)}
}

// Invalid is New for a request that is wrong in itself.
func Invalid(format string, args ...any) Draft { return New(gitshelf.ErrInvalid, format, args...) }

// Paths names the files at fault.
func (d Draft) Paths(paths ...string) Draft {
	d.paths = paths
	return d
}

// Fix completes the refusal with what mends it.
func (d Draft) Fix(format string, args ...any) error {
	return &gitshelf.Error{Code: d.code, Message: d.message, Fix: fmt.Sprintf(format, args...), Paths: d.paths}
}

// ErrStopping refuses what a server that is about to stop no longer does.
var ErrStopping = New(gitshelf.ErrUnavailable, "the server is stopping").Fix("try again in a few seconds")

// Public returns what a caller may see of err. When err is no refusal, that is
// an outage or a generic one, ok is false, and the cause is for the log alone.
func Public(err error) (public *gitshelf.Error, ok bool) {
	if public, ok := errors.AsType[*gitshelf.Error](err); ok {
		return public, true
	}
	if kind, ok := outage.Of(err); ok {
		return &gitshelf.Error{Code: gitshelf.ErrUnavailable, Message: string(kind), Fix: kind.Fix()}, false
	}
	return &gitshelf.Error{
		Code:    gitshelf.ErrInternal,
		Message: "the server failed to complete the request",
		Fix:     "try again; if it keeps failing, the server's log has the cause",
	}, false
}

var statuses = map[gitshelf.Code]int{
	gitshelf.ErrInvalid:         http.StatusBadRequest,
	gitshelf.ErrUnauthenticated: http.StatusUnauthorized,
	gitshelf.ErrForbidden:       http.StatusForbidden,
	gitshelf.ErrNotFound:        http.StatusNotFound,
	gitshelf.ErrConflict:        http.StatusConflict,
	gitshelf.ErrTooLarge:        http.StatusRequestEntityTooLarge,
	gitshelf.ErrRefused:         http.StatusUnprocessableEntity,
	gitshelf.ErrRateLimited:     http.StatusTooManyRequests,
	gitshelf.ErrInternal:        http.StatusInternalServerError,
	gitshelf.ErrUnavailable:     http.StatusServiceUnavailable,
}

// Status returns the HTTP status that carries code.
func Status(code gitshelf.Code) int {
	if status, ok := statuses[code]; ok {
		return status
	}
	return http.StatusInternalServerError
}

// CodeOf classifies an HTTP error status that came without a code.
func CodeOf(status int) gitshelf.Code {
	for code, known := range statuses {
		if known == status {
			return code
		}
	}
	switch {
	case status == http.StatusBadGateway || status == http.StatusGatewayTimeout:
		return gitshelf.ErrUnavailable
	case status >= http.StatusInternalServerError:
		return gitshelf.ErrInternal
	}
	return gitshelf.ErrInvalid
}
