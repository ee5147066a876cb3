package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// secretKind is what differs between the commands for personal and for service tokens.
type secretKind struct {
	// command is the path of the group, and noun what it manages.
	command, noun string
	// ownerUse and ownerExample are the argument that names the owner, if there is one.
	ownerUse, ownerExample string
	owner                  func(args []string) string

	create func(*client.Client, context.Context, string, client.SecretRequest) (gitshelf.IssuedToken, error)
	list   func(*client.Client, context.Context, string, client.SecretFilter) ([]gitshelf.Secret, error)
	revoke func(*client.Client, context.Context, string, string) error
}

func personTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke personal tokens, your own by default",
		Example: `  gitshelf person token create --name laptop
  gitshelf person token list --person ada@example.com`,
	}
	person := addPersonFlag(cmd)
	return secretKind{
		command: "gitshelf person token", noun: "personal token", owner: func([]string) string { return person() },
		create: (*client.Client).CreatePersonalToken, list: (*client.Client).ListPersonalTokens, revoke: (*client.Client).RevokePersonalToken,
	}.complete(cmd)
}

func serviceTokenCommand() *cobra.Command {
	return secretKind{
		command: "gitshelf service-token", noun: "service token",
		ownerUse: " ORG", ownerExample: " acme", owner: func(args []string) string { return args[0] },
		create: (*client.Client).CreateServiceToken, list: (*client.Client).ListServiceTokens, revoke: (*client.Client).RevokeServiceToken,
	}.complete(&cobra.Command{
		Use:   "service-token",
		Short: "Manage the tokens with which a backend runs one organisation's projects",
		Example: `  gitshelf service-token create acme --name backend --out backend.token
  gitshelf service-token list acme`,
	})
}

func (k secretKind) complete(parent *cobra.Command) *cobra.Command {
	return group(parent, k.createCommand(), k.listCommand(), k.revokeCommand())
}

func (k secretKind) subcommand(verb, short, example string) *cobra.Command {
	return &cobra.Command{
		Use: verb + k.ownerUse, Short: short, Example: "  " + k.command + " " + verb + k.ownerExample + " " + example,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
}

func (k secretKind) createCommand() *cobra.Command {
	cmd := k.subcommand("create", "Create a "+k.noun+"; it is shown only this once", "--name ci --ttl 30d --out token.txt")
	var request client.SecretRequest
	cmd.Flags().StringVar(&request.Name, "name", "", "a `NAME` that says what the token is for")
	cmd.Flags().Var((*lifetime)(&request.TTL), "ttl", "how long the token lasts, such as 12h or 30d; at most 365d (default 90d)")
	out := addOutFlag(cmd)
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		return s.issue(ctx, *out, issuance{
			create: func(ctx context.Context) (gitshelf.IssuedToken, error) {
				return k.create(s.server.Client, ctx, k.owner(args), request)
			},
			revoke:        func(ctx context.Context, id string) error { return k.revoke(s.server.Client, ctx, k.owner(args), id) },
			revokeCommand: strings.Join(append([]string{k.command, "revoke"}, args...), " "),
		})
	})
}

func (k secretKind) listCommand() *cobra.Command {
	cmd := k.subcommand("list", "List live "+k.noun+"s, with their last use", "--all")
	var filter client.SecretFilter
	cmd.Flags().BoolVar(&filter.All, "all", false, "include expired and revoked tokens")
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		secrets, err := k.list(s.server.Client, ctx, k.owner(args), filter)
		if err != nil {
			return err
		}
		header := row{"ID", "STATE", "NAME", "LAST USED", "EXPIRES", "MADE BY", "DEMAND TOKENS"}
		return printList(s.printer, k.noun+"s", secrets, header, func(t gitshelf.Secret) row {
			return row{
				t.ID, tokenState(t.ExpiresAt, t.RevokedAt), t.Name, formatTime(t.LastUsedAt), formatTime(t.ExpiresAt),
				formatMaker(t.CreatedBy), strconv.Itoa(t.DemandTokens),
			}
		})
	})
}

func (k secretKind) revokeCommand() *cobra.Command {
	cmd := k.subcommand("revoke", "Revoke a "+k.noun+" by its id, and the demand tokens that it last issued", `"$id"`)
	cmd.Use += " ID"
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		id := args[len(args)-1]
		if credential.LooksLikeToken(id) {
			return refusal.Invalid("that is the token itself, not its id").Fix("take the id from %s list%s", k.command, k.ownerUse)
		}
		if err := k.revoke(s.server.Client, ctx, k.owner(args), id); err != nil {
			return err
		}
		return s.showRevoked(id)
	})
}

// lifetime is a flag that takes days as well as Go's durations.
type lifetime time.Duration

func (l *lifetime) Type() string { return "duration" }

func (l *lifetime) String() string {
	if *l == 0 {
		return "0"
	}
	return time.Duration(*l).String()
}

func (l *lifetime) Set(value string) error {
	if days, err := strconv.ParseUint(strings.TrimSuffix(value, "d"), 10, 16); err == nil && strings.HasSuffix(value, "d") {
		value = strconv.FormatUint(days*24, 10) + "h"
	}
	duration, err := time.ParseDuration(value)
	if err != nil || duration <= 0 {
		return errors.New("give a time above zero, such as 12h or 30d")
	}
	*l = lifetime(duration)
	return nil
}
