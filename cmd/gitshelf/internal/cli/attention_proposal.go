package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/sides"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

const seenUsage = "the `VERSION` that you decided on; by default the one that show last printed here"

func attentionApprove() *cobra.Command {
	var approval gitshelf.Approval
	var files []string
	cmd := onServer(&cobra.Command{
		Use:   "approve ORG/NAME ID",
		Short: "Land a demand's proposed change to the rules",
		Long: `Land a proposal as show printed it, in your name and its demand's. It is refused
if the proposal, or a file that it changes, has changed since you last ran show.`,
		Example: `  gitshelf attention approve acme/app ID
  gitshelf attention approve acme/app ID --file rules/ci.md=edited.md --skip CLAUDE.md`,
		ValidArgsFunction: completeArgs(liveProjects, attentionIDs),
	}, func(ctx context.Context, s session, args []string) error {
		for _, pair := range files {
			edit, err := readMerged(pair)
			if err != nil {
				return err
			}
			approval.Files = append(approval.Files, edit)
		}
		approval.Seen = cmp.Or(approval.Seen, sides.Seen(args[1]))
		item, err := s.server.ApproveProposal(ctx, args[0], args[1], approval)
		if err != nil {
			return err
		}
		sides.Forget(item.ID)
		s.notice("Approved %s, which landed in %.12s.", item.ID, item.Landing)
		return s.result(item)
	})
	cmd.Flags().StringArrayVar(&files, "file", nil, "land a local file in place of a proposed one, as `PATH=FILE`")
	cmd.Flags().StringArrayVar(&approval.Skip, "skip", nil, "leave `PATH` as main has it")
	cmd.Flags().StringVar(&approval.Seen, "seen", "", seenUsage)
	return cmd
}

func attentionReject() *cobra.Command {
	var rejection gitshelf.Rejection
	cmd := &cobra.Command{
		Use:               "reject ORG/NAME ID",
		Short:             "Turn down a demand's proposed change to the rules",
		Example:           "  gitshelf attention reject acme/app ID --reason 'The tests always run.'",
		ValidArgsFunction: completeArgs(liveProjects, attentionIDs),
	}
	cmd.Flags().StringVar(&rejection.Reason, "reason", "", "the `TEXT` that tells the agent why")
	cmd.Flags().StringVar(&rejection.Seen, "seen", "", seenUsage)
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		if rejection.Reason == "" {
			return usageError(cmd, "give --reason, which tells the agent why")
		}
		rejection.Seen = cmp.Or(rejection.Seen, sides.Seen(args[1]))
		item, err := s.server.RejectProposal(ctx, args[0], args[1], rejection)
		if err != nil {
			return err
		}
		sides.Forget(item.ID)
		s.notice("Rejected %s.", item.ID)
		return s.result(item)
	})
}

func (p printer) printProposed(c gitshelf.ProposedChange) error {
	heading := text.Line(c.Path) + " would be " + string(c.Change)
	if c.Outdated {
		heading += "\nMain has changed the same lines since. Approving replaces that change."
	}
	p.paragraph(heading)
	at := gitshelf.Conflict{Path: c.Path}
	err := p.result(nil, row{"  main", describeSide(at, c.Main)}, row{"  proposed", describeSide(at, c.Proposed)})
	p.paragraph(textfile.Reveal(c.Patch))
	return err
}

func (p printer) printPulledIn(c gitshelf.ProposedChange) error {
	p.paragraph(text.Line(c.Path) + " is on main already, and would become an instruction")
	err := p.result(nil, row{"  main", describeSide(gitshelf.Conflict{Path: c.Path}, c.Proposed)})
	p.paragraph(textfile.Reveal(c.Patch))
	return err
}

// suggestDeciding prints commands. Edited holds a PATH=FILE for each file to edit.
func (p printer) suggestDeciding(project string, view gitshelf.AttentionView, edited []string) {
	suggest := func(verb string, flags ...string) {
		p.notice("  %s", shell.Command(append([]string{"gitshelf", "attention", verb, project, view.ID, "--seen", view.Version}, flags...)...))
	}
	fmt.Fprintln(p.stderr)
	p.notice("Land it as shown, or tell the agent why not:")
	suggest("approve")
	suggest("reject", "--reason", "WHY")
	if len(edited) == 0 {
		return
	}
	var flags []string
	for _, file := range edited {
		flags = append(flags, "--file", file)
	}
	p.notice("Or edit the proposed files, and then:")
	suggest("approve", flags...)
}
