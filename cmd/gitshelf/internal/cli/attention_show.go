package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/sides"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/internal/base/shell"
)

func attentionShow() *cobra.Command {
	var out string
	cmd := onServer(&cobra.Command{
		Use:   "show ORG/NAME ID",
		Short: "Show an item, with both sides of a conflict or the diff of a proposal",
		Long: `Show an attention item. For a conflict, that is each path as it was (base), as
main has it now (main), as the commit that did not land has it (kept), and both
sides with markers (merged). For a proposal, it is the diff against main.`,
		Example: `  gitshelf attention show acme/app ID
  gitshelf attention show acme/app ID --out sides`,
		ValidArgsFunction: completeArgs(liveProjects, attentionIDs),
	}, func(ctx context.Context, s session, args []string) error {
		view, err := s.server.Attention(ctx, args[0], args[1], "")
		if err != nil {
			return err
		}
		var merged []string
		if out != "" {
			if merged, err = sides.Save(ctx, s.server.Client, args[0], view, out); err != nil {
				return err
			}
		}
		if err := s.printAttention(view); err != nil {
			return err
		}
		if err := sides.Remember(view); err != nil {
			s.notice("Could not note which version you saw (%v), so give resolve the --seen below.", err)
		}
		s.suggestResolving(args[0], view, merged)
		return nil
	})
	cmd.Flags().StringVar(&out, "out", "", "write every file to base/, main/, kept/, merged/ and proposed/ in the new folder `DIR`")
	return cmd
}

func (p printer) printAttention(view gitshelf.AttentionView) error {
	err := p.result(view, filled(
		row{"id", view.ID}, row{"kind", string(view.Kind)}, row{"state", string(view.State)},
		row{"demand", view.Demand}, row{"agent", view.Actor.Agent}, row{"person", formatPerson(view.Actor.Person)},
		row{"mirror", view.Mirror}, row{"webhook", view.Webhook},
		row{"paths", formatPaths(view.Paths)}, row{"commit", view.Commit}, row{"created", formatTime(view.CreatedAt)},
		row{"resolved", formatTime(view.ResolvedAt)}, row{"resolved by", cmp.Or(formatPerson(view.ResolvedBy.Person), view.ResolvedBy.Token)},
		row{"dismissed", formatYes(view.Dismissed)}, row{"decision", string(view.Decision)}, row{"edited", formatYes(view.Edited)},
		row{"landing", view.Landing}, row{"proposal", view.Proposal},
	)...)
	if err != nil || p.json {
		return err
	}
	p.paragraph(view.Message)
	if view.Reason != "" {
		p.paragraph("reason: " + view.Reason)
	}
	if view.Fix != "" {
		p.paragraph("fix: " + view.Fix)
	}
	for _, conflict := range view.Conflicts {
		if err := p.printConflict(conflict); err != nil {
			return err
		}
	}
	for _, change := range view.Proposed {
		if err := p.printProposed(change); err != nil {
			return err
		}
	}
	for _, file := range view.PulledIn {
		if err := p.printPulledIn(file); err != nil {
			return err
		}
	}
	if view.Truncated {
		p.notice("There are more paths than are shown.")
	}
	if err := p.printChanges("These land with it, unless it is dismissed:", view.Changes); err != nil {
		return err
	}
	if err := p.printChanges("These change instructions, so they do not land with it. They become a proposal:", view.Held); err != nil {
		return err
	}
	return p.printChanges("These changes of the same work landed before it, and stay even if it is dismissed:", view.Landed)
}

func (p printer) printChanges(heading string, changes []gitshelf.PathChange) error {
	if len(changes) == 0 {
		return nil
	}
	p.paragraph(heading)
	return p.result(nil, changeRows(changes)...)
}

func (p printer) paragraph(words string) {
	if words != "" {
		fmt.Fprintf(p.stdout, "\n%s\n", text.Block(strings.TrimSuffix(strings.ReplaceAll(words, "\r\n", "\n"), "\n")))
	}
}

func (p printer) printConflict(c gitshelf.Conflict) error {
	heading := "Conflict in " + text.Line(c.Path)
	if c.Undone {
		heading += "\nMain had some of this change, and has undone it since."
	}
	p.paragraph(heading)
	err := p.result(nil, row{"  base", describeSide(c, c.Base)}, row{"  main", describeSide(c, c.Main)}, row{"  kept", describeSide(c, c.Kept)})
	for _, version := range sides.Of(c) {
		if version.File.Text != nil {
			p.paragraph("--- " + version.Name + "\n" + *version.File.Text)
		}
	}
	return err
}

func describeSide(c gitshelf.Conflict, file *gitshelf.ConflictFile) string {
	switch {
	case file == nil:
		return "no such file"
	case file.Type == gitshelf.EntryFolder:
		return "a folder"
	}
	words := fmt.Sprintf("%s, %s", file.Type, humanize.IBytes(uint64(file.Size)))
	if file.Executable {
		words += ", executable"
	}
	if file.Path != "" && file.Path != c.Path {
		words += ", at " + file.Path
	}
	switch {
	case file.LFS:
		words += ", in Git LFS: get it with --out"
	case file.Binary:
		words += ", binary: get it with --out"
	case file.Text == nil:
		words += ", large: get it with --out"
	}
	return words
}

// suggestResolving prints commands. Merged holds a PATH=FILE for each file to edit.
func (p printer) suggestResolving(project string, view gitshelf.AttentionView, merged []string) {
	if view.State == gitshelf.AttentionResolved || p.json {
		return
	}
	if view.Kind == gitshelf.AttentionProposal {
		p.suggestDeciding(project, view, merged)
		return
	}
	suggest := func(flags ...string) {
		if view.Version != "" {
			flags = append(flags, "--seen", view.Version)
		}
		p.notice("  %s", shell.Command(append([]string{"gitshelf", "attention", "resolve", project, view.ID}, flags...)...))
	}
	fmt.Fprintln(p.stderr)
	if view.Kind != gitshelf.AttentionConflict {
		p.notice("Once it is dealt with:")
		suggest("--dismiss")
		return
	}
	// Only a choice that names its path decides a change that main has undone.
	var leaveUndone []string
	mayKeepBoth := true
	for _, c := range view.Conflicts {
		if c.Undone {
			leaveUndone = append(leaveUndone, "--keep", c.Path+"="+string(gitshelf.SideMain))
		} else if c.Merged == nil {
			mayKeepBoth = false
		}
	}
	p.notice("Keep a side, or drop the whole commit:")
	suggest("--keep", string(gitshelf.SideMain))
	suggest(append([]string{"--keep", string(gitshelf.SideKept)}, leaveUndone...)...)
	if mayKeepBoth {
		suggest(append([]string{"--keep", string(gitshelf.SideBoth)}, leaveUndone...)...)
	}
	suggest("--dismiss")
	if len(merged) == 0 {
		return
	}
	var flags []string
	for _, file := range merged {
		flags = append(flags, "--file", file)
	}
	if len(merged) < len(view.Conflicts) {
		flags = append(flags, "--keep", string(gitshelf.SideMain))
	}
	p.notice("Or edit the merged files, and then:")
	suggest(flags...)
}
