package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/version"
)

func whoamiCommand() *cobra.Command {
	return onServer(&cobra.Command{
		Use:   "whoami",
		Short: "Show which server is in use, and what it makes of the token",
		Example: `  gitshelf whoami
  gitshelf whoami --token-file .git/gitshelf-token`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, _ []string) error {
		identity, err := s.server.Whoami(ctx)
		if err != nil {
			return err
		}
		rows := []row{
			{"server", s.server.URL.String()},
			{"token", identity.Actor.Token},
			{"access", string(identity.Access)},
			{"project", identity.Project},
			{"demand", identity.Actor.Demand},
			{"person", formatPerson(identity.Actor.Person)},
			{"agent", identity.Actor.Agent},
			{"paths", strings.Join(identity.Paths, ", ")},
			{"expires", formatTime(identity.ExpiresAt)},
		}
		return s.result(struct {
			Server string `json:"server"`
			gitshelf.Identity
		}{s.server.URL.String(), identity}, slices.DeleteFunc(rows, func(r row) bool { return r[1] == "" })...)
	})
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Example:           "  gitshelf version",
		Args:              argsAsInUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return newPrinter(cmd).result(struct {
				Version string `json:"version"`
			}{version.String()}, row{"gitshelf " + version.String()})
		},
	}
}
