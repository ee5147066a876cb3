package routes

import (
	"net/http"

	"github.com/gitshelf/gitshelf"
)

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

// StatusOf returns the HTTP status that carries code.
func StatusOf(code gitshelf.Code) int {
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
