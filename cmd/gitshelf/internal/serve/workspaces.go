package serve

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/datadir"
	"github.com/gitshelf/gitshelf/operator/kubernetes"
	"github.com/gitshelf/gitshelf/workspace"
)

type workspaceSettings struct{ file string }

func (s *settings) workspaceFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.workspaces.file, "workspaces", "", "run the sandboxes of this gitshelf.yaml `file` for the API and the cockpit")
}

// showWorkspaces keeps the sandboxes until stop is called. They reach the server at url.
func showWorkspaces(ctx context.Context, s *settings, server *gitserver.Server, url string, log *slog.Logger) (stop func() error, err error) {
	if s.workspaces.file == "" {
		return func() error { return nil }, nil
	}
	config, err := workspace.Load(s.workspaces.file)
	if err != nil {
		return nil, fmt.Errorf("--workspaces: %w", err)
	}
	options := workspace.Options{CAFile: s.server.CAFile, Private: []string{s.server.DataDir}, Logger: log}
	if config.Executor == "kubernetes" {
		options.Cluster = kubernetes.Cluster(kubernetes.Options{})
	} else if options.Server, err = ownClient(s, server, url); err != nil {
		return nil, err
	}
	manager, err := workspace.NewManager(ctx, config, options)
	if err != nil {
		return nil, fmt.Errorf("--workspaces: %w", err)
	}
	if config.Isolation == workspace.IsolationNone {
		log.Warn("with isolation: none, sandboxes can read the data folder; leave that out for agents that you do not trust")
	}
	if s.server.Database != "" && config.Executor != "kubernetes" {
		log.Warn("only this replica knows the sandboxes on its machine; send it all requests about them, or use executor: kubernetes")
	}
	server.ShowWorkspaces(manager)
	return manager.Close, nil
}

// ownClient calls the server in process, so it works before the socket is
// served and after it has closed.
func ownClient(s *settings, server *gitserver.Server, url string) (*client.Client, error) {
	config := client.Config{URL: url, Token: s.server.AdminToken, HTTPClient: &http.Client{Transport: inProcess{server.Handler()}}}
	if config.Token == "" {
		config.TokenFile = filepath.Join(s.server.DataDir, datadir.AdminTokenFile)
	}
	return client.New(config)
}

type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(sent *http.Request) (*http.Response, error) {
	// A context of its own, without the values of the request that led to this one.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(sent.Context(), cancel)()
	request, answer := sent.Clone(ctx), httptest.NewRecorder()
	if request.Body == nil {
		request.Body = http.NoBody
	}
	request.RemoteAddr = "127.0.0.1:0"
	p.ServeHTTP(answer, request)
	return answer.Result(), request.Body.Close()
}

// mayShowSecret is false where stdout is likely a log that others read, and
// from which they could reach the server.
func mayShowSecret(s *settings, socket *endpoint, stdout io.Writer) bool {
	if file, ok := stdout.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return true
	}
	// A proxy on this host needs no --behind-proxy, but does need --public-url.
	return !s.behindProxy && s.server.PublicURL == "" && socket.listener.Addr().(*net.TCPAddr).IP.IsLoopback()
}

// inviteToCockpit gives the admin a link, or else the command that prints one.
func (w welcome) inviteToCockpit(ctx context.Context, server *gitserver.Server, withLink bool, log *slog.Logger) string {
	if withLink {
		link, err := server.CreateCockpitLink(ctx)
		if err == nil {
			return fmt.Sprintf("The cockpit is at %s\nThat link works once, for 10 minutes. For another: %s\n", link.URL, w.cli("cockpit"))
		}
		log.Warn("cannot make a link to the cockpit", "error", err)
	}
	return fmt.Sprintf("For a link to the cockpit: %s\n", w.cli("cockpit"))
}
