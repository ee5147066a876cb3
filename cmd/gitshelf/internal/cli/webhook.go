package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
)

func webhookCommands() []*cobra.Command {
	return []*cobra.Command{group(&cobra.Command{
		Use:   "webhook",
		Short: "Send the events of a project or an organisation to a URL",
		Example: `  gitshelf webhook add acme/app search-index https://example.com/hooks/gitshelf --type push
  gitshelf webhook list acme/app`,
	}, webhookAdd(), webhookList(), webhookUpdate(), webhookRotate(), webhookRemove(), webhookDeliveries(), webhookReplay())}
}

// onWebhook is onServer for a command whose arguments are a scope and a webhook.
func onWebhook(cmd *cobra.Command, act action) *cobra.Command {
	cmd.ValidArgsFunction = completeArgs(liveProjects, func(ctx context.Context, server *remote.Server, args []string) ([]string, error) {
		webhooks, err := server.ListWebhooks(ctx, args[0])
		return each(webhooks, func(w gitshelf.WebhookStatus) string { return w.Name }), err
	})
	return onServer(cmd, act)
}

func webhookList() *cobra.Command {
	return onServer(&cobra.Command{
		Use:   "list ORG|ORG/NAME",
		Short: "List the webhooks of an organisation, or those that a project adds",
		Example: `  gitshelf webhook list acme
  gitshelf webhook list acme/app`,
	}, func(ctx context.Context, s session, args []string) error {
		webhooks, err := s.server.ListWebhooks(ctx, args[0])
		if err != nil {
			return err
		}
		return printList(s.printer, "webhooks", webhooks, row{"NAME", "RECEIVER", "TYPES", "PATHS", "STATE", "BACKLOG", "ERROR"}, func(w gitshelf.WebhookStatus) row {
			return row{w.Name, w.Origin, strings.Join(w.Types, ", "), formatPaths(w.Paths), string(w.State), strconv.FormatInt(w.Backlog, 10), w.LastError}
		})
	})
}

func webhookRemove() *cobra.Command {
	return onWebhook(&cobra.Command{
		Use:     "remove ORG|ORG/NAME WEBHOOK",
		Short:   "Remove a webhook, with its log and its undelivered events",
		Example: "  gitshelf webhook remove acme/app search-index",
	}, func(ctx context.Context, s session, args []string) error {
		if err := s.server.RemoveWebhook(ctx, args[0], args[1]); err != nil {
			return err
		}
		s.notice("Removed the webhook %s from %s.", args[1], args[0])
		return s.result(removal{args[1]})
	})
}

func webhookDeliveries() *cobra.Command {
	var limit int
	cmd := onWebhook(&cobra.Command{
		Use:     "deliveries ORG|ORG/NAME WEBHOOK",
		Short:   "List a webhook's latest attempts, newest first",
		Example: "  gitshelf webhook deliveries acme/app search-index --limit 5",
	}, func(ctx context.Context, s session, args []string) error {
		deliveries, err := s.server.ListWebhookDeliveries(ctx, args[0], args[1], limit)
		if err != nil {
			return err
		}
		return printList(s.printer, "deliveries", deliveries, row{"TIME", "PROJECT", "SEQ", "TYPE", "TOOK", "RESULT"}, func(d gitshelf.WebhookDelivery) row {
			result := fmt.Sprintf("delivered (%d)", d.Status)
			if d.Error != "" {
				result = d.Error + "; next try " + formatTime(d.RetryAt)
			}
			return row{formatTime(d.Time), d.Project, strconv.FormatInt(d.Seq, 10), string(d.Type), fmt.Sprint(d.DurationMillis, "ms"), result}
		})
	})
	cmd.Flags().IntVar(&limit, "limit", 20, "show `N` attempts, or with 0 all that the server keeps")
	return cmd
}

func webhookReplay() *cobra.Command {
	var replay gitshelf.WebhookReplay
	cmd := &cobra.Command{
		Use:   "replay ORG|ORG/NAME WEBHOOK",
		Short: "Deliver a project's events again, from a sequence number on",
		Example: `  gitshelf webhook replay acme/app search-index --from 1
  gitshelf webhook replay acme audit --project acme/app --from 41 --skip`,
	}
	cmd.Flags().Int64Var(&replay.From, "from", 0, "start with the event numbered `SEQ`")
	cmd.Flags().StringVar(&replay.Project, "project", "", "the project, `ORG/NAME`, for an organisation's webhook")
	cmd.Flags().BoolVar(&replay.Skip, "skip", false, "give up the earlier events that are still undelivered")
	return onWebhook(cmd, func(ctx context.Context, s session, args []string) error {
		if !cmd.Flags().Changed("from") {
			return usageError(cmd, "--from is missing")
		}
		webhook, err := s.server.ReplayWebhook(ctx, args[0], args[1], replay)
		if err != nil {
			return err
		}
		s.notice("Delivering from event %d on. To follow it: gitshelf webhook deliveries %s %s", replay.From, args[0], webhook.Name)
		return s.result(webhook)
	})
}
