package gitshelf

// Code classifies a refusal. It is itself an error, so callers branch with
// errors.Is(err, gitshelf.ErrConflict).
type Code string

// The codes, with the HTTP status that carries each.
const (
	ErrInvalid         Code = "invalid"         // 400: the request is malformed
	ErrUnauthenticated Code = "unauthenticated" // 401: no token, or an expired or revoked one
	ErrForbidden       Code = "forbidden"       // 403: the token gives too little access
	ErrNotFound        Code = "not-found"       // 404
	ErrConflict        Code = "conflict"        // 409: it clashes with the present state
	ErrTooLarge        Code = "too-large"       // 413: over a limit
	ErrRefused         Code = "refused"         // 422: against the project's rules
	ErrRateLimited     Code = "rate-limited"    // 429: retry later
	ErrInternal        Code = "internal"        // 500: the server's fault
	ErrUnavailable     Code = "unavailable"     // 503: busy or stopping; retry later
)

func (c Code) Error() string { return string(c) }

// Error is a refusal whose text is safe to show to the caller.
type Error struct {
	Code Code
	// Message says what was refused and why.
	Message string
	// Fix is the command or change that gets the request accepted. It may
	// span lines.
	Fix string
	// Paths are the files at fault, when there are any.
	Paths []string
}

func (e *Error) Error() string {
	if e.Fix == "" {
		return e.Message
	}
	return e.Message + "\nfix: " + e.Fix
}

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// Refusal is an error as JSON: in an event, and from a command under --json.
type Refusal struct {
	Code   Code     `json:"code"`
	Detail string   `json:"detail"`
	Fix    string   `json:"fix"`
	Paths  []string `json:"paths,omitempty"`
}
