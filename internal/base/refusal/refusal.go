// Package refusal builds the errors that callers see: each names its fix.
package refusal

import (
	"errors"
	"fmt"
	"strings"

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

// FailureDraft is a failure that lacks its fix.
type FailureDraft struct{ cause error }

// Failure starts an error for whoever runs the program, such as a bad setting or
// a broken store. It takes %w. Unlike a refusal it has no code, and Public never
// shows it to a remote caller, so it may name hosts and folders.
func Failure(format string, args ...any) FailureDraft {
	return FailureDraft{fmt.Errorf(format, args...)}
}

// Fix completes the failure with what mends it.
func (d FailureDraft) Fix(format string, args ...any) error {
	return fmt.Errorf("%w%s%s", d.cause, fixLabel, fmt.Sprintf(format, args...))
}

// fixLabel is as gitshelf.Error prints it.
const fixLabel = "\nfix: "

// Join makes one text of a message and its fix, for a field that holds only text.
func Join(message, fix string) string { return (&gitshelf.Error{Message: message, Fix: fix}).Error() }

// Split undoes Join, and parts the text of any error of this package. The fix may be "".
func Split(text string) (message, fix string) {
	message, fix, _ = strings.Cut(text, fixLabel)
	return message, fix
}

// MessageOf returns an error's text without its fix.
func MessageOf(err error) string {
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok {
		return refused.Message
	}
	return err.Error()
}
