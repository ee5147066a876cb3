package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
)

const (
	urlFlag       = "url"
	tokenFileFlag = "token-file"
	dataFlag      = "data"
)

// session is one run of a command against a server.
type session struct {
	printer
	server *remote.Server
}

// action is the body of a command that uses a server.
type action func(ctx context.Context, s session, args []string) error

// onServer completes cmd with the checking of its arguments and the finding of its server.
func onServer(cmd *cobra.Command, act action) *cobra.Command {
	cmd.Args = argsAsInUse
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = completeArgs(liveProjects)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := remote.Find(serverFlags(cmd))
		if err != nil {
			return err
		}
		return server.Explain(act(cmd.Context(), session{newPrinter(cmd), server}, args))
	}
	return cmd
}

func addServerFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.String(urlFlag, "", "the server's `URL` (GITSHELF_URL)")
	flags.String(tokenFileFlag, "", "read the token from `FILE` (GITSHELF_TOKEN_FILE)")
	flags.String(dataFlag, "", "use the server that runs on the data folder `DIR` (GITSHELF_DATA)")
}

func serverFlags(cmd *cobra.Command) remote.Flags {
	value := func(name string) string { return cmd.Flag(name).Value.String() }
	return remote.Flags{URL: value(urlFlag), TokenFile: value(tokenFileFlag), Data: value(dataFlag)}
}
