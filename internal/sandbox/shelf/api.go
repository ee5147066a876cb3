// Package shelf is the helper's work on a clone of a shelf: attaching it,
// syncing it, and parking what was never pushed. All of it goes over git.
package shelf

import (
	"context"
	"errors"
	"io"

	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// The commands' usage, after the helper's name.
const (
	SyncUsage   = "sync [-m MESSAGE]"
	NoteUsage   = "note MESSAGE"
	UnparkUsage = "unpark [REF]"
)

// Report says what Attach did.
type Report struct {
	Dir string `json:"dir"`
	// Restored is the ref of parked work that was brought back, or "".
	Restored string `json:"restored,omitempty"`
	// Parked lists the refs of the demand's work that are still parked.
	Parked []string `json:"parked,omitempty"`
}

var errUnbuilt = errors.New("not built yet")

// Sync is the command that pushes and pulls. For --help it prints its own text.
func Sync(ctx context.Context, args []string, stdout, stderr io.Writer) error { return errUnbuilt }

// Note is the command that raises an attention item.
func Note(ctx context.Context, args []string, stdout, stderr io.Writer) error { return errUnbuilt }

// Unpark is the command that lists parked work, or brings it back.
func Unpark(ctx context.Context, args []string, stdout, stderr io.Writer) error { return errUnbuilt }

// Attach clones the shelf and restores Shelf.Restore. It can be repeated.
func Attach(ctx context.Context, spec sandbox.Spec, progress io.Writer) (Report, error) {
	return Report{}, errUnbuilt
}

// Park sends all that was never pushed to the server, and returns the ref that
// holds it, or "" if there is nothing. The checkout stays as it is.
func Park(ctx context.Context, spec sandbox.Spec) (ref string, err error) { return "", errUnbuilt }
