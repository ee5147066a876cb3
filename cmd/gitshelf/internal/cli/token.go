package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/durable"
	"github.com/gitshelf/gitshelf/internal/refusal"
	"github.com/gitshelf/gitshelf/internal/wire"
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
	out := cmd.Flags().String("out", "", "replace `FILE` with the token, at mode 0600, and do not print it")
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		request, err := grant.request()
		if err != nil {
			return err
		}
		if *out != "" {
			return s.mintInto(ctx, args[0], request, *out)
		}
		issued, err := s.server.CreateToken(ctx, args[0], request)
		if err != nil {
			return err
		}
		s.notice("Token %s expires at %s.", issued.ID, formatTime(issued.ExpiresAt))
		return s.result(issued, row{issued.Token})
	})
}

func (s session) mintInto(ctx context.Context, project string, request gitshelf.TokenRequest, file string) error {
	target, err := replaceableFile(file)
	if err != nil {
		return err
	}
	issued, err := s.server.CreateToken(ctx, project, request)
	if err != nil {
		return err
	}
	if err := durable.WriteFile(target, []byte(issued.Token+"\n"), 0o600); err != nil {
		s.revokeUnused(ctx, project, issued.ID)
		return refusal.New(gitshelf.ErrInvalid, "%v", err).Fix("give --out a file in a folder that exists and that you can write")
	}
	s.notice("Wrote token %s to %s. It expires at %s.", issued.ID, file, formatTime(issued.ExpiresAt))
	return s.result(struct {
		ID        string    `json:"id"`
		File      string    `json:"file"`
		ExpiresAt time.Time `json:"expiresAt"`
	}{issued.ID, file, issued.ExpiresAt})
}

// replaceableFile follows links, and refuses to put a file in a device's place.
func replaceableFile(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return "", refusal.New(gitshelf.ErrInvalid, "%q is not a regular file", path).
			Fix("give --out the path of a file, or leave it out to print the token")
	}
	return filepath.EvalSymlinks(path)
}

// revokeUnused takes back a token that reached nobody, even after an interrupt.
func (s session) revokeUnused(ctx context.Context, project, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if s.server.RevokeToken(ctx, project, id) != nil {
		s.notice("Token %s is still live. To revoke it: gitshelf token revoke %s %[1]s", id, project)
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
		header := row{"ID", "STATE", "DEMAND", "PERSON", "AGENT", "ACCESS", "PATHS", "EXPIRES"}
		return printList(s.printer, "tokens", tokens, header, func(t gitshelf.Token) row {
			return row{t.ID, tokenState(t), t.Demand, formatPerson(t.Person), t.Agent, string(t.Access), formatPaths(t.Paths), formatTime(t.ExpiresAt)}
		})
	})
	cmd.Flags().StringVar(&filter.Demand, "demand", "", "only the tokens of the demand `ID`")
	cmd.Flags().BoolVar(&filter.All, "all", false, "include expired and revoked tokens")
	return cmd
}

func tokenState(token gitshelf.Token) string {
	switch {
	case !token.RevokedAt.IsZero():
		return "revoked"
	case time.Now().After(token.ExpiresAt):
		return "expired"
	}
	return "live"
}

func tokenRevoke() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "revoke ORG/NAME ID",
		Short:             "Revoke a token by the id that token list shows",
		Example:           `  gitshelf token revoke acme/app "$id"`,
		ValidArgsFunction: completeArgs(liveProjects, tokenIDs),
	}, func(ctx context.Context, s session, args []string) error {
		if strings.Count(args[1], ".") == 2 {
			// It would go into a URL, and from there into logs.
			return refusal.New(gitshelf.ErrInvalid, "that is the token itself, not its id").
				Fix("take the id from gitshelf token list %s", args[0])
		}
		if err := s.server.RevokeToken(ctx, args[0], args[1]); err != nil {
			return err
		}
		s.notice("Revoked token %s.", args[1])
		return s.result(struct {
			Revoked string `json:"revoked"`
		}{args[1]})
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
