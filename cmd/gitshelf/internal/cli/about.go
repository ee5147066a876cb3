package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/version"
)

// whoami is the result of whoami and of login under --json.
type whoami struct {
	Server string `json:"server"`
	gitshelf.Identity
}

func whoamiCommand() *cobra.Command {
	return onServer(&cobra.Command{
		Use:   "whoami",
		Short: "Show which server is in use, and who you are there",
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
			{"organisation", identity.Org},
			{"project", identity.Project},
			{"demand", identity.Actor.Demand},
			{"person", formatPerson(identity.Actor.Person)},
			{"id", identity.Account},
			{"groups", strings.Join(identity.Groups, ", ")},
			{"agent", identity.Actor.Agent},
			{"paths", strings.Join(identity.Paths, ", ")},
			{"expires", formatTime(identity.ExpiresAt)},
		}
		return s.result(whoami{s.server.URL.String(), identity}, filled(rows...)...)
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
