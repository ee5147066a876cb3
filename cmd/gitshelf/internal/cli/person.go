package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
)

func personCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "person",
		Short: "Add and remove people, and manage personal tokens",
		Long:  "Add and remove people, and manage personal tokens. A PERSON is an email address, an id, or me.",
		Example: `  gitshelf person add 'Ada <ada@example.com>'
  gitshelf person token create --person ada@example.com`,
	}, personAdd(), personList(), personShow(), personUpdate(), personRemove(), personRestore(), personTokenCommand())
}

func personAdd() *cobra.Command {
	var request gitshelf.AccountRequest
	cmd := onServer(&cobra.Command{
		Use:   "add EMAIL",
		Short: "Add a person, by their address or as 'NAME <EMAIL>'",
		Example: `  gitshelf person add 'Ada <ada@example.com>'
  gitshelf person add ada@example.com --name Ada --admin`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, args []string) error {
		person := splitPerson(args[0])
		request.Email = person.Email
		if request.Name == "" {
			request.Name = person.Name
		}
		return s.showPerson(s.server.AddPerson(ctx, request))
	})
	cmd.Flags().StringVar(&request.Name, "name", "", "the `NAME` on their commits (default the part before the @)")
	cmd.Flags().BoolVar(&request.Admin, "admin", false, "let them administer the whole server")
	return cmd
}

// splitPerson takes 'NAME <EMAIL>', or an address alone.
func splitPerson(value string) gitshelf.Person {
	if person, err := parsePerson(value); err == nil {
		return person
	}
	name, _, _ := strings.Cut(value, "@")
	return gitshelf.Person{Name: name, Email: value}
}

// personArg returns what the API names a person by.
func personArg(value string) string { return splitPerson(value).Email }

func personList() *cobra.Command {
	var removed bool
	cmd := onServer(&cobra.Command{
		Use:   "list",
		Short: "List people",
		Example: `  gitshelf person list
  gitshelf person list --removed`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, _ []string) error {
		list := s.server.ListPeople
		if removed {
			list = s.server.ListRemovedPeople
		}
		people, err := list(ctx)
		if err != nil {
			return err
		}
		return printList(s.printer, "people", people, row{"ID", "NAME", "EMAIL", "ADMIN", "GROUPS"}, func(a gitshelf.Account) row {
			return row{a.ID, a.Name, formatEmail(a), formatYes(a.Admin), formatPaths(a.Groups)}
		})
	})
	cmd.Flags().BoolVar(&removed, "removed", false, "list the people who were removed")
	return cmd
}

func personShow() *cobra.Command {
	return onServer(&cobra.Command{
		Use:   "show [PERSON]",
		Short: "Show a person, yourself by default",
		Example: `  gitshelf person show
  gitshelf person show ada@example.com`,
		ValidArgsFunction: completeArgs(people),
	}, func(ctx context.Context, s session, args []string) error {
		return s.showPerson(s.server.Person(ctx, personArg(append(args, client.Me)[0])))
	})
}

func personUpdate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update PERSON",
		Short: "Make a person an admin of the server, or end that",
		Example: `  gitshelf person update ada@example.com --admin
  gitshelf person update ada@example.com --admin=false`,
		ValidArgsFunction: completeArgs(people),
	}
	admin := cmd.Flags().Bool("admin", false, "whether they administer the whole server")
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		if !cmd.Flags().Changed("admin") {
			return usageError(cmd, "nothing to change without --admin or --admin=false")
		}
		return s.showPerson(s.server.SetAdmin(ctx, personArg(args[0]), *admin))
	})
}

func personRemove() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "remove PERSON",
		Short:             "End a person's access, and that of the demand tokens made by or for them",
		Example:           "  gitshelf person remove ada@example.com",
		ValidArgsFunction: completeArgs(people),
	}, func(ctx context.Context, s session, args []string) error {
		account, err := s.server.Person(ctx, personArg(args[0]))
		if err != nil {
			return err
		}
		// It goes as typed, since the server checks an address for accounts that the removal misses.
		if err := s.server.RemovePerson(ctx, personArg(args[0])); err != nil {
			return err
		}
		s.notice("Removed %s. To let them back in: gitshelf person restore %s", formatPerson(account.Person()), account.ID)
		if info, err := s.server.LoginInfo(ctx); err == nil && info.Issuer != "" && account.Issuer == "" {
			s.notice("They never signed in at %s with that address. If they use another there, or none, find them with gitshelf person list.", info.Issuer)
		}
		left, err := s.server.ListServiceTokensMadeBy(ctx, account.ID)
		if err != nil {
			return fmt.Errorf("list the service tokens that they made: %w", err)
		}
		if len(left) > 0 {
			s.notice("The service tokens that they made still work. Replace each, and then revoke it:")
		}
		for _, token := range left {
			s.notice("  gitshelf service-token revoke %s %s   # %q", token.Org, token.ID, token.Name)
		}
		return s.result(personRemoval{removal{account.ID}, left})
	})
}

// personRemoval is the result of person remove under --json.
type personRemoval struct {
	removal
	ServiceTokens []gitshelf.Secret `json:"serviceTokens,omitempty"`
}

func personRestore() *cobra.Command {
	return onServer(&cobra.Command{
		Use:               "restore PERSON",
		Short:             "Let a removed person back in",
		Example:           "  gitshelf person restore ada@example.com",
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, args []string) error {
		return s.showPerson(s.server.RestorePerson(ctx, personArg(args[0])))
	})
}

// removal is the result of a remove command under --json.
type removal struct {
	Removed string `json:"removed"`
}

// showPerson prints the outcome of a call that returns a person.
func (s session) showPerson(account gitshelf.Account, err error) error {
	if err != nil {
		return err
	}
	return s.result(account, filled(
		row{"id", account.ID},
		row{"name", account.Name},
		row{"email", formatEmail(account)},
		row{"admin", formatYes(account.Admin)},
		row{"groups", strings.Join(account.Groups, ", ")},
		row{"issuer", account.Issuer},
		row{"subject", account.Subject},
		row{"added", formatTime(account.CreatedAt)},
		row{"removed", formatTime(account.RemovedAt)},
	)...)
}

func formatEmail(account gitshelf.Account) string {
	if account.Email != "" && !account.EmailVerified {
		return account.Email + " (unverified)"
	}
	return account.Email
}

// addPersonFlag returns whom a command is about: the caller, unless --person is given.
func addPersonFlag(cmd *cobra.Command) func() string {
	person := cmd.PersistentFlags().String("person", client.Me, "as an admin, act for this `PERSON`: an email address or an id")
	return func() string { return personArg(*person) }
}
