package cli

import (
	"cmp"
	"context"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/login"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/trust"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// loggingIn is one run of the login command.
type loggingIn struct {
	keyring
	flow      login.Flow
	withToken bool
}

func loginCommand() *cobra.Command {
	var l loggingIn
	cmd := &cobra.Command{
		Use:   "login [URL]",
		Short: "Log in to a server, for git and for this command",
		Long: `Log in to a server, for git and for this command.

It signs you in at the server's identity provider: in a browser ($BROWSER), or
with a code where there is none. A server without one takes a personal token.
Git's global config gets a credential helper for this server alone, which
refreshes the login by itself. URL defaults to GITSHELF_URL, then the current login.`,
		Example: `  gitshelf login https://git.example
  gitshelf login https://git.example --device
  gitshelf login https://git.example --with-token < token.txt`,
	}
	flags := cmd.Flags()
	flags.BoolVar(&l.flow.Device, "device", false, "sign in with a code, in a browser on any device")
	flags.BoolVar(&l.withToken, "with-token", false, "read a token from standard input")
	flags.BoolVar(&l.flow.AllowHTTP, login.AllowHTTPFlag, false, "allow unencrypted HTTP to other machines")
	flags.Uint16Var(&l.flow.CallbackPort, "callback-port", 0, "the loopback `PORT` to which the browser returns (default: the server's, or any)")
	cmd.AddCommand(loginList(), loginUse())
	return onLogins(cmd, func(ctx context.Context, k keyring, args []string) (err error) {
		if l.withToken && l.flow.Device {
			return usageError(cmd, "--with-token and --device are two ways to log in")
		}
		l.keyring, l.flow.Notice = k, k.notice
		if l.flow.Server, err = k.server(cmd, args); err != nil {
			return err
		}
		return l.run(ctx)
	})
}

func (l *loggingIn) run(ctx context.Context) error {
	server := l.flow.Server
	previous, _ := l.logins.Find(server)
	fresh, err := l.obtain(ctx, previous)
	if err != nil {
		return err
	}
	identity, err := fresh.Identify(ctx)
	if err != nil {
		return err
	}
	fresh.Person, fresh.GitCAFile = identity.Actor.Person, previous.GitCAFile
	if err := l.store.Save(ctx, fresh); err != nil {
		return err
	}
	if err := l.configureGit(ctx, previous); err != nil {
		return usergit.Explain(err, refusal.Invalid("the login is saved, but git's global config could not be changed").
			Fix("mend what git says above, or point GIT_CONFIG_GLOBAL at a file that you can write, and run %s again", login.Command(server)))
	}
	l.explain(fresh, identity)
	return l.result(whoami{server.String(), identity})
}

// obtain returns a credential that is not yet checked.
func (l *loggingIn) obtain(ctx context.Context, previous login.Login) (_ login.Login, err error) {
	server := l.flow.Server
	if err := login.CheckPrivate(server, l.flow.AllowHTTP); err != nil {
		return login.Login{}, err
	}
	if l.flow.Roots, err = trust.Load(cmp.Or(trust.Configured(), existingFile(previous.CAFile))); err != nil {
		return login.Login{}, err
	}
	if l.flow.Info, err = askLoginInfo(ctx, server, l.flow.Roots); err != nil {
		return login.Login{}, err
	}
	switch {
	case l.withToken:
	case l.flow.Info.Issuer != "" && l.flow.Info.ClientID != "":
		return l.flow.Run(ctx)
	case l.flow.Device || !login.IsTerminal(os.Stdin):
		return login.Login{}, refusal.Invalid("%s has no identity provider to sign in at", server).
			Fix("ask its admin for a personal token, and run %s --with-token", login.Command(server))
	default:
		l.notice("%s has no identity provider. Its admin can give you a personal token.", server)
	}
	token, err := login.ReadPasted(ctx, os.Stdin, l.stderr)
	return login.Login{Server: server.String(), Token: token, CAFile: l.flow.Roots.File()}, err
}

func existingFile(path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

func askLoginInfo(ctx context.Context, server *url.URL, roots trust.Roots) (gitshelf.LoginInfo, error) {
	api, err := client.New(client.Config{URL: server.String(), HTTPClient: roots.HTTPClient()})
	if err != nil {
		return gitshelf.LoginInfo{}, err
	}
	return api.LoginInfo(ctx)
}

func (l *loggingIn) configureGit(ctx context.Context, previous login.Login) error {
	git, server := usergit.New(l.stderr), l.flow.Server
	if previous.Server != "" {
		if err := git.UninstallLogin(ctx, previous); err != nil {
			return err
		}
	}
	if err := git.InstallLogin(ctx, server, l.store); err != nil {
		return err
	}
	added, err := git.InstallTrust(ctx, server, l.flow.Roots)
	if err != nil {
		return err
	}
	return l.store.NoteGitCAFile(ctx, server, added)
}

func (l *loggingIn) explain(fresh login.Login, identity gitshelf.Identity) {
	l.notice("Logged in to %s as %s.", fresh.Server, describeCaller(identity))
	l.notice("Git now uses this login there: git clone %s/%s.git", fresh.Server, cmp.Or(identity.Project, "ORG/NAME"))
	if fresh.Grant.RefreshToken == "" && !identity.ExpiresAt.IsZero() {
		l.notice("It cannot be refreshed, and ends at %s.", formatTime(identity.ExpiresAt))
	}
	if fresh.Grant.Issuer != "" && identity.Actor.Person.Email == "" {
		l.notice("The issuer vouches for no email address of yours, so access that was given to your address does not reach you. "+
			"An admin can give it to your id, %s, or start the server with --oidc-trust-email-domain.", identity.Account)
	}
	l.noteOverrides()
}

func describeCaller(identity gitshelf.Identity) string {
	switch {
	case identity.Account != "":
		return cmp.Or(formatPerson(identity.Actor.Person), identity.Account)
	case identity.Org != "":
		return "a service of " + identity.Org
	case identity.Actor.Demand != "":
		return "the demand " + identity.Actor.Demand
	}
	return "admin"
}

func cockpitCommands() []*cobra.Command {
	return []*cobra.Command{onServer(&cobra.Command{
		Use:               "cockpit",
		Short:             "Print a link that signs your browser in to the cockpit",
		Example:           "  gitshelf cockpit",
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, _ []string) error {
		link, err := s.server.CreateCockpitLink(ctx)
		if err != nil {
			return err
		}
		s.notice("This link signs in as you. It works once, until %s.", formatTime(link.ExpiresAt))
		return s.result(link, row{link.URL})
	})}
}
