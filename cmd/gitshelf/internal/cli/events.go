package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
)

func eventsCommand() *cobra.Command {
	var (
		query  gitshelf.EventQuery
		follow bool
	)
	cmd := onServer(&cobra.Command{
		Use:   "events ORG/NAME",
		Short: "Print a project's events, oldest first",
		Long:  "Print a project's events, oldest first. With --json each event is one line.",
		Example: `  gitshelf events acme/app --follow
  gitshelf events acme/app --type push --demand fix-login --after 40 --json`,
	}, func(ctx context.Context, s session, args []string) error {
		if follow {
			return s.followEvents(ctx, args[0], query)
		}
		return s.listEvents(ctx, args[0], query)
	})
	cmd.Flags().Int64Var(&query.After, "after", 0, "start after the event numbered `SEQ`")
	cmd.Flags().StringVar(&query.UID, "uid", "", "fail if that event's `UID` is another, as when the database went back in time")
	cmd.Flags().Int64Var(&query.Epoch, "epoch", 0, "fail if that event's `EPOCH` is another, as after a restore")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "wait for new events, across restarts of the server")
	cmd.Flags().StringVar(&query.Demand, "demand", "", "only the events of the demand `ID`")
	choiceFlag(cmd, &query.Type, "type", "only events of this `TYPE`, such as push or lesson.recorded",
		gitshelf.EventPush, gitshelf.EventLessonRecorded,
		gitshelf.EventProjectCreated, gitshelf.EventProjectUpdated, gitshelf.EventProjectDeleted, gitshelf.EventProjectUndeleted,
		gitshelf.EventProjectRestored, gitshelf.EventTokenCreated, gitshelf.EventTokenRevoked, gitshelf.EventDemandClosed,
		gitshelf.EventAttentionRaised, gitshelf.EventAttentionOpened, gitshelf.EventAttentionResolved)
	return cmd
}

func (s session) listEvents(ctx context.Context, project string, query gitshelf.EventQuery) error {
	for {
		page, err := s.server.Events(ctx, project, query)
		if err != nil {
			return err
		}
		if err := s.printEvents(page.Events...); err != nil || !page.More {
			return err
		}
		query.After, query.UID, query.Epoch = page.Next, page.UID, page.Epoch
	}
}

func (s session) followEvents(ctx context.Context, project string, query gitshelf.EventQuery) error {
	for event, err := range s.server.WatchMatchingEvents(ctx, project, query) {
		if ctx.Err() != nil {
			break // an interrupt is the usual way to stop
		}
		if err != nil {
			return err
		}
		if err := s.printEvents(event); err != nil {
			return err
		}
	}
	return nil
}

// printEvents pads to fixed widths, since a stream has no widest row.
func (p printer) printEvents(events ...gitshelf.Event) error {
	for _, event := range events {
		who := cmp.Or(event.Actor.Demand, event.Actor.Person.Email, shortToken(event.Actor.Token), "server")
		line := fmt.Sprintf("%-4d %s  %-18s  %-12s  %s", event.Seq, formatTime(event.Time), event.Type, who, describeEvent(event))
		if err := p.result(event, row{strings.TrimSpace(line)}); err != nil {
			return err
		}
	}
	return nil
}

// shortToken fits a token's id into the column. It keeps the end, since ids
// start with their time.
func shortToken(id string) string {
	const kept = 6
	if len(id) <= 2*kept {
		return id
	}
	return "token " + id[len(id)-kept:]
}

func describeEvent(event gitshelf.Event) string {
	switch {
	case event.Project != nil:
		return fmt.Sprintf("%s (%s)", event.Project.Name, event.Project.Kind)
	case event.Restore != nil:
		return describeRestore(*event.Restore)
	case event.Grant != nil:
		return fmt.Sprintf("%s: %s access for %s", event.Grant.ID, event.Grant.Access, event.Grant.Demand)
	case event.Member != nil:
		return describeMembership(*event.Member)
	case event.Mirror != nil:
		return event.Mirror.Name + " to " + event.Mirror.URL
	case event.Webhook != nil:
		return event.Webhook.Name
	case event.Operation != nil && event.Operation.Refusal != nil:
		return fmt.Sprintf("%s %s: %s", event.Operation.Action, event.Operation.Sandbox, firstLine(event.Operation.Refusal.Detail))
	case event.Operation != nil:
		return fmt.Sprintf("%s %s", event.Operation.Action, event.Operation.Sandbox)
	case event.Sandbox != nil:
		return strings.TrimSpace(event.Sandbox.Name + " " + cmp.Or(firstLine(event.Sandbox.Reason), event.Sandbox.Parked))
	case event.Outcome != nil:
		return describeOutcome(*event.Outcome)
	case event.Attention != nil:
		return fmt.Sprintf("%s: %s", event.Attention.Kind, summarize(*event.Attention))
	case event.Purge != nil:
		return formatPaths(event.Purge.Paths)
	case event.Type == gitshelf.EventPush:
		return describePush(event)
	case event.ResolvedBy != gitshelf.Actor{}:
		resolver := cmp.Or(event.ResolvedBy.Demand, event.ResolvedBy.Person.Email, shortToken(event.ResolvedBy.Token))
		return changedPaths(event) + " (resolved by " + resolver + ")"
	}
	return cmp.Or(changedPaths(event), event.Ref, event.Demand)
}

func describePush(event gitshelf.Event) string {
	ref := strings.TrimPrefix(event.Ref, "refs/heads/")
	if strings.Trim(event.After, "0") == "" {
		return ref + " deleted"
	}
	description := fmt.Sprintf("%s %.7s", ref, event.After)
	if event.Forced {
		description += " (forced)"
	}
	if n := len(event.Commits); n > 0 {
		description += " " + event.Commits[n-1].Subject
	}
	if len(event.Paths) > 0 {
		description += " [" + changedPaths(event) + "]"
	}
	return description
}

func changedPaths(event gitshelf.Event) string {
	return formatPaths(each(event.Paths, func(change gitshelf.PathChange) string { return change.Path }))
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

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
	case event.OrgShelf != nil:
		return event.OrgShelf.Project
	case event.Namespace != nil:
		return event.Namespace.Name + " for " + event.Namespace.Org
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

func describeOutcome(outcome gitshelf.Outcome) string {
	switch {
	case outcome.Branch != nil:
		return describeBranch(*outcome.Branch)
	case outcome.PullRequest != nil:
		return describePullRequest(*outcome.PullRequest)
	case outcome.ExitStatus != nil:
		return fmt.Sprintf("%s with status %d", outcome.Sandbox, *outcome.ExitStatus)
	}
	return outcome.Sandbox
}

func describeBranch(b gitshelf.PublishedBranch) string {
	return fmt.Sprintf("%s of %s at %.12s", b.Name, b.URL, b.Commit)
}

func describePullRequest(p gitshelf.PullRequest) string {
	return fmt.Sprintf("%s (%s) %s", p.URL, p.Status(), p.Title)
}
