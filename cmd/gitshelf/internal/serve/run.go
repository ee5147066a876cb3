// Package serve is the `gitshelf serve` command: it puts a gitserver.Server on
// a socket and looks after the process.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/datadir"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/outage"
)

const (
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 128 << 10
)

var errAborted = errors.New("stopped by a second signal, without waiting for requests")

// run serves until the first signal, or until ctx ends, and then drains. At a
// second signal it returns at once, for the process to exit: the journal holds
// every acknowledged write already.
func run(ctx context.Context, s *settings, signals <-chan os.Signal, stdout, stderr io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- serve(ctx, s, stdout, s.logger(stderr)) }()
	for range 2 {
		select {
		case err := <-ended:
			return err
		case <-signals:
			stop()
		}
	}
	return errAborted
}

func serve(ctx context.Context, s *settings, stdout io.Writer, log *slog.Logger) (err error) {
	socket, err := listen(s, log)
	if err != nil {
		return err
	}
	defer func() { _ = socket.listener.Close() }() // serving closes it too
	if s.behindProxy && s.server.PublicURL == "" {
		log.Warn("clone URLs will not name the proxy; pass --public-url", "url", socket.url)
	}

	config := s.server
	config.PublicURL, config.Logger = cmp.Or(config.PublicURL, socket.url), log
	sshSocket, err := listenSSH(s, config.PublicURL)
	if err != nil {
		return err
	}
	defer sshSocket.close()
	config.SSHURL = sshSocket.url
	// The start is short, and a signal in the middle of it is no failure.
	starting := context.WithoutCancel(ctx)
	server, err := gitserver.Open(starting, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	projects, err := ensureProjects(starting, server, s.projects)
	if err != nil {
		return err
	}
	stopWorkspaces, err := showWorkspaces(starting, s, server, socket.url, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopWorkspaces()) }()
	if len(projects) == 0 && !s.json {
		// The welcome suggests making a project only to a server that has none.
		if projects, err = server.ListProjects(starting); err != nil {
			return err
		}
	}
	greeting := newWelcome(s, config.PublicURL, projects)
	if greeting.ssh, err = sshSocket.announce(starting, server, log); err != nil {
		return err
	}

	urlFile := filepath.Join(config.DataDir, datadir.URLFile)
	err = durable.WriteFile(urlFile, []byte(socket.url+"\n"), 0o600)
	if kind, _ := outage.Of(err); kind == outage.Disk {
		_ = os.Remove(urlFile) // One that a crash left may name another port.
		log.Warn("the disk is full, so the CLI cannot find this server by its folder", "fix", "pass it --url "+socket.url)
	} else if err != nil {
		return err
	}
	// Left behind, it would send the CLI's token to whatever takes the port next.
	defer func() { _ = os.Remove(urlFile) }()

	log.Info("serving", "url", config.PublicURL, "listen", socket.listener.Addr().String(), "data", config.DataDir)
	if s.json {
		printAddresses(stdout, config)
	} else {
		greeting.cockpit = greeting.inviteToCockpit(starting, server, mayShowSecret(s, socket, stdout), log)
		greeting.print(stdout)
	}
	return serveAndDrain(ctx, server, socket, sshSocket, s.drainTimeout, log)
}

// ensureProjects creates the absent ones as shelves.
func ensureProjects(ctx context.Context, server *gitserver.Server, names []string) ([]gitshelf.Project, error) {
	var projects []gitshelf.Project
	for _, name := range names {
		name = strings.TrimSpace(name)
		project, err := server.Project(ctx, name)
		if errors.Is(err, gitshelf.ErrNotFound) {
			project, err = server.CreateProject(ctx, gitshelf.ProjectRequest{Name: name})
		}
		if errors.Is(err, gitshelf.ErrConflict) { // another replica made it first
			project, err = server.Project(ctx, name)
		}
		if err != nil {
			return nil, fmt.Errorf("--project: %w", err)
		}
		projects = append(projects, project)
	}
	return projects, nil
}

func serveAndDrain(ctx context.Context, server *gitserver.Server, socket *endpoint, sshSocket sshEndpoint, drainTimeout time.Duration, log *slog.Logger) error {
	web := &http.Server{
		Handler:           server.Handler(),
		TLSConfig:         socket.tls,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	// Closing the connections cancels what outlasts the drain.
	defer func() { _ = web.Close() }()
	failed, sshEnded := make(chan error, 2), make(chan struct{})
	go func() {
		defer close(sshEnded)
		if err := sshSocket.serve(server); err != nil {
			failed <- err
		}
	}()
	go func() {
		if socket.tls != nil {
			failed <- web.ServeTLS(socket.listener, "", "")
		} else {
			failed <- web.Serve(socket.listener)
		}
	}()
	select {
	case err := <-failed:
		return fmt.Errorf("accept connections: %w", err)
	case <-ctx.Done():
	}

	log.Info("draining; a second signal stops at once", "timeout", drainTimeout)
	server.Drain()
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	_ = web.Shutdown(patience) // it fails when patience ends
	select {
	case <-sshEnded:
	case <-patience.Done():
	}
	if patience.Err() != nil {
		log.Warn("cancelling the requests that outlasted --drain-timeout")
	}
	return nil
}

// Command returns `gitshelf serve`.
func Command() *cobra.Command {
	settings := defaultSettings()
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server: git over HTTP, the REST API, health checks and metrics.

Every flag is also a variable: --max-push-size is GITSHELF_MAX_PUSH_SIZE.
Secrets are variables only. Without the first two, the first start makes both in
the data folder:

  GITSHELF_ADMIN_TOKEN      the token that opens everything (admin.token)
  GITSHELF_MASTER_KEY       32 bytes in base64 that seal stored secrets (master.key)
  GITSHELF_OLD_MASTER_KEY   the key before that one, for the start that changes it
  GITSHELF_EGRESS_PROXY     the URL of --egress-proxy, when it holds a login

  GITSHELF_OIDC_COCKPIT_SECRET     that of --oidc-cockpit-client-id
  GITSHELF_OIDC_PUBLISHED_SECRET   that of --oidc-client-id, which anyone may read

Once it listens, it prints its URL and what to type next; with --json, one line
that has url, sshUrl and data.

SIGTERM or Ctrl-C lets pushes and clones finish. A second one stops at once.`,
		Example: `  # On this machine only, with one project
  gitshelf serve --project acme/app

  # For other machines, over HTTPS
  gitshelf serve --listen :443 --public-url https://git.example.com \
    --tls-cert tls.crt --tls-key tls.key

  # Behind a proxy that ends TLS
  gitshelf serve --listen :7420 --public-url https://git.example.com --behind-proxy`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
	}
	flags := settings.flags()
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(flags)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if os.Getpid() == 1 {
			return serveUnderReaper()
		}
		if err := settings.complete(flags); err != nil {
			return err
		}
		settings.json = wantsJSON(cmd)
		if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
			go tuneCollector(cmd.Context())
		}
		signals := make(chan os.Signal, 2)
		signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
		defer signal.Stop(signals)
		return run(cmd.Context(), settings, signals, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	return cmd
}

// wantsJSON reads the root command's --json.
func wantsJSON(cmd *cobra.Command) bool {
	asked, _ := cmd.Flags().GetBool("json")
	return asked
}
