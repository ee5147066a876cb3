package docker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// engineError is what docker printed when it failed.
type engineError struct{ verb, stderr string }

func (e *engineError) Error() string { return "docker " + e.verb + ": " + e.stderr }

// isMissing reports whether the engine answered that it has no such container or image.
func isMissing(err error) bool {
	failed, ok := errors.AsType[*engineError](err)
	if !ok {
		return false
	}
	said := strings.ToLower(failed.stderr)
	return strings.Contains(said, "no such container") || strings.Contains(said, "no such image") || strings.Contains(said, "no such object")
}

// output runs docker and returns what it printed.
func (e engine) output(ctx context.Context, args ...string) (string, error) {
	var stdout bytes.Buffer
	err := e.run(ctx, &stdout, args...)
	return strings.TrimSpace(stdout.String()), err
}

func (e engine) run(ctx context.Context, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "docker", e.args(args...)...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return refusal.New(gitshelf.ErrUnavailable, "the docker command is not installed").
			Fix("install Docker, or set executor: local in gitshelf.yaml")
	default:
		return &engineError{verb: args[0], stderr: cmp.Or(strings.TrimSpace(stderr.String()), err.Error())}
	}
}
