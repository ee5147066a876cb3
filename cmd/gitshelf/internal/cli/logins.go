package cli

import (
	"cmp"
	"context"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/login"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/git/credential"
)

// keyring is one run of a command on the user's saved logins.
type keyring struct {
	printer
	store  login.Store
	logins login.Logins
}

// onLogins completes cmd with the checking of its arguments and the reading of the logins.
func onLogins(cmd *cobra.Command, act func(ctx context.Context, k keyring, args []string) error) *cobra.Command {
	cmd.Args = argsAsInUse
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		k, _ := openKeyring(cmd) // there is nowhere to show an error
		return each(k.logins, func(l login.Login) string { return l.Server }), cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		k, err := openKeyring(cmd)
		if err != nil {
			return err
		}
		return act(cmd.Context(), k, args)
	}
	return cmd
}

func openKeyring(cmd *cobra.Command) (k keyring, err error) {
	k.printer = newPrinter(cmd)
	if k.store, err = login.UserStore(); err == nil {
		k.logins, err = k.store.Read()
	}
	return k, err
}

// server is the one in args, else GITSHELF_URL, else that of the current login.
func (k keyring) server(cmd *cobra.Command, args []string) (*url.URL, error) {
	switch variable := os.Getenv(credential.URLVariable); {
	case len(args) > 0:
		return login.ParseServer(args[0])
	case variable != "":
		return login.ParseServer(variable)
	case len(k.logins) > 0:
		return k.logins[0].Address(), nil
	}
	return nil, usageError(cmd, "URL is missing, and you are not logged in anywhere")
}

// noteOverrides names the variables that keep commands from using the current login.
func (k keyring) noteOverrides() {
	for _, name := range []string{"GITSHELF_TOKEN", credential.TokenFileVariable, "GITSHELF_DATA"} {
		if os.Getenv(name) != "" {
			k.notice("%s is set, and gitshelf commands follow it before a login.", name)
		}
	}
}

// savedLogin is a login without its secrets.
type savedLogin struct {
	Server  string          `json:"server"`
	Person  gitshelf.Person `json:"person,omitzero"`
	Issuer  string          `json:"issuer,omitempty"`
	Current bool            `json:"current"`
}

func (k keyring) describe(l login.Login) savedLogin {
	return savedLogin{l.Server, l.Person, l.Grant.Issuer, l.Server == k.logins[0].Server}
}

func loginList() *cobra.Command {
	return onLogins(&cobra.Command{
		Use:     "list",
		Short:   "List the saved logins, the current one first",
		Example: "  gitshelf login list",
	}, func(_ context.Context, k keyring, _ []string) error {
		return printList(k.printer, "logins", each(k.logins, k.describe), row{"SERVER", "PERSON", "THROUGH", "CURRENT"}, func(l savedLogin) row {
			return row{l.Server, formatPerson(l.Person), cmp.Or(l.Issuer, "token"), formatYes(l.Current)}
		})
	})
}

func loginUse() *cobra.Command {
	return onLogins(&cobra.Command{
		Use:     "use URL",
		Short:   "Make a saved login the one that commands use",
		Example: "  gitshelf login use https://git.example",
	}, func(ctx context.Context, k keyring, args []string) error {
		server, err := login.ParseServer(args[0])
		if err != nil {
			return err
		}
		if err := k.store.Use(ctx, server); err != nil {
			return err
		}
		k.notice("Commands now use %s.", server)
		k.noteOverrides()
		return k.result(struct {
			Current string `json:"current"`
		}{server.String()})
	})
}

func logoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logout [URL]",
		Short: "Forget a login, and take its settings out of git's config",
		Long: `Forget a login, and take its settings out of git's config.

Its refresh token is revoked if the issuer can do that. URL defaults to
GITSHELF_URL, then the current login.`,
		Example: `  gitshelf logout
  gitshelf logout https://git.example`,
	}
	return onLogins(cmd, func(ctx context.Context, k keyring, args []string) error {
		server, err := k.server(cmd, args)
		if err != nil {
			return err
		}
		if _, ok := k.logins.Find(server); !ok {
			return refusal.New(gitshelf.ErrNotFound, "you are not logged in to %s", server).Fix("name a server that gitshelf login list shows")
		}
		return k.logout(ctx, server)
	})
}

// logout forgets the secrets first, so that no other failure leaves them behind.
func (k keyring) logout(ctx context.Context, server *url.URL) error {
	removed, err := k.store.Remove(ctx, server)
	if err != nil {
		return err
	}
	revoked := k.revoke(ctx, removed)
	if err := usergit.New(k.stderr).UninstallLogin(ctx, removed); err != nil {
		return usergit.Explain(err, refusal.Invalid("you are logged out, but git's global config could not be changed").
			Fix("remove the lines for %s with git config --global --edit", removed.Server))
	}
	k.notice("Logged out of %s.", removed.Server)
	if len(k.logins) > 1 && k.describe(removed).Current {
		k.notice("Commands now use %s.", k.logins[1].Server)
	}
	return k.result(struct {
		LoggedOut string `json:"loggedOut"`
		Revoked   bool   `json:"revoked"`
	}{removed.Server, revoked})
}

func (k keyring) revoke(ctx context.Context, removed login.Login) bool {
	if !removed.CanRevoke() {
		if removed.Grant == (login.Grant{}) {
			k.notice("The token that you pasted stays valid until it expires or is revoked.")
		}
		return false
	}
	err := removed.Revoke(ctx)
	if err != nil {
		k.notice("The refresh token is forgotten, but was not revoked: %v", err)
	}
	return err == nil
}

// loginHelperCommand is what login installs in git's config.
func loginHelperCommand() *cobra.Command {
	var store login.Store
	cmd := &cobra.Command{
		Use:     login.HelperCommand + " get|store|erase",
		Short:   "Give git the token of a login, for one server",
		Example: "  gitshelf " + login.HelperCommand + " --logins ~/.config/gitshelf --url https://git.example get",
		Hidden:  true,
		Args:    argsAsInUse,
	}
	cmd.Flags().StringVar(&store.Dir, "logins", "", "the `DIR` that holds the logins")
	address := cmd.Flags().String(urlFlag, "", "the server's `URL`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if store.Dir == "" || *address == "" {
			return usageError(cmd, "--logins and --url are both needed")
		}
		server, err := login.ParseServer(*address)
		if err != nil {
			return err
		}
		return store.Answer(cmd.Context(), server, args[0], cmd.InOrStdin(), cmd.OutOrStdout())
	}
	return cmd
}
