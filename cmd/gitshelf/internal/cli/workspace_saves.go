package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/workspace"
)

// onSaves completes a command that works on the saves of a project, and on those of the state folder.
func onSaves(cmd *cobra.Command, act func(ctx context.Context, p printer, saves workspace.Saves, args []string) error) *cobra.Command {
	project := cmd.Flags().String("project", "", "the `ORG/NAME` that the sandbox saved to (default: that of gitshelf.yaml)")
	cmd.Args = argsAsInUse
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		saves := workspace.Saves{Project: *project}
		if saves.Project == "" {
			config, err := optionalConfig(cmd)
			if err != nil {
				return err
			}
			saves.Project = config.Project
		}
		if saves.Project != "" {
			server, err := remote.Find(serverFlags(cmd))
			if err != nil {
				return err
			}
			saves.Server = server.Client
		}
		return act(cmd.Context(), newPrinter(cmd), saves, args)
	}
	return cmd
}

func workspaceSaves() *cobra.Command {
	return onSaves(&cobra.Command{
		Use:     "saves",
		Short:   "List the work that sandboxes have saved, also those that are gone",
		Example: "  gitshelf workspace saves --project acme/app",
	}, func(ctx context.Context, p printer, saves workspace.Saves, _ []string) error {
		all, err := saves.List(ctx)
		if err != nil {
			return err
		}
		header := row{"ID", "SANDBOX", "DEMAND", "WORK", "SIZE", "SAVED", "EXPIRES"}
		return printList(p, "saves", append([]gitshelf.Save{}, all...), header, func(s gitshelf.Save) row {
			return row{s.ID, s.Sandbox, s.Demand, yesOrNo(s.HoldsWork), byteSize(s.Bytes), formatTime(s.SavedAt), formatTime(s.ExpiresAt)}
		})
	})
}

func workspaceRecover() *cobra.Command {
	var options workspace.RecoverOptions
	cmd := onSaves(&cobra.Command{
		Use:   "recover NAME",
		Short: "Take a sandbox's saved work as a branch of this clone",
		Long: `Run it in a clone of a repository that the sandbox worked on. NAME is the sandbox's,
or a save's id. The branch has the sandbox's commits, and its uncommitted files as
one more. Stashes and other branches get a branch each. Nothing is checked out.`,
		Example: "  gitshelf workspace recover fix-login --project acme/app",
	}, func(ctx context.Context, p printer, saves workspace.Saves, args []string) error {
		save, err := saves.Find(ctx, args[0])
		if err != nil {
			return err
		}
		recovered, err := saves.Recover(ctx, save, options)
		if err != nil {
			return err
		}
		p.notice("Recovered what sandbox %s had at %s.", save.Sandbox, formatTime(save.SavedAt))
		p.warn(each(save.LeftOut, func(what string) string { return "its save leaves out " + what })...)
		p.warn(each(recovered.Missing, func(what string) string { return "this clone lacks the commits for " + what })...)
		for _, url := range recovered.Elsewhere {
			p.notice("It also has work for %q.", url)
		}
		p.notice("The save stays. Once you have all that you need, give it up with: %s", savesCommand("forget", save.ID, save.Project))
		return p.result(recovered, each(recovered.Branches, func(b gitshelf.RecoveredBranch) row { return row{b.Name, b.Holds} })...)
	})
	cmd.Flags().StringVar(&options.Slot, "slot", "", "the `SLOT` whose work to take (default: the one that this clone is of)")
	cmd.Flags().BoolVar(&options.Shelf, "shelf", false, "take the work of the shelf's clone")
	cmd.Flags().StringVar(&options.Branch, "branch", "", "the `BRANCH` to make (default: recovered/NAME)")
	cmd.MarkFlagsMutuallyExclusive("slot", "shelf")
	return cmd
}

func workspaceForget() *cobra.Command {
	return onSaves(&cobra.Command{
		Use:     "forget NAME",
		Short:   "Give up a save, named by its id or its sandbox",
		Example: "  gitshelf workspace forget fix-login --project acme/app",
	}, func(ctx context.Context, p printer, saves workspace.Saves, args []string) error {
		save, err := saves.Find(ctx, args[0])
		if err == nil {
			err = saves.Forget(ctx, save)
		}
		if err != nil {
			return err
		}
		p.notice("Gave up what sandbox %s saved to %s at %s.", save.Sandbox, cmp.Or(save.Project, "the state folder"), formatTime(save.SavedAt))
		return p.result(save)
	})
}

func savesCommand(verb, name, project string) string {
	command := "gitshelf workspace " + verb + " " + name
	if project != "" {
		command += " --project " + project
	}
	return command
}
