package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
	"github.com/gitshelf/gitshelf/operator/kubernetes"
	"github.com/gitshelf/gitshelf/workspace"
)

// keeperReady is all that a keeper prints, unless it fails.
const keeperReady = "ready\n"

var (
	// keeperVariables are a keeper's whole environment.
	keeperVariables = []string{
		"PATH", "HOME", "TMPDIR", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY", "DOCKER_API_VERSION",
	}
	// proxyVariables may hold a password, so they go with the secrets.
	proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"}
)

// keeperBrief is what a keeper reads from its stdin.
type keeperBrief struct {
	Handover []byte
	// Server is nil when the command found none.
	Server *remote.Address
	// Env holds NAME=VALUE pairs.
	Env []string
}

// openManager opens a manager whose sandboxes are kept after the command ends.
// It needs no server until a sandbox has a project.
func openManager(cmd *cobra.Command, config workspace.Config) (*workspace.Manager, error) {
	options := workspace.Options{Logger: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))}
	if config.Executor == "kubernetes" {
		// The operator has the server's credential, and keeps the sandboxes.
		options.Cluster = kubernetes.Cluster(kubernetes.Options{})
		return workspace.NewManager(cmd.Context(), config, options)
	}
	roots, err := trust.Load(trust.Configured())
	if err != nil {
		return nil, err
	}
	brief := keeperBrief{Env: environment(proxyVariables)}
	flags := serverFlags(cmd)
	switch server, err := remote.Find(flags); {
	case err == nil:
		options.Server, roots, brief.Server = server.Client, server.Trust, server.Address()
	case flags != remote.Flags{} || os.Getenv(credential.URLVariable) != "":
		fmt.Fprintln(cmd.ErrOrStderr(), "gitshelf: going on without a server:", err)
	}
	options.CAFile, options.Private = roots.File(), []string{flags.Data, flags.TokenFile, os.Getenv(credential.TokenFileVariable)}
	withholdDescriptors()
	options.Detach = func(ctx context.Context, name string, handover []byte) error {
		own := brief
		own.Handover = handover
		if err := startKeeper(ctx, name, own); err != nil {
			return fmt.Errorf("start the keeper of sandbox %s: %w", name, err)
		}
		return nil
	}
	return workspace.NewManager(cmd.Context(), config, options)
}

// withholdDescriptors keeps those that the caller left open, such as a copy of
// its stdout or a lock, from the processes that outlive this one.
func withholdDescriptors() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

func environment(names []string) []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(names, name)
	})
}

// startKeeper returns once the keeper is ready. It shares no stream, terminal or
// working folder with this process.
func startKeeper(ctx context.Context, name string, brief keeperBrief) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	text, err := json.Marshal(brief)
	if err != nil {
		return err
	}
	answers, answering, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = answers.Close() }()
	keeper := exec.Command(program, "workspace", "keep", name)
	keeper.Dir, keeper.Env, keeper.Stdin, keeper.Stdout = "/", environment(keeperVariables), bytes.NewReader(text), answering
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(keeper.Start(), answering.Close()); err != nil {
		return err
	}
	go func() { _ = keeper.Wait() }()
	defer context.AfterFunc(ctx, func() { _ = answers.Close() })()
	switch answer, _ := io.ReadAll(answers); {
	case string(answer) == keeperReady:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case len(answer) == 0:
		return errors.New("it ended at once")
	default:
		return errors.New(string(answer))
	}
}

func keepCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keep NAME",
		Short:   "Renew a sandbox's token and serve its caches; the other commands start this",
		Example: "  gitshelf workspace list  # runs gitshelf workspace keep for each sandbox that lacks a keeper",
		Hidden:  true,
		Args:    argsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The command that waits for the answer may have been killed.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			answer := func(text string) { _, _ = os.Stdout.WriteString(text); _ = os.Stdout.Close() }
			err := keep(cmd.Context(), cmd.InOrStdin(), func() { answer(keeperReady) })
			if err != nil {
				answer(err.Error())
			}
			return err
		},
	}
}

func keep(ctx context.Context, stdin io.Reader, ready func()) error {
	var brief keeperBrief
	if json.NewDecoder(stdin).Decode(&brief) != nil {
		return refusal.Failure("keep is not run by hand").
			Fix("start the keepers that are missing with: gitshelf workspace list")
	}
	for _, pair := range brief.Env {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	var options workspace.Options
	if brief.Server != nil {
		server, err := brief.Server.Connect()
		if err != nil {
			return err
		}
		options.Server = server
	}
	return workspace.Keep(ctx, brief.Handover, options, ready)
}
