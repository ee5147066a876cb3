package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/importer"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
)

func projectAdopt() *cobra.Command {
	var request importer.AdoptRequest
	cmd := onServer(&cobra.Command{
		Use:   "adopt ORG/NAME SOURCE",
		Short: "Put a code repository's instructions for agents on a shelf",
		Long: `Put a code repository's instructions for agents on a shelf, creating it if absent.

SOURCE is a path or a URL, read with your own git credentials. Its committed
AGENTS.md, CLAUDE.md, Cursor and Copilot rules and skills go under rules/, each
with its scope. With --docs, its documents go under index/. Repeating it brings
what the source changed, and keeps what was edited on the shelf.`,
		Example: `  gitshelf project adopt acme/app ../app --dry-run
  gitshelf project adopt acme/app https://git.example/acme/api.git --docs`,
		ValidArgsFunction: completeArgs(liveProjects, nil),
	}, func(ctx context.Context, s session, args []string) error {
		request.Project, request.Source = args[0], args[1]
		adoption, err := importer.Adopt(ctx, usergit.New(s.stderr), s.server, request)
		if err != nil {
			return err
		}
		switch files := formatCount(adoption.Changes(), "file"); {
		case adoption.Changes() == 0:
			s.notice("There is nothing to change in %s.", adoption.Project)
		case adoption.DryRun:
			s.notice("Adopting it would change %s in %s.", files, adoption.Project)
		default:
			s.notice("Adopted the source, which changed %s in %s.", files, adoption.Project)
		}
		return s.result(adoption, append(
			each(adoption.Files, func(file importer.AdoptedFile) row {
				return row{cmp.Or(string(file.Change), "unchanged"), file.Path, file.Applies}
			}),
			each(adoption.Skipped, func(file importer.SkippedFile) row { return row{"skipped", file.Source, file.Reason} })...)...)
	})
	flags := cmd.Flags()
	flags.BoolVar(&request.DryRun, "dry-run", false, "only say what would change")
	flags.StringArrayVar(&request.Docs, "docs", nil, "also take the documents in every docs folder, or with --docs=FOLDER in that one; repeatable")
	flags.Lookup("docs").NoOptDefVal = importer.AllDocs
	flags.BoolVar(&request.Overwrite, "overwrite", false, "take the source's version of a file that the shelf changed too")
	flags.StringVar(&request.As, "as", "", "the `NAME` of the folder in rules/ and index/ (default the source's name)")
	flags.StringVar(&request.Branch, "branch", "", "use this `BRANCH` in place of the source's default")
	return cmd
}
