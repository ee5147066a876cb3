// Package slot attaches a sandbox's repositories.
package slot

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// Attached is a slot that is ready.
type Attached struct {
	Name string `json:"name"`
	// Path is the branch's worktree.
	Path string `json:"path"`
	// Review is the worktree of the review commit, or "" if the slot lacks it.
	Review string `json:"review,omitempty"`
}

// Verb is the helper's command that Serve answers.
const Verb = "slot"

func Attach(ctx context.Context, spec sandbox.Spec, progress io.Writer) ([]Attached, error) {
	return nil, errors.ErrUnsupported
}

func Serve(ctx context.Context, args []string, stdin, stdout *os.File, stderr io.Writer) error {
	return errors.ErrUnsupported
}
