// Package serve is the `gitshelf serve` command: it puts a gitserver.Server on
// a socket and looks after the process.
package serve

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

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
