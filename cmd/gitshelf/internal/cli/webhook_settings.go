package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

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
