package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/timing"
)

const orgShelfPoll = 250 * time.Millisecond

func orgCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "org",
		Short:   "Manage what an organisation's projects share",
		Example: "  gitshelf org shelf acme acme/handbook",
	}, orgShelf(), orgNamespace())
}

func orgShelf() *cobra.Command {
	var dryRun, remove, wait bool
	cmd := &cobra.Command{
		Use:   "shelf ORG [ORG/NAME]",
		Short: "Name the shelf whose rules all others get, or show it",
		Long: `Name the shelf whose rules and skills all the organisation's shelves get, present
and future, under rules/@ORG/. Whoever may read one of them can then read those.
Without a shelf, show which one is named and how far its rules have got.

A project opts out with gitshelf project update ORG/NAME --org-rules off.`,
		Example: `  gitshelf org shelf acme acme/handbook --dry-run
  gitshelf org shelf acme acme/handbook --wait
  gitshelf org shelf acme
  gitshelf org shelf acme --remove`,
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say who would be able to read the rules, and change nothing")
	cmd.Flags().BoolVar(&remove, "remove", false, "name no shelf, and take the rules out of the others")
	cmd.Flags().BoolVar(&wait, "wait", false, "return when every shelf has the rules, and fail if one cannot take them")
	return onServer(cmd, func(ctx context.Context, s session, args []string) (err error) {
		org, naming := args[0], len(args) > 1
		var status gitshelf.OrgShelfStatus
		switch {
		case remove && (naming || dryRun || wait):
			return usageError(cmd, "--remove takes only the organisation")
		case dryRun && (!naming || wait):
			return usageError(cmd, "--dry-run needs a shelf to name, and no --wait")
		case remove:
			return s.removeOrgShelf(ctx, org)
		case naming:
			status, err = s.server.SetOrgShelf(ctx, org, gitshelf.OrgShelfRequest{Project: args[1], DryRun: dryRun})
		default:
			status, err = s.server.OrgShelf(ctx, org)
		}
		if err != nil {
			return err
		}
		s.noticeReaders(status.Readers)
		if dryRun {
			s.notice("Nothing was changed.")
		}
		if wait {
			return s.awaitOrgRules(ctx, status)
		}
		return s.showOrgShelf(status)
	})
}

func (s session) removeOrgShelf(ctx context.Context, org string) error {
	if err := s.server.RemoveOrgShelf(ctx, org); err != nil {
		return err
	}
	s.notice("%s names no shelf now. The server takes rules/@%[1]s/ out of its shelves; their history keeps it.", org)
	return s.result(struct {
		Removed string `json:"removed"`
	}{org})
}

func (p printer) noticeReaders(readers *gitshelf.OrgShelfReaders) {
	if readers == nil {
		return
	}
	p.notice("%s", readers.Summary)
	for _, member := range readers.Members {
		who := cmp.Or(formatPerson(member.Person), member.Account, "the group "+member.Group)
		p.notice("New reader: %s, through %s", who, member.Scope)
	}
	for _, url := range readers.Mirrors {
		p.notice("Mirrored to: %s", url)
	}
}

func (s session) awaitOrgRules(ctx context.Context, status gitshelf.OrgShelfStatus) (err error) {
	readers := status.Readers
	for status.Behind > 0 {
		if err := timing.Sleep(ctx, orgShelfPoll); err != nil {
			return err
		}
		if status, err = s.server.OrgShelf(ctx, status.Org); err != nil {
			return err
		}
	}
	status.Readers = readers
	if err := s.showOrgShelf(status); err != nil || len(status.Stuck) == 0 {
		return err
	}
	return refusal.New(gitshelf.ErrRefused, "not all the rules reached %s", formatPaths(status.Stuck)).
		Fix("see why: gitshelf attention list %s", status.Stuck[0])
}

func (p printer) showOrgShelf(status gitshelf.OrgShelfStatus) error {
	if status.Deleted {
		p.notice("%s was deleted, so the other shelves keep the rules that they have. Undelete it, name another, or give --remove.", status.Project)
	}
	return p.result(status, filled(
		row{"shelf", status.Project},
		row{"taken by", strconv.Itoa(status.Shelves)},
		row{"behind", strconv.Itoa(status.Behind)},
		row{"stuck", strings.Join(status.Stuck, ", ")},
		row{"opted out", strings.Join(status.OptedOut, ", ")},
	)...)
}
