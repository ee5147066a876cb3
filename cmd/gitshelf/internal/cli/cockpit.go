package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func cockpitCommands() []*cobra.Command {
	return []*cobra.Command{onServer(&cobra.Command{
		Use:               "cockpit",
		Short:             "Print a link that signs your browser in to the cockpit",
		Example:           "  gitshelf cockpit",
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, _ []string) error {
		link, err := s.server.CreateCockpitLink(ctx)
		if err != nil {
			return err
		}
		s.notice("This link signs in as you. It works once, until %s.", formatTime(link.ExpiresAt))
		return s.result(link, row{link.URL})
	})}
}
