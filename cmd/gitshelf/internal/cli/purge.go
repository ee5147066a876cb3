package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

func purgeCommands() []*cobra.Command { return []*cobra.Command{projectPurge(), projectPurges()} }

func projectPurge() *cobra.Command {
	var request gitshelf.PurgeRequest
	var confirmed bool
	cmd := &cobra.Command{
		Use:   "purge ORG/NAME",
		Short: "Erase a leaked file or blob from all history",
		Long: `Erase a leaked file or blob from every ref's history and from the server's
storage. Later commits get new ids, and the content is refused from then on.
It shows what would go, and asks first: a purge cannot be undone.`,
		Example: `  gitshelf project purge acme/app --path memory/deploy.md --dry-run
  gitshelf project purge acme/app --path memory/deploy.md --rewrite-mirrors`,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&request.Paths, "path", nil, "erase every version of the file or folder `PATH`; repeatable")
	flags.StringArrayVar(&request.Blobs, "blob", nil, "erase the git blob or LFS object `ID` from every path; repeatable")
	choiceFlag(cmd, &request.Copies, "copies", "the `CHOICE` for other files with the same content as a --path: erase or keep",
		gitshelf.PurgeCopiesErase, gitshelf.PurgeCopiesKeep)
	flags.BoolVar(&request.RewriteMirrors, "rewrite-mirrors", false, "force the new history onto the mirrors")
	flags.BoolVar(&request.DryRun, "dry-run", false, "only say what would go")
	flags.BoolVar(&confirmed, "yes", false, "do not ask")
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		if len(request.Paths)+len(request.Blobs) == 0 {
			return usageError(cmd, "nothing to purge without --path or --blob")
		}
		if !confirmed && !request.DryRun {
			if err := s.askToPurge(ctx, args[0], request); err != nil {
				return err
			}
		}
		request.Confirm = args[0]
		report, err := s.server.Purge(ctx, args[0], request)
		if err != nil {
			return err
		}
		return s.showPurge(args[0], request, report)
	})
}

// askToPurge shows a dry run, and fails unless a person agrees to it.
func (s session) askToPurge(ctx context.Context, project string, request gitshelf.PurgeRequest) error {
	request.DryRun = true
	report, err := s.server.Purge(ctx, project, request)
	if err != nil {
		return err
	}
	if len(report.Copies) > 0 && request.Copies == "" {
		return refusal.New(gitshelf.ErrConflict, "other files have the same content: %s", formatPaths(report.Copies)).Fix(chooseCopies)
	}
	asking := s.printer
	asking.stdout, asking.json = s.stderr, false
	if err := asking.result(report, purgeRows(report)...); err != nil {
		return err
	}
	if !s.confirm(ctx, fmt.Sprintf("Erase this from %s for good, and rewrite %s?", project, formatCount(report.Commits, "commit"))) {
		return refusal.New(gitshelf.ErrRefused, "nothing was purged, since nobody confirmed it").Fix("run it again with --yes")
	}
	return nil
}

const chooseCopies = "add --copies erase if they are copies of the leak, or --copies keep if they are innocent"

func (s session) showPurge(project string, request gitshelf.PurgeRequest, report gitshelf.PurgeReport) error {
	if err := s.result(report, purgeRows(report)...); err != nil {
		return err
	}
	amount := formatCount(report.Versions, "version")
	if report.LFSObjects > 0 {
		amount += fmt.Sprintf(" (%d in LFS)", report.LFSObjects)
	}
	if commits := formatCount(report.Commits, "commit"); request.DryRun {
		s.notice("A purge would erase %s from %s, and rewrite %s. After it:", amount, project, commits)
	} else {
		s.notice("Purged %s from %s, and rewrote %s.", amount, project, commits)
	}
	if !request.DryRun && !report.Erased {
		s.notice("- The old packs are not deleted yet. The server keeps trying; to see when it is done: gitshelf project purges %s", project)
	}
	for _, note := range report.Remains {
		s.notice("- %s", note)
	}
	if len(report.Copies) > 0 && request.Copies == "" {
		s.notice("Other files have the same content, so %s.", chooseCopies)
	}
	s.noticeHolders(report.HeldBy)
	return nil
}

func (p printer) noticeHolders(holders []gitshelf.PurgeHolder) {
	if len(holders) > 0 {
		p.notice("To purge the other shelves that got it as a rule:")
	}
	for _, holder := range holders {
		p.notice("  gitshelf project purge %s --blob %s", holder.Project, strings.Join(holder.Blobs, " --blob "))
	}
}

func purgeRows(report gitshelf.PurgeReport) []row {
	rows := slices.Concat(
		each(report.Paths, func(path string) row { return row{"file", path} }),
		each(report.Copies, func(path string) row { return row{"copy", path, "keeps the same content"} }),
		each(report.Refs, func(move gitshelf.RefMove) row {
			if strings.Trim(move.After, "0") == "" {
				return row{"ref", move.Ref, "deleted"}
			}
			return row{"ref", move.Ref, fmt.Sprintf("%.12s -> %.12s", move.Before, move.After)}
		}))
	if report.Truncated {
		rows = append(rows, row{"file", "and more"})
	}
	return rows
}

func projectPurges() *cobra.Command {
	return onServer(&cobra.Command{
		Use:     "purges ORG/NAME",
		Short:   "List a project's purges, and whether each is finished",
		Example: "  gitshelf project purges acme/app",
	}, func(ctx context.Context, s session, args []string) error {
		purges, err := s.server.ListPurges(ctx, args[0])
		if err != nil {
			return err
		}
		var holders []gitshelf.PurgeHolder
		for _, purge := range purges {
			holders = append(holders, purge.HeldBy...)
		}
		defer s.noticeHolders(holders)
		return printList(s.printer, "purges", purges, row{"EVENT", "STATE", "COMMITS", "FILES"}, func(p gitshelf.PurgeReport) row {
			state := "erasing"
			if p.Erased {
				state = "erased"
			}
			return row{strconv.FormatInt(p.Seq, 10), state, strconv.Itoa(p.Commits), formatPaths(p.Paths)}
		})
	})
}
