package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/internal/base/clip"
)

func attentionCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "attention",
		Short:   "See and resolve what a person must look at",
		Example: "  gitshelf attention list acme/app --state open",
	}, attentionList(), attentionShow(), attentionResolve(), attentionRaise())
}

func attentionList() *cobra.Command {
	var state gitshelf.AttentionState
	cmd := onServer(&cobra.Command{
		Use:   "list ORG/NAME",
		Short: "List a project's attention items, such as conflicts",
		Example: `  gitshelf attention list acme/app
  gitshelf attention list acme/app --state open --json`,
	}, func(ctx context.Context, s session, args []string) error {
		items, err := s.server.ListAttention(ctx, args[0], client.AttentionFilter{State: state})
		if err != nil {
			return err
		}
		header := row{"ID", "KIND", "STATE", "DEMAND", "ABOUT", "CREATED"}
		return printList(s.printer, "attention items", items, header, func(item gitshelf.AttentionItem) row {
			return row{item.ID, string(item.Kind), string(item.State), item.Demand, summarize(item), formatTime(item.CreatedAt)}
		})
	})
	choiceFlag(cmd, &state, "state", "only items in this `STATE`: pending, open or resolved",
		gitshelf.AttentionPending, gitshelf.AttentionOpen, gitshelf.AttentionResolved)
	return cmd
}

// summarize says in a few words what an item is about.
func summarize(item gitshelf.AttentionItem) string {
	const most = 60
	line, _, _ := strings.Cut(item.Message, "\n")
	return cmp.Or(formatPaths(item.Paths), clip.Runes(line, most))
}

func attentionIDs(ctx context.Context, server *remote.Server, args []string) ([]string, error) {
	items, err := server.ListAttention(ctx, args[0], client.AttentionFilter{State: gitshelf.AttentionOpen})
	return each(items, func(item gitshelf.AttentionItem) string { return item.ID }), err
}

func attentionRaise() *cobra.Command {
	return onServer(&cobra.Command{
		Use:     "raise ORG/NAME MESSAGE",
		Short:   "Leave a note for a person",
		Example: "  gitshelf attention raise acme/app 'rules/style.md contradicts rules/review.md'",
	}, func(ctx context.Context, s session, args []string) error {
		item, err := s.server.RaiseAttention(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		return s.result(item, row{item.ID})
	})
}
