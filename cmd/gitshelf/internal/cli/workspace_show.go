package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
)

func workspaceList() *cobra.Command {
	return onManager(&cobra.Command{
		Use:     "list",
		Short:   "List the sandboxes",
		Example: "  gitshelf workspace list",
	}, optionalConfig, func(ctx context.Context, m managed, _ []string) error {
		sandboxes, err := m.manager.List(ctx)
		if err != nil {
			return err
		}
		return m.printSandboxes(sandboxes)
	})
}

func workspaceShow() *cobra.Command {
	return onSandboxes(&cobra.Command{
		Use:     "show NAME",
		Short:   "Show a sandbox, with the path of each slot",
		Example: "  gitshelf workspace show fix-login",
	}, func(ctx context.Context, m managed, args []string) error {
		sandbox, err := m.manager.Get(ctx, args[0])
		if err != nil {
			return err
		}
		return m.printSandbox(sandbox)
	})
}

func workspaceWatch() *cobra.Command {
	return onSandboxes(&cobra.Command{
		Use:     "watch NAME",
		Short:   "Print a line each time a sandbox changes, until it is deleted",
		Example: "  gitshelf workspace watch fix-login --json",
	}, func(ctx context.Context, m managed, args []string) error {
		for sandbox, err := range m.manager.Watch(ctx, args[0]) {
			if ctx.Err() != nil { // an interrupt is how a watch ends
				return nil
			}
			if err == nil {
				err = m.result(sandbox, row{sandbox.Name, formatSandboxState(sandbox), formatSlots(sandbox)})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func workspaceLogs() *cobra.Command {
	return onSandboxes(&cobra.Command{
		Use:     "logs NAME",
		Short:   "Print the output of a sandbox's command",
		Example: "  gitshelf workspace logs fix-login",
	}, func(ctx context.Context, m managed, args []string) error {
		if !m.json {
			return m.manager.Logs(ctx, args[0], m.stdout)
		}
		var output strings.Builder
		if err := m.manager.Logs(ctx, args[0], &output); err != nil {
			return err
		}
		return m.printJSON(struct {
			Output string `json:"output"`
		}{output.String()})
	})
}

func (p printer) printSandboxes(sandboxes []gitshelf.Sandbox) error {
	header := row{"NAME", "WORKSPACE", "STATE", "BRANCH", "SLOTS", "PROJECT", "CREATED"}
	return printList(p, "sandboxes", append([]gitshelf.Sandbox{}, sandboxes...), header, func(s gitshelf.Sandbox) row {
		for _, warning := range s.Warnings {
			p.warn(s.Name + ": " + warning)
		}
		return row{s.Name, s.Workspace, formatSandboxState(s), s.Branch, formatSlots(s), s.ProjectName, formatTime(s.CreatedAt)}
	})
}

func (p printer) printSandbox(s gitshelf.Sandbox) error {
	p.warn(s.Warnings...)
	rows := []row{
		{"name", s.Name}, {"workspace", s.Workspace}, {"state", formatSandboxState(s)}, {"reason", s.Reason}, {"branch", s.Branch},
		{"project", s.ProjectName}, {"demand", s.Demand}, {"shelf", s.Project}, {"parked", s.Parked}, {"node", s.Node}, {"work", s.Work},
		{"saved", formatTime(s.SavedAt)}, {"unsaved", s.Unsaved},
	}
	for _, slot := range s.Slots {
		rows = append(rows, row{"slot " + slot.Name, slot.Path}, row{"review " + slot.Name, slot.Review})
		if slot.Stale {
			p.warn(fmt.Sprintf("the slot %s is stale: %s", slot.Name, slot.StaleReason))
		}
	}
	return p.result(s, filled(rows...)...)
}

func formatSandboxState(s gitshelf.Sandbox) string {
	if s.ExitStatus != nil {
		return string(s.State) + " (exit " + strconv.Itoa(*s.ExitStatus) + ")"
	}
	return string(s.State)
}

func formatSlots(s gitshelf.Sandbox) string {
	return strings.Join(each(s.Slots, func(slot gitshelf.SandboxSlot) string {
		if slot.Stale {
			return slot.Name + " (stale)"
		}
		return slot.Name
	}), ", ")
}
