package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/checkout"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// cloning is one run of the clone command.
type cloning struct {
	session
	grant  *grantFlags
	filter string
}

// cloned is the result under --json.
type cloned struct {
	Project   string         `json:"project"`
	Dir       string         `json:"dir"`
	URL       string         `json:"url"`
	Actor     gitshelf.Actor `json:"actor"`
	TokenFile string         `json:"tokenFile,omitempty"`
	ExpiresAt time.Time      `json:"expiresAt,omitzero"`
}

func cloneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clone ORG/NAME|URL [DIR]",
		Short: "Clone a project, ready to commit and push",
		Long: `Clone a project, ready to commit and push.

The checkout gets a credential helper for this server alone, the token's person
as author, its agent thread as committer, pull.rebase, and its Git LFS files.
It works as whoever you are logged in as. With --demand it gets a token of its
own instead, which a project's admin or a service token can mint.`,
		Example: `  gitshelf clone acme/app
  gitshelf clone acme/app --demand fix-login --person 'Ada <ada@example.com>' --agent planner
  gitshelf clone https://git.example/acme/app.git work --token-file token.txt --filter blob:none`,
		Args:              argsAsInUse,
		ValidArgsFunction: completeArgs(liveProjects, nil),
	}
	c := cloning{grant: addGrantFlags(cmd)}
	cmd.Flags().StringVar(&c.filter, "filter", "", "make a partial clone with this `FILTER`, such as blob:none")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, project, err := findProject(serverFlags(cmd), args[0])
		if err != nil {
			return err
		}
		if isURL(args[0]) {
			// The command that renews the token must name this server too.
			if err := cmd.Flags().Set(urlFlag, server.URL.String()); err != nil {
				return err
			}
		}
		c.session = session{newPrinter(cmd), server}
		return server.Explain(c.run(cmd.Context(), project, strings.Join(args[1:], "")))
	}
	return cmd
}

func isURL(target string) bool { return strings.Contains(target, "://") }

// findProject takes a name or a clone URL, with or without .git and a trailing slash.
func findProject(flags remote.Flags, target string) (*remote.Server, string, error) {
	bare := func(name string) string { return strings.TrimSuffix(strings.ToLower(strings.Trim(name, "/")), ".git") }
	if !isURL(target) {
		server, err := remote.Find(flags)
		return server, bare(target), err
	}
	address, err := remote.ParseURL(target)
	if err != nil {
		return nil, "", err
	}
	prefix := strings.TrimSuffix(path.Dir(path.Dir("/"+strings.TrimPrefix(address.Path, "/"))), "/")
	project := bare(strings.TrimPrefix(address.Path, prefix))
	address.Path, address.RawPath = prefix, ""
	server, err := remote.At(address, flags)
	return server, project, err
}

func (c cloning) run(ctx context.Context, name, dir string) error {
	project, err := c.server.Project(ctx, name)
	if err != nil {
		return err
	}
	request := checkout.Request{Server: c.server, Project: project, Filter: c.filter}
	if request.Dir, err = filepath.Abs(cmp.Or(dir, path.Base(project.Name))); err != nil {
		return err
	}
	if err := checkout.CheckDestination(request.Dir); err != nil {
		return err
	}
	token, err := c.chooseToken(ctx, project.Name)
	if err != nil {
		return err
	}
	request.Token, request.Actor = token.Token, token.Actor
	tokenFile, err := checkout.Clone(ctx, usergit.New(c.stderr), request)
	if err != nil {
		if token.minted {
			c.revokeUnused(ctx, c.demandToken(project.Name, gitshelf.TokenRequest{}), token.Actor.Token)
		}
		return err
	}
	result := cloned{project.Name, request.Dir, c.server.CloneURL(project), token.Actor, tokenFile, token.ExpiresAt}
	c.explain(result, token.Identity)
	if err := checkout.FetchLargeFiles(ctx, usergit.New(c.stderr), request, c.notice); err != nil {
		return err
	}
	return c.result(result)
}

// checkoutToken is the credential that a checkout will use.
type checkoutToken struct {
	remote.Token
	gitshelf.Identity
	minted bool
}

func (c cloning) chooseToken(ctx context.Context, project string) (checkoutToken, error) {
	identity, err := c.server.Whoami(ctx)
	if err != nil {
		return checkoutToken{}, err
	}
	own := identity.Actor.Demand
	switch {
	case !c.grant.describesMore() && (!c.grant.cmd.Flags().Changed("demand") || own != "" && c.grant.demand == own):
		return checkoutToken{Token: c.server.Token, Identity: identity}, nil
	case own != "":
		return checkoutToken{}, refusal.New(gitshelf.ErrForbidden, "this token is for demand %q, and cannot mint another", own).
			Fix("leave out --demand, --person, --agent, --access, --ttl and --path, or log in as an admin of the project")
	}
	request, err := c.grant.request()
	if err != nil {
		return checkoutToken{}, err
	}
	issued, err := c.server.CreateToken(ctx, project, request)
	return checkoutToken{Token: remote.Token{Secret: issued.Token}, minted: true, Identity: gitshelf.Identity{
		Actor:  gitshelf.Actor{Person: request.Person, Demand: request.Demand, Agent: request.Agent, Token: issued.ID},
		Access: request.Access, Project: project, Paths: request.Paths, ExpiresAt: issued.ExpiresAt,
	}}, err
}

func (c cloning) explain(result cloned, identity gitshelf.Identity) {
	if identity.Account != "" {
		c.notice("Cloned %s into %s as %s.", result.Project, result.Dir, describeCaller(identity))
		return
	}
	if identity.Actor.Demand == "" {
		c.notice("Cloned %s into %s as %s: the checkout has all the access of that token.", result.Project, result.Dir, describeCaller(identity))
		c.notice("For an agent, clone with --demand ID --person 'NAME <EMAIL>' instead.")
		return
	}
	c.notice("Cloned %s into %s for demand %s.", result.Project, result.Dir, identity.Actor.Demand)
	c.notice("Its token expires at %s. To renew it, run as admin:", formatTime(result.ExpiresAt))
	c.notice("  %s", shell.Command(c.grant.renewalCommand(identity, result.TokenFile)...))
}

// credentialCommand stands in for gitshelf-sandbox where that is not installed.
func credentialCommand() *cobra.Command {
	return &cobra.Command{
		Use:                credential.Usage,
		Short:              "Give git the token in a file, for one server",
		Example:            "  git config credential.https://git.example.helper '!gitshelf credential --url https://git.example'",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := credential.Run(args, cmd.InOrStdin(), cmd.OutOrStdout())
			if errors.Is(err, flag.ErrHelp) {
				return cmd.Help()
			}
			return err
		},
	}
}
