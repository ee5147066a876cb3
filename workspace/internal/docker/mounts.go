package docker

import (
	"encoding/csv"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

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
