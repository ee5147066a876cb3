package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

func tokenCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "token",
		Short: "Mint, list and revoke demand tokens",
		Example: `  gitshelf token create acme/app --demand fix-login
  gitshelf token list acme/app`,
	}, tokenCreate(), tokenList(), tokenRevoke(), tokenRotateKey())
}

func tokenCreate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create ORG/NAME",
		Short: "Mint a token that opens one project for one demand",
		Long:  "Mint a token that opens one project for one demand. Only the token goes to stdout.",
		Example: `  gitshelf token create acme/app --demand fix-login --person 'Ada <ada@example.com>' --agent planner
  gitshelf token create acme/app --demand fix-login --path memory/ --ttl 1h --out token.txt`,
	}
	grant := addGrantFlags(cmd)
	out := addOutFlag(cmd)
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		request, err := grant.request()
		if err != nil {
			return err
		}
		return s.issue(ctx, *out, s.demandToken(args[0], request))
	})
}

func (s session) demandToken(project string, request gitshelf.TokenRequest) issuance {
	return issuance{
		create: func(ctx context.Context) (gitshelf.IssuedToken, error) {
			return s.server.CreateToken(ctx, project, request)
		},
		revoke:        func(ctx context.Context, id string) error { return s.server.RevokeToken(ctx, project, id) },
		revokeCommand: "gitshelf token revoke " + project,
	}
}

func tokenList() *cobra.Command {
	var filter client.TokenFilter
	cmd := onServer(&cobra.Command{
		Use:   "list ORG/NAME",
		Short: "List a project's live tokens",
		Example: `  gitshelf token list acme/app
  gitshelf token list acme/app --demand fix-login --all`,
	}, func(ctx context.Context, s session, args []string) error {
		tokens, err := s.server.ListTokens(ctx, args[0], filter)
		if err != nil {
			return err
		}
		header := row{"ID", "STATE", "DEMAND", "PERSON", "AGENT", "ACCESS", "PATHS", "EXPIRES", "ISSUED BY"}
		return printList(s.printer, "tokens", tokens, header, func(t gitshelf.Token) row {
			return row{
				t.ID, tokenState(t.ExpiresAt, t.RevokedAt), t.Demand, formatPerson(t.Person), t.Agent,
				string(t.Access), formatPaths(t.Paths), formatTime(t.ExpiresAt), formatMaker(t.IssuedBy),
			}
		})
	})
	cmd.Flags().StringVar(&filter.Demand, "demand", "", "only the tokens of the demand `ID`")
	cmd.Flags().BoolVar(&filter.All, "all", false, "include expired and revoked tokens")
	return cmd
}

// formatMaker names a person, or else the credential, whose id the list of service tokens shows.
func formatMaker(maker gitshelf.Actor) string {
	return cmp.Or(maker.Person.Email, maker.Person.Name, maker.Token)
}

func tokenRevoke() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "revoke ORG/NAME ID",
		Short:             "Revoke a token by the id that token list shows",
		Example:           `  gitshelf token revoke acme/app "$id"`,
		ValidArgsFunction: completeArgs(liveProjects, tokenIDs),
	}, func(ctx context.Context, s session, args []string) error {
		if credential.LooksLikeToken(args[1]) {
			return refusal.Invalid("that is the token itself, not its id").
				Fix("take the id from gitshelf token list %s", args[0])
		}
		if err := s.server.RevokeToken(ctx, args[0], args[1]); err != nil {
			return err
		}
		return s.showRevoked(args[1])
	})
}

func tokenRotateKey() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "rotate-key",
		Short:             "Sign new tokens with a new key; live tokens keep working",
		Example:           "  gitshelf token rotate-key",
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, _ []string) error {
		id, err := s.server.RotateSigningKey(ctx)
		if err != nil {
			return err
		}
		s.notice("New tokens are signed with a new key. Live tokens keep working.")
		return s.result(wire.SigningKey{ID: id}, row{id})
	})
}
