package docker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"os/exec"
	"slices"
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
	return complete(ctx, exec.CommandContext(ctx, "docker", e.args(args...)...), args[0], stdout)
}

func complete(ctx context.Context, cmd *exec.Cmd, verb string, stdout io.Writer) error {
	var stderr bytes.Buffer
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
		return &engineError{verb: verb, stderr: cmp.Or(strings.TrimSpace(stderr.String()), err.Error())}
	}
}

func mountArgs(sources, targets []string, readOnly bool) (args []string) {
	for i, source := range sources {
		// Two slots may name one repository.
		if slices.Contains(targets[:i], targets[i]) {
			continue
		}
		fields := []string{"type=bind", "source=" + source, "target=" + targets[i]}
		if readOnly {
			fields = append(fields, "readonly")
		}
		// docker reads the option as CSV, and a path may hold a comma or a quote.
		var option strings.Builder
		_ = csv.NewWriter(&option).WriteAll([][]string{fields}) // writing to memory cannot fail
		args = append(args, "--mount", strings.TrimSuffix(option.String(), "\n"))
	}
	return args
}
