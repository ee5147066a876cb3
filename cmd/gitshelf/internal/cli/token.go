package cli

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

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

// grantFlags describe a token to mint.
type grantFlags struct {
	cmd                   *cobra.Command
	demand, person, agent string
	title, description    string
	access                gitshelf.Access
	ttl                   time.Duration
	paths                 []string
}

func addGrantFlags(cmd *cobra.Command) *grantFlags {
	g := &grantFlags{cmd: cmd, access: gitshelf.AccessWrite}
	flags := cmd.Flags()
	flags.StringVar(&g.demand, "demand", "", "the `ID` of the unit of work")
	flags.StringVar(&g.title, "title", "", "what the demand is, in one `LINE`; its brief searches by it")
	flags.StringVar(&g.description, "description", "", "more `TEXT` about the demand, for its brief to search by")
	flags.StringVar(&g.person, "person", "", "who asked for the work, as `'NAME <EMAIL>'`")
	flags.StringVar(&g.agent, "agent", "", "the agent `THREAD` that does the work")
	flags.DurationVar(&g.ttl, "ttl", gitshelf.DefaultTokenTTL, "how long the token lasts, at most 24h")
	flags.StringArrayVar(&g.paths, "path", nil, "a `PATH` that the token may write; repeatable (default all but other demands' folders)")
	choiceFlag(cmd, &g.access, "access", "the `LEVEL` of access: read or write", gitshelf.AccessRead, gitshelf.AccessWrite)
	return g
}

// describesMore reports whether a flag other than --demand was given.
func (g *grantFlags) describesMore() bool {
	return slices.ContainsFunc([]string{"title", "description", "person", "agent", "ttl", "path", "access"}, g.cmd.Flags().Changed)
}

func (g *grantFlags) request() (gitshelf.TokenRequest, error) {
	if g.demand == "" {
		return gitshelf.TokenRequest{}, refusal.Invalid("a token is for one demand, and none is named").
			Fix("add --demand ID, such as --demand fix-login")
	}
	if g.ttl <= 0 {
		return gitshelf.TokenRequest{}, refusal.Invalid("a token cannot last %s", g.ttl).
			Fix("pass a --ttl above zero and at most 24h, such as --ttl 1h")
	}
	person, err := parsePerson(g.person)
	return gitshelf.TokenRequest{
		Demand: g.demand, Title: g.title, Description: g.description,
		Person: person, Agent: g.agent, Access: g.access, TTL: g.ttl, Paths: g.paths,
	}, err
}

// personPattern is git's form of an identity, which unlike a mail header
// needs no quotes around a comma or a dot.
var personPattern = regexp.MustCompile(`^([^<>]*[^<>\s])\s*<([^<>\s]+)>$`)

func parsePerson(value string) (gitshelf.Person, error) {
	if value == "" {
		return gitshelf.Person{}, nil
	}
	match := personPattern.FindStringSubmatch(strings.TrimSpace(value))
	if match == nil {
		return gitshelf.Person{}, refusal.Invalid("%q is not a name and an address", value).
			Fix("write it as --person 'Ada Lovelace <ada@example.com>'")
	}
	return gitshelf.Person{Name: match[1], Email: match[2]}, nil
}

// renewalCommand returns the words that mint a token like identity's into file.
func (g *grantFlags) renewalCommand(identity gitshelf.Identity, file string) []string {
	words := []string{"gitshelf", "token", "create", identity.Project, "--demand", identity.Actor.Demand}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, "--"+flag, value)
		}
	}
	add("person", formatPerson(identity.Actor.Person))
	add("agent", identity.Actor.Agent)
	if identity.Access != gitshelf.AccessWrite {
		add("access", string(identity.Access))
	}
	for _, path := range identity.Paths {
		add("path", path)
	}
	for _, name := range []string{"ttl", urlFlag, dataFlag} {
		if flag := g.cmd.Flag(name); flag.Changed {
			add(name, flag.Value.String())
		}
	}
	return append(words, "--out", file)
}
