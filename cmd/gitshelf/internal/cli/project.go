package cli

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/importer"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/usergit"
)

func projectCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "project",
		Short: "Create, import, change and delete projects",
		Example: `  gitshelf project create acme/app
  gitshelf project list`,
	}, slices.Concat([]*cobra.Command{
		projectCreate(), projectList(), projectShow(), projectUpdate(), projectDelete(), projectUndelete(), projectImport(), projectAdopt(),
	}, quotaCommands(), purgeCommands())...)
}

func projectCreate() *cobra.Command {
	var kind gitshelf.Kind
	cmd := onServer(&cobra.Command{
		Use:   "create ORG/NAME",
		Short: "Create a project; safe to repeat",
		Example: `  gitshelf project create acme/app
  gitshelf project create acme/tools --kind plain`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, args []string) error {
		return s.showProject(s.server.CreateProject(ctx, gitshelf.ProjectRequest{Name: args[0], Kind: kind}))
	})
	addKindFlag(cmd, &kind)
	return cmd
}

func addKindFlag(cmd *cobra.Command, kind *gitshelf.Kind) {
	choiceFlag(cmd, kind, "kind", "the `KIND` of a new project: shelf (the default), or plain for ordinary git",
		gitshelf.KindShelf, gitshelf.KindPlain)
}

func projectList() *cobra.Command {
	var deleted bool
	cmd := onServer(&cobra.Command{
		Use:   "list",
		Short: "List projects",
		Example: `  gitshelf project list
  gitshelf project list --deleted`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, _ []string) error {
		if deleted {
			return s.listDeletedProjects(ctx)
		}
		projects, err := s.server.ListProjects(ctx)
		if err != nil {
			return err
		}
		return printList(s.printer, "projects", projects, row{"NAME", "KIND", "CREATED", "URL"}, func(p gitshelf.Project) row {
			return row{p.Name, string(p.Kind), formatTime(p.CreatedAt), p.CloneURL}
		})
	})
	cmd.Flags().BoolVar(&deleted, "deleted", false, "list the deleted projects that can still be restored")
	return cmd
}

func (s session) listDeletedProjects(ctx context.Context) error {
	projects, err := s.server.ListDeletedProjects(ctx)
	if err != nil {
		return err
	}
	return printList(s.printer, "deleted projects", projects, row{"NAME", "KIND", "DELETED", "KEPT UNTIL"}, func(p gitshelf.Project) row {
		return row{p.Name, string(p.Kind), formatTime(p.DeletedAt), formatTime(p.DeletedAt.Add(gitshelf.UndeleteWindow))}
	})
}

func projectShow() *cobra.Command {
	return onServer(&cobra.Command{
		Use:     "show ORG/NAME",
		Short:   "Show a project, its settings and what it stores",
		Example: "  gitshelf project show acme/app --json",
	}, func(ctx context.Context, s session, args []string) error {
		project, err := s.server.Project(ctx, args[0])
		if err != nil {
			return err
		}
		return s.showWithUsage(ctx, project)
	})
}

func projectUpdate() *cobra.Command {
	var settings gitshelf.ProjectSettings
	cmd := &cobra.Command{
		Use:   "update ORG/NAME",
		Short: "Change a project's settings",
		Example: `  gitshelf project update acme/app --authors flag
  gitshelf project update acme/app --rules open
  gitshelf project update acme/app --allow-secrets index/test-keys/
  gitshelf project update acme/tools --default-branch trunk`,
	}
	choiceFlag(cmd, &settings.Authors, "authors", "a shelf's `POLICY` on commits by someone other than the token's person: enforce or flag",
		gitshelf.AuthorsEnforce, gitshelf.AuthorsFlag)
	choiceFlag(cmd, &settings.Rules, "rules", "a shelf's `POLICY` on demands' changes to instructions: review or open",
		gitshelf.RulesReview, gitshelf.RulesOpen)
	cmd.Flags().StringVar(&settings.DefaultBranch, "default-branch", "", "the `BRANCH` that clones of a plain project check out")
	choiceFlag(cmd, &settings.SecretScan, "secret-scan", "the `STATE` of a shelf's check for credentials in pushes: on or off",
		gitshelf.SecretScanOn, gitshelf.SecretScanOff)
	cmd.Flags().StringArrayVar(&settings.AllowSecrets, "allow-secrets", nil, "let the file or folder `PATH` hold credentials; repeatable")
	cmd.Flags().StringArrayVar(&settings.DisallowSecrets, "disallow-secrets", nil, "take back --allow-secrets `PATH`; repeatable")
	choiceFlag(cmd, &settings.OrgRules, "org-rules", "the `STATE` of a shelf's copy of its organisation's rules: on or off",
		gitshelf.OrgRulesOn, gitshelf.OrgRulesOff)
	return onServer(cmd, func(ctx context.Context, s session, args []string) error {
		if reflect.ValueOf(settings).IsZero() {
			return usageError(cmd, "nothing to change without --authors, --rules, --org-rules, --default-branch, --secret-scan, --allow-secrets or --disallow-secrets")
		}
		return s.showProject(s.server.UpdateProject(ctx, args[0], settings))
	})
}

func projectDelete() *cobra.Command {
	return onServer(&cobra.Command{
		Use:     "delete ORG/NAME",
		Short:   "Delete a project; it can be restored for 7 days",
		Example: "  gitshelf project delete acme/app",
	}, func(ctx context.Context, s session, args []string) error {
		if err := s.server.DeleteProject(ctx, args[0]); err != nil {
			return err
		}
		s.notice("Deleted %s. For 7 days it can be restored with: gitshelf project undelete %[1]s", args[0])
		return s.result(struct {
			Deleted string `json:"deleted"`
		}{args[0]})
	})
}

func projectUndelete() *cobra.Command {
	var as string
	cmd := onServer(&cobra.Command{
		Use:   "undelete ORG/NAME",
		Short: "Restore a deleted project",
		Example: `  gitshelf project undelete acme/app
  gitshelf project undelete acme/app --as acme/app-old`,
		ValidArgsFunction: completeArgs(deletedProjects),
	}, func(ctx context.Context, s session, args []string) error {
		return s.showProject(s.server.UndeleteProject(ctx, args[0], as))
	})
	cmd.Flags().StringVar(&as, "as", "", "restore it under the name `ORG/NAME`")
	return cmd
}

// showProject prints the outcome of a call that returns a project.
func (s session) showProject(project gitshelf.Project, err error) error {
	if err != nil {
		return err
	}
	return s.result(project, projectRows(project)...)
}

func projectRows(project gitshelf.Project) []row {
	if project.Kind == gitshelf.KindPlain {
		project.Authors = "" // Only a shelf checks them.
	}
	return filled(
		row{"name", project.Name},
		row{"kind", string(project.Kind)},
		row{"url", project.CloneURL},
		row{"ssh", project.SSHURL},
		row{"default branch", project.DefaultBranch},
		row{"authors", string(project.Authors)},
		row{"rules", string(project.Rules)},
		row{"secret scan", string(project.SecretScan)},
		row{"secrets allowed", strings.Join(project.SecretPaths, ", ")},
		row{"org rules", string(project.OrgRules)},
		row{"events", strconv.FormatInt(project.Seq, 10)},
		row{"created", formatTime(project.CreatedAt)},
	)
}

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
		for _, lost := range result.LostLFS {
			s.notice("Left out a lost version of %s, with the LFS id %s.", lost.Path, lost.OID)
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
	cmd.Flags().BoolVar(&request.SkipLostLFS, "skip-lost-lfs", false, "for a plain project, go on without old LFS versions that the source has lost")
	return cmd
}
