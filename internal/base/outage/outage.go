// Package outage names the failures that pass by themselves once the server's
// storage is back. Adapters mark their errors with them, and refusal.Public
// turns them into answers.
package outage

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/gitshelf/gitshelf"
)

// Kind is an outage, in words that any caller may see.
type Kind string

// The kinds of outage.
const (
	Database Kind = "the server's database is unavailable"
	Store    Kind = "the server's blob store is unavailable"
	Disk     Kind = "the server's disk is full"
	// UnknownOutcome means that a commit was sent and no answer came.
	UnknownOutcome Kind = "the server lost its database while storing the write, which may or may not have been stored"
)

func (k Kind) Error() string { return string(k) }

// Unwrap lets a program that embeds the server branch as a remote client does.
func (Kind) Unwrap() error { return gitshelf.ErrUnavailable }

// Because marks a cause, which is for the log alone.
func (k Kind) Because(cause error) error { return fmt.Errorf("%w: %w", k, cause) }

// Of finds the outage behind err.
func Of(err error) (Kind, bool) {
	if errors.Is(err, UnknownOutcome) {
		return UnknownOutcome, true
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return Disk, true
	}
	return errors.AsType[Kind](err)
}

// Fix says how the caller goes on.
func (k Kind) Fix() string {
	switch k {
	case UnknownOutcome:
		return "try again in a few seconds; the same push, or a request with the same Idempotency-Key, is stored only once"
	case Disk:
		return "try again later; if it lasts, the server's operator must free or add space"
	}
	return "try again in a few seconds"
}
