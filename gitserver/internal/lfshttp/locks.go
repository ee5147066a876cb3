package lfshttp

import (
	"net/http"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

const noLocking = "this server does not lock files"

func (h *handler) mayRead(x exchange) error {
	return h.Service.Access.Authorize(x.request.Context(), x.call, x.project, auth.ReadProject)
}

func (h *handler) listLocks(x exchange) error {
	err := h.mayRead(x)
	if err == nil {
		reply(x, http.StatusOK, struct {
			Locks [0]struct{} `json:"locks"`
		}{})
	}
	return err
}

// verifyLocks answers the question that git-lfs asks before a push. On a 404 it
// says nothing and stops asking, whereas an empty list has it print advice on
// every push, and a 403 a warning.
func (h *handler) verifyLocks(x exchange) error {
	err := h.mayRead(x)
	if err == nil {
		reply(x, http.StatusNotFound, failure{Message: noLocking})
	}
	return err
}

func (h *handler) refuseLock(x exchange) error {
	if err := h.mayRead(x); err != nil {
		return err
	}
	return refusal.New(gitshelf.ErrRefused, noLocking).
		Fix("edit and push without a lock: a push that clashes with another's change is refused, so nothing is overwritten")
}
