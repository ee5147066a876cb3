package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/workspace/internal/docker"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
	"github.com/gitshelf/gitshelf/workspace/internal/local"
)

// Options say where a [Manager] works. The zero value serves sandboxes of no project.
type Options struct {
	// StateDir holds caches and sandboxes, and any number of processes may share
	// it. Empty means GITSHELF_STATE, else gitshelf in XDG_STATE_HOME or ~/.local/state.
	StateDir string
	// Server mints the sandboxes' tokens and records their events. It may be nil.
	Server *client.Client
	// Cluster is needed when the executor is kubernetes; see package operator/kubernetes.
	// Of the other options, that executor uses Getenv, and StateDir for its Secrets.
	Cluster Cluster
	// CAFile adds a private certificate authority for git, on the host and in
	// sandboxes. Empty means GITSHELF_CA_FILE.
	CAFile string
	// Getenv finds the tokens that the Config's credentials name. Nil means os.Getenv.
	Getenv func(name string) string
	// Helper is the path of gitshelf-sandbox. Empty means GITSHELF_SANDBOX_HELPER,
	// else the one beside this program or on PATH.
	Helper string
	// Private lists files and folders that no confined local sandbox may see, even
	// under /etc or an exposed folder: a token file, say, or the server's data folder.
	// The state folder, the Secrets and the default data folder are always hidden.
	Private []string
	// Logger gets what goes wrong in the background. Nil means slog.Default.
	Logger *slog.Logger
	// Detach is for a program that ends before its sandboxes do. When it is set,
	// the Manager keeps no sandbox itself. Detach must start a process that passes
	// handover to [Keep], and return once that is ready. handover holds secrets.
	Detach func(ctx context.Context, name string, handover []byte) error
}

// Keep is the work of the process that [Options.Detach] starts. It calls ready
// once the sandbox is kept, and returns when that stops or ctx ends. Of options
// it uses Server and Logger; with no Logger, it logs to the sandbox's folder.
func Keep(ctx context.Context, handover []byte, options Options, ready func()) error {
	var given host.Handover
	// The decoder's error is left out, since it may quote a secret.
	if json.Unmarshal(handover, &given) != nil || given.Dir == "" {
		return refusal.Invalid("that is no sandbox's handover").Fix("pass on the bytes that Options.Detach was given")
	}
	return host.Keep(ctx, host.Config{Runtimes: runtimes(), Server: options.Server, Log: options.Logger}, given, ready)
}

func runtimes() map[string]host.Runtime {
	return map[string]host.Runtime{"local": local.Runtime{}, "docker": docker.New()}
}

// withDefaults also makes each path absolute, as other processes will use it.
func (o Options) withDefaults() (_ Options, err error) {
	o.StateDir = cmp.Or(o.StateDir, os.Getenv("GITSHELF_STATE"))
	if o.StateDir == "" {
		if o.StateDir, err = standardStateDir(); err != nil {
			return o, err
		}
	}
	o.CAFile = cmp.Or(o.CAFile, os.Getenv("GITSHELF_CA_FILE"))
	o.Helper = cmp.Or(o.Helper, os.Getenv("GITSHELF_SANDBOX_HELPER"))
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	return o, errors.Join(makeAbsolute(&o.StateDir), makeAbsolute(&o.CAFile), makeAbsolute(&o.Helper))
}

func makeAbsolute(path *string) (err error) {
	if *path != "" {
		*path, err = filepath.Abs(*path)
	}
	return err
}

func standardStateDir() (string, error) {
	// The XDG specification says to ignore a relative path.
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "gitshelf"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", refusal.Invalid("find the state folder: %v", err).Fix("set GITSHELF_STATE")
	}
	return filepath.Join(home, ".local", "state", "gitshelf"), nil
}

func openHost(ctx context.Context, config Config, o Options) (*host.Executor, error) {
	settings := host.Config{
		Dir: o.StateDir, Runtimes: runtimes(), Runtime: cmp.Or(config.Executor, "local"),
		Server: o.Server, CAFile: o.CAFile, Secrets: config.secrets(o.StateDir, o.Getenv), Helper: o.Helper,
		FetchInterval: config.Cache.Interval, CacheTTL: config.Cache.TTL, Log: o.Logger,
	}
	if o.Detach != nil {
		settings.Detach = func(ctx context.Context, handover host.Handover) error {
			text, err := json.Marshal(handover)
			if err != nil {
				return err
			}
			return o.Detach(ctx, handover.Name, text)
		}
	}
	return host.Open(ctx, settings)
}
