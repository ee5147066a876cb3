package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
)

func attentionCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "attention",
		Short:   "See what a person must look at",
		Example: "  gitshelf attention list acme/app --state open",
	}, attentionList())
}

func attentionList() *cobra.Command {
	var state gitshelf.AttentionState
	cmd := onServer(&cobra.Command{
		Use:   "list ORG/NAME",
		Short: "List a project's attention items, such as conflicts",
		Example: `  gitshelf attention list acme/app
  gitshelf attention list acme/app --state open --json`,
	}, func(ctx context.Context, s session, args []string) error {
		items, err := s.server.ListAttention(ctx, args[0], state)
		if err != nil {
			return err
		}
		header := row{"ID", "KIND", "STATE", "DEMAND", "PATHS", "CREATED"}
		return printList(s.printer, "attention items", items, header, func(item gitshelf.AttentionItem) row {
			return row{item.ID, string(item.Kind), string(item.State), item.Demand, formatPaths(item.Paths), formatTime(item.CreatedAt)}
		})
	})
	choiceFlag(cmd, &state, "state", "only items in this `STATE`: pending, open or resolved",
		gitshelf.AttentionPending, gitshelf.AttentionOpen, gitshelf.AttentionResolved)
	return cmd
}
