package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
)

func memberCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "member",
		Short: "Give people and groups access to an organisation or a project",
		Example: `  gitshelf member add acme --group engineering --access write
  gitshelf member list acme/app`,
	}, memberAdd(), memberList(), memberRemove())
}

// addGranteeFlags returns who the flags name.
func addGranteeFlags(cmd *cobra.Command) func() (client.Grantee, error) {
	person := cmd.Flags().String("person", "", "a `PERSON`: an email address or an id")
	group := cmd.Flags().String("group", "", "a `GROUP`, as the identity provider names it")
	return func() (client.Grantee, error) {
		if (*person == "") == (*group == "") {
			return client.Grantee{}, usageError(cmd, "give either --person or --group")
		}
		return client.Grantee{Person: personArg(*person), Group: *group}, nil
	}
}

func memberAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add ORG|ORG/NAME",
		Short: "Give a person or a group access, or change the access that they have",
		Example: `  gitshelf member add acme/app --person ada@example.com --access write
  gitshelf member add acme --group engineering`,
	}
	grantee, access := addGranteeFlags(cmd), gitshelf.AccessRead
	choiceFlag(cmd, &access, "access", "the `LEVEL` of access: read, write or admin", gitshelf.AccessRead, gitshelf.AccessWrite, gitshelf.AccessAdmin)
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		who, err := grantee()
		if err != nil {
			return err
		}
		member, err := s.server.SetMember(ctx, args[0], who, access)
		if err != nil {
			return err
		}
		s.notice("Gave %s %s access to %s.", formatMember(member), member.Access, member.Scope)
		return s.result(member)
	})
}

func memberList() *cobra.Command {
	return onServer(&cobra.Command{
		Use:   "list ORG|ORG/NAME",
		Short: "List the members of an organisation, or those that a project adds",
		Example: `  gitshelf member list acme
  gitshelf member list acme/app`,
	}, func(ctx context.Context, s session, args []string) error {
		members, err := s.server.ListMembers(ctx, args[0])
		if err != nil {
			return err
		}
		return printList(s.printer, "members", members, row{"MEMBER", "ID", "ACCESS"}, func(m gitshelf.Member) row {
			return row{formatMember(m), m.Account, string(m.Access)}
		})
	})
}

func memberRemove() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove ORG|ORG/NAME",
		Short: "Take a membership away",
		Example: `  gitshelf member remove acme/app --person ada@example.com
  gitshelf member remove acme --group engineering`,
	}
	grantee := addGranteeFlags(cmd)
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		who, err := grantee()
		if err != nil {
			return err
		}
		if err := s.server.RemoveMember(ctx, args[0], who); err != nil {
			return err
		}
		name := cmp.Or(who.Person, who.Group)
		s.notice("Removed %s from %s.", name, args[0])
		return s.result(removal{name})
	})
}

func formatMember(member gitshelf.Member) string {
	if member.Group != "" {
		return "group " + member.Group
	}
	return cmp.Or(formatPerson(member.Person), member.Account)
}
