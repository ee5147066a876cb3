package docker

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

// engine is the path of an engine's socket, or current.
type engine string

// current is the one that the user's context or DOCKER_HOST names now.
const current engine = ""

const socketScheme = "unix://"

func engineFile(box host.Box) string { return filepath.Join(box.Dir, "engine") }

// engineOf returns the one that started the box, unless its socket is gone.
// Any other would say that a running container is missing.
func engineOf(box host.Box) engine {
	socket, _ := os.ReadFile(engineFile(box)) // absent until the first start
	if _, err := os.Stat(string(socket)); err != nil {
		return current
	}
	return engine(socket)
}

// pinEngine ties a box that has no engine to the current one.
func pinEngine(ctx context.Context, box host.Box) error {
	if engineOf(box) != current {
		return nil
	}
	// Another program that stands in for docker may have no contexts.
	address, _ := current.output(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	socket, ok := strings.CutPrefix(address, socketScheme)
	if !ok {
		return ctx.Err()
	}
	return durable.WriteFile(engineFile(box), []byte(socket), 0o600)
}

// args returns the arguments that aim docker at the engine.
func (e engine) args(args ...string) []string {
	if e == current {
		return args
	}
	return append([]string{"--host", socketScheme + string(e)}, args...)
}
