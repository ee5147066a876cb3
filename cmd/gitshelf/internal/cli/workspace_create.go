package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/workspace"
)

func workspaceCreate() *cobra.Command {
	var request workspace.Request
	var person string
	var inputs []string
	cmd := onDefinitions(&cobra.Command{
		Use:   "create DEFINITION",
		Short: "Start a sandbox from a definition",
		Example: `  gitshelf workspace create dev --name fix-login --input repo=https://github.com/acme/app.git
  gitshelf workspace create review --name pr-12 --review-sha 4f2a9c1 --project acme/app --person 'Ada <ada@example.com>'`,
	}, func(ctx context.Context, m managed, args []string) (err error) {
		request.Definition = args[0]
		if request.Name == "" {
			return refusal.Invalid("a sandbox needs a name").Fix("add --name NAME, such as --name fix-login")
		}
		if request.Person, err = parsePerson(person); err != nil {
			return err
		}
		if request.Inputs, err = parseInputs(inputs); err != nil {
			return err
		}
		sandbox, err := m.manager.Create(ctx, request, m.progress())
		if err != nil {
			return err
		}
		return m.printSandbox(sandbox)
	})
	flags := cmd.Flags()
	flags.StringVar(&request.Name, "name", "", "the sandbox's `NAME`")
	flags.StringVar(&request.Branch, "branch", "", "the `BRANCH` to work on in every slot (default gitshelf/NAME)")
	flags.StringVar(&request.ReviewSHA, "review-sha", "", "also check out this `COMMIT`, in each slot that has it")
	flags.StringArrayVar(&inputs, "input", nil, "an input of the definition, as `KEY=VALUE`; repeatable")
	flags.StringVar(&request.Project, "project", "", "clone the shelf of `ORG/NAME` (default the config's project)")
	flags.StringVar(&request.Demand, "demand", "", "the `ID` of the unit of work (default NAME)")
	flags.StringVar(&person, "person", "", "who asked for the work, as `'NAME <EMAIL>'`")
	return cmd
}

func parseInputs(pairs []string) (map[string]string, error) {
	inputs := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, refusal.Invalid("an --input has no key").Fix("write it as --input KEY=VALUE")
		}
		if _, twice := inputs[key]; twice {
			return nil, refusal.Invalid("the input %.80q is given twice", key).Fix("give it once")
		}
		inputs[key] = value
	}
	return inputs, nil
}

func workspaceSuspend() *cobra.Command {
	var force bool
	cmd := onSandboxes(&cobra.Command{
		Use:     "suspend NAME",
		Short:   "Save a sandbox's work, and stop it",
		Example: "  gitshelf workspace suspend fix-login",
	}, func(ctx context.Context, m managed, args []string) error {
		sandbox, err := m.manager.Suspend(ctx, args[0], workspace.StopOptions{Force: force})
		if err != nil {
			return err
		}
		return m.printEnded("Suspended", sandbox)
	})
	addForceFlag(cmd, &force)
	return cmd
}

func workspaceResume() *cobra.Command {
	return onSandboxes(&cobra.Command{
		Use:     "resume NAME",
		Short:   "Start a sandbox again, with its saved work",
		Example: "  gitshelf workspace resume fix-login",
	}, func(ctx context.Context, m managed, args []string) error {
		sandbox, err := m.manager.Resume(ctx, args[0], workspace.ResumeOptions{Progress: m.progress()})
		if err != nil {
			return err
		}
		return m.printSandbox(sandbox)
	})
}

func workspaceDelete() *cobra.Command {
	var force bool
	cmd := onSandboxes(&cobra.Command{
		Use:     "delete NAME",
		Short:   "Remove a sandbox, and park what it never pushed to its shelf",
		Example: "  gitshelf workspace delete fix-login\n  gitshelf workspace delete fix-login --force",
	}, func(ctx context.Context, m managed, args []string) error {
		sandbox, err := m.manager.Delete(ctx, args[0], workspace.StopOptions{Force: force})
		if err != nil {
			return err
		}
		return m.printEnded("Deleted", sandbox)
	})
	addForceFlag(cmd, &force)
	return cmd
}

func addForceFlag(cmd *cobra.Command, force *bool) {
	cmd.Flags().BoolVar(force, "force", false, "go on even if work is unpublished, or cannot be saved")
}

func (p printer) printEnded(how string, sandbox gitshelf.Sandbox) error {
	p.warn(sandbox.Warnings...)
	p.notice("%s %s.", how, sandbox.Name)
	if sandbox.Parked != "" {
		p.notice("Its unpushed work on %s is parked at %s.", sandbox.ProjectName, sandbox.Parked)
	}
	switch {
	case sandbox.Saved == "":
	case sandbox.State == gitshelf.SandboxSuspended:
		p.notice("Its unpublished work is saved, and comes back with: gitshelf workspace resume %s", sandbox.Name)
	default:
		p.notice("Its save of %s stays. To take it as a branch, run in a clone: %s", formatTime(sandbox.SavedAt), savesCommand("recover", sandbox.Name, sandbox.ProjectName))
	}
	return p.result(sandbox)
}

func workspacePush() *cobra.Command {
	var request gitshelf.PushRequest
	cmd := onSandboxes(&cobra.Command{
		Use:     "push NAME",
		Short:   "Publish a slot's branch, with a credential that the sandbox never sees",
		Example: "  gitshelf workspace push fix-login --slot app",
	}, func(ctx context.Context, m managed, args []string) error {
		request.Progress = m.progress()
		published, err := m.manager.Push(ctx, args[0], request)
		if err != nil {
			return err
		}
		for _, note := range published.Notes {
			m.notice("%s", note)
		}
		return m.result(published, row{published.Summary})
	})
	cmd.Flags().StringVar(&request.Slot, "slot", "", "the `SLOT` to publish; needed when the workspace pushes several")
	cmd.Flags().StringVarP(&request.Message, "message", "m", "", "the `MESSAGE` of the one commit, when the workspace squashes")
	cmd.Flags().BoolVar(&request.Force, "force", false, "drop work that this sandbox published, or bring back a deleted branch; never overwrites others' commits")
	return cmd
}
