package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/importer"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
)

func projectImport() *cobra.Command {
	var request importer.Request
	cmd := onServer(&cobra.Command{
		Use:   "import ORG/NAME SOURCE",
		Short: "Bring an existing repository's history into a project",
		Long: `Bring an existing repository's history into a project, creating it if absent.

SOURCE is a path or a URL, read with your own git credentials. A plain project
gets every branch and tag. A shelf gets one branch, merged into main; its files
must fit the shelf's layout, or be moved there with --into. Git LFS files come
along, which needs git-lfs. Repeating an import sends only what is new.`,
		Example: `  gitshelf project import acme/app ../handbook --into index/handbook
  gitshelf project import acme/tools https://git.example/acme/tools.git --kind plain`,
		ValidArgsFunction: completeArgs(liveProjects, nil),
	}, func(ctx context.Context, s session, args []string) error {
		request.Project, request.Source = args[0], args[1]
		result, err := importer.Import(ctx, usergit.New(s.stderr), s.server, request)
		if err != nil {
			return err
		}
		if result.Pushed == 0 {
			s.notice("%s already has everything in the source.", result.Project.Name)
		} else {
			s.notice("Imported %s into %s.", formatCount(result.Pushed, "ref"), result.Project.Name)
		}
		return s.result(result)
	})
	addKindFlag(cmd, &request.Kind)
	cmd.Flags().StringVar(&request.Into, "into", "", "move the files into this `FOLDER` of the shelf")
	cmd.Flags().StringVar(&request.Branch, "branch", "", "use this `BRANCH` in place of the source's default")
	return cmd
}
