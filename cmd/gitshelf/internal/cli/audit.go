package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
)

func auditCommand() *cobra.Command {
	var after int64
	cmd := onServer(&cobra.Command{
		Use:               "audit",
		Short:             "List the changes to people, their tokens and keys, and organisations",
		Example:           "  gitshelf audit --after 40",
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, _ []string) error {
		events, err := s.server.ListAuditEvents(ctx, after)
		if err != nil {
			return err
		}
		return printList(s.printer, "changes", events, row{"SEQ", "TIME", "TYPE", "BY", "WHAT"}, func(e gitshelf.AuditEvent) row {
			by := cmp.Or(formatPerson(e.Actor.Person), e.Actor.Token, "server")
			return row{strconv.FormatInt(e.Seq, 10), formatTime(e.Time), string(e.Type), by, describeAuditEvent(e)}
		})
	})
	cmd.Flags().Int64Var(&after, "after", 0, "start after the change numbered `SEQ`")
	return cmd
}

func describeAuditEvent(event gitshelf.AuditEvent) string {
	switch {
	case event.Member != nil:
		return describeMembership(*event.Member)
	case event.Secret != nil:
		return fmt.Sprintf("%s of %s", event.Secret.ID, cmp.Or(event.Secret.Account, event.Secret.Org))
	case event.Key != nil:
		return fmt.Sprintf("%s of %s", event.Key.Fingerprint, event.Key.Account)
	case event.Credential != nil:
		return fmt.Sprintf("%s/%s for %s", event.Credential.Org, event.Credential.Name, event.Credential.Match)
	case event.Webhook != nil:
		return event.Webhook.Name
	case event.Restore != nil:
		return describeRestore(*event.Restore)
	case event.Account != nil:
		return formatPerson(event.Account.Person())
	}
	return event.SigningKey
}

func describeMembership(member gitshelf.Member) string {
	return fmt.Sprintf("%s: %s access to %s", formatMember(member), member.Access, member.Scope)
}
