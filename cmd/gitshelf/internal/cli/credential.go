package cli

import (
	"errors"
	"flag"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// credentialCommand stands in for gitshelf-sandbox where that is not installed.
func credentialCommand() *cobra.Command {
	return &cobra.Command{
		Use:                credential.Usage,
		Short:              "Give git the token in a file, for one server",
		Example:            "  git config credential.https://git.example.helper '!gitshelf credential --url https://git.example'",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := credential.Run(args, cmd.InOrStdin(), cmd.OutOrStdout())
			if errors.Is(err, flag.ErrHelp) {
				return cmd.Help()
			}
			return err
		},
	}
}
