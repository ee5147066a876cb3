package refusal

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/outage"
)

// Coded is an error that is no refusal, but knows its code and holds no secret.
type Coded interface {
	error
	Code() gitshelf.Code
}

// Describe returns all of an error's text, with a code and a fix whatever kind it
// is. Unlike Public it hides nothing, so it is for whoever runs the program.
func Describe(err error) gitshelf.Refusal {
	var details, fixes []string
	for _, part := range partsOf(err) {
		detail, fix := Split(part.Error())
		if details = append(details, detail); fix != "" {
			fixes = append(fixes, fix)
		}
	}
	described := gitshelf.Refusal{Detail: strings.Join(details, "\n"), Fix: strings.Join(fixes, "\n")}
	refused, isRefusal := errors.AsType[*gitshelf.Error](err)
	coded, isCoded := errors.AsType[Coded](err)
	kind, isOutage := outage.Of(err)
	switch {
	case isRefusal:
		described.Code, described.Paths = refused.Code, refused.Paths
	case isCoded:
		described.Code = coded.Code()
	case isOutage:
		described.Code, described.Fix = gitshelf.ErrUnavailable, cmp.Or(described.Fix, kind.Fix())
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		described.Code, described.Fix = gitshelf.ErrUnavailable, cmp.Or(described.Fix, "run it again")
	case errors.Is(err, fs.ErrNotExist):
		described.Code = gitshelf.ErrNotFound
	case errors.Is(err, fs.ErrPermission):
		described.Code = gitshelf.ErrForbidden
	case described.Fix != "":
		described.Code = gitshelf.ErrInvalid
	}
	described.Code, described.Fix = cmp.Or(described.Code, gitshelf.ErrInternal), cmp.Or(described.Fix, "mend that, and try again")
	return described
}

// partsOf undoes errors.Join, since each part may have its own fix.
func partsOf(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && errors.Join(joined.Unwrap()...).Error() == err.Error() {
		return joined.Unwrap()
	}
	return []error{err}
}

// AsksForJSON finds --json in a command line, even in one that does not parse.
func AsksForJSON(args []string) (asks bool) {
	for _, arg := range args {
		switch name, value, hasValue := strings.Cut(arg, "="); {
		case arg == "--":
			return asks
		case name == "--json" || name == "-json":
			on, err := strconv.ParseBool(value)
			asks = !hasValue || on || err != nil
		}
	}
	return asks
}
