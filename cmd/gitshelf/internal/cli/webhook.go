package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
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

func addWebhookFilterFlags(cmd *cobra.Command, types, paths *[]string) {
	cmd.Flags().StringSliceVar(types, "type", nil, "only events of this `TYPE`, such as push or 'attention.*'; repeatable")
	cmd.Flags().StringArrayVar(paths, "path", nil, "only events about paths with this `PREFIX`; repeatable")
}

func addSecretFileFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("secret-file", "", "sign with the secret in `FILE` (- for standard input) instead of a new one")
}

// readWebhookInput reads a URL or a secret from a file, or for "-" from standard input.
func readWebhookInput(cmd *cobra.Command, what, file string) (string, error) {
	if file == "" {
		return "", nil
	}
	content, err := readBounded(cmd.InOrStdin(), file)
	if errors.Is(err, errNotUTF8) {
		return "", refusal.Invalid("the %s is not UTF-8 text", what).Fix("save it as UTF-8")
	}
	if err != nil {
		// Without its name, which may be the secret itself.
		return "", refusal.Invalid("cannot open the file with the %s", what).Fix("give the path of a file, or - for standard input")
	}
	value := strings.TrimSpace(content)
	if value == "" {
		return "", refusal.Invalid("there is no %s to read", what).Fix("give it as one line, and read only one thing from standard input")
	}
	return value, nil
}

func webhookURL(cmd *cobra.Command, arg string) (string, error) {
	if arg == "-" {
		return readWebhookInput(cmd, "URL", arg)
	}
	return arg, nil
}

func webhookAdd() *cobra.Command {
	var request gitshelf.WebhookRequest
	cmd := &cobra.Command{
		Use:   "add ORG|ORG/NAME WEBHOOK URL",
		Short: "Add a webhook, and print its signing secret",
		Long: `Add a webhook, and print its signing secret, which is shown only once.
If the URL is a secret too, give - and write it to standard input.`,
		Example: `  gitshelf webhook add acme/app search-index https://example.com/hooks/gitshelf --type push --path memory/
  gitshelf webhook add acme on-call - --type 'attention.*' < url.txt`,
	}
	addWebhookFilterFlags(cmd, &request.Types, &request.Paths)
	secretFile := addSecretFileFlag(cmd)
	return onServer(cmd, func(ctx context.Context, s session, args []string) (err error) {
		request.Name = args[1]
		if request.URL, err = webhookURL(cmd, args[2]); err != nil {
			return err
		}
		if request.Secret, err = readWebhookInput(cmd, "secret", *secretFile); err != nil {
			return err
		}
		issued, err := s.server.AddWebhook(ctx, args[0], request)
		if err != nil {
			return err
		}
		s.notice("Added the webhook %s to %s.", issued.Name, args[0])
		return s.showIssuedWebhook(issued)
	})
}

func (s session) showIssuedWebhook(issued gitshelf.IssuedWebhook) error {
	if issued.Secret == "" {
		return s.result(issued)
	}
	s.notice("Give the receiver this signing secret. It is not shown again.")
	return s.result(issued, row{issued.Secret})
}

func webhookUpdate() *cobra.Command {
	var settings gitshelf.WebhookSettings
	cmd := &cobra.Command{
		Use:   "update ORG|ORG/NAME WEBHOOK [URL]",
		Short: "Change a webhook's URL or filters",
		Long:  "Change a webhook's URL or filters. A filter that is given replaces the old one, and '' ends it.",
		Example: `  gitshelf webhook update acme/app search-index https://example.com/hooks/new
  gitshelf webhook update acme/app search-index --type push --path ''`,
	}
	addWebhookFilterFlags(cmd, &settings.Types, &settings.Paths)
	return onWebhook(cmd, func(ctx context.Context, s session, args []string) (err error) {
		if len(args) > 2 {
			if settings.URL, err = webhookURL(cmd, args[2]); err != nil {
				return err
			}
		}
		if settings.URL == "" && settings.Types == nil && settings.Paths == nil {
			return usageError(cmd, "nothing to change without a URL, --type or --path")
		}
		settings.Paths = slices.DeleteFunc(settings.Paths, func(path string) bool { return path == "" })
		webhook, err := s.server.UpdateWebhook(ctx, args[0], args[1], settings)
		if err != nil {
			return err
		}
		s.notice("Changed the webhook %s of %s.", webhook.Name, args[0])
		return s.result(webhook)
	})
}

func webhookRotate() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rotate ORG|ORG/NAME WEBHOOK",
		Short:   "Replace a webhook's signing secret, and print the new one",
		Example: "  gitshelf webhook rotate acme/app search-index",
	}
	secretFile := addSecretFileFlag(cmd)
	return onWebhook(cmd, func(ctx context.Context, s session, args []string) error {
		secret, err := readWebhookInput(cmd, "secret", *secretFile)
		if err != nil {
			return err
		}
		issued, err := s.server.RotateWebhookSecret(ctx, args[0], args[1], secret)
		if err != nil {
			return err
		}
		s.notice("For 24 hours the old secret signs beside the new one.")
		return s.showIssuedWebhook(issued)
	})
}
