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
	"github.com/gitshelf/gitshelf/workspace/internal/host"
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

func writable(m host.Mounts) []string {
	return slices.DeleteFunc([]string{m.Work, m.Project, m.Scratch, m.Home}, func(path string) bool { return path == "" })
}

func readOnly(m host.Mounts) []string {
	return slices.Concat([]string{m.Run, m.Helper}, m.Caches, m.Secrets)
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

func envArgs(env []string) (args []string) {
	for _, pair := range env {
		// docker would take a bare name's value from our own environment.
		if strings.Contains(pair, "=") {
			args = append(args, "--env", pair)
		}
	}
	return args
}
