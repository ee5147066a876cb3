package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/workspace"
)

func statusCommand() *cobra.Command {
	return onManager(&cobra.Command{
		Use:     "status",
		Short:   "Show the cached repositories and the sandboxes",
		Example: "  gitshelf status",
	}, optionalConfig, func(ctx context.Context, m managed, _ []string) error {
		status, err := m.manager.Status(ctx)
		if err != nil {
			return err
		}
		if m.json {
			return m.printJSON(status)
		}
		if err := m.printRepositories(status.Repositories); err != nil {
			return err
		}
		if err := m.printCopies(status.Repositories); err != nil {
			return err
		}
		if len(status.Repositories) > 0 {
			fmt.Fprintln(m.stdout)
		}
		return m.printSandboxes(status.Sandboxes)
	})
}

func gcCommand() *cobra.Command {
	var dryRun bool
	cmd := onDefinitions(&cobra.Command{
		Use:   "gc",
		Short: "Evict the cached repositories that nothing needs",
		Long: `Evict each cached repository that no definition binds, no live sandbox uses,
and no attach has touched within cache.ttl (7 days unless set).`,
		Example: "  gitshelf gc --dry-run\n  gitshelf gc",
	}, func(ctx context.Context, m managed, _ []string) error {
		evicted, err := m.manager.GC(ctx, workspace.GCOptions{DryRun: dryRun})
		if err != nil {
			return err
		}
		if len(evicted) > 0 && dryRun {
			m.notice("Without --dry-run, these would be evicted:")
		} else if len(evicted) > 0 {
			m.notice("Evicted:")
		}
		return printList(m.printer, "repositories to evict", append([]gitshelf.CachedRepository{}, evicted...), row{"REPOSITORY", "ATTACHED"},
			func(r gitshelf.CachedRepository) row { return row{r.Identity, formatTime(r.AttachedAt)} })
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list them, and evict nothing")
	return cmd
}

func (p printer) printRepositories(repositories []gitshelf.CachedRepository) error {
	header := row{"REPOSITORY", "STATE", "ENTRY", "BOUND", "FETCHED", "SANDBOXES", "ERROR"}
	return printList(p, "repositories", repositories, header, func(r gitshelf.CachedRepository) row {
		return row{
			r.Identity, formatCacheState(r), r.Entry, formatYes(r.Bound), formatTime(r.FetchedAt),
			strings.Join(r.Sandboxes, ","), strings.Join(strings.Fields(r.Error), " "),
		}
	})
}

// printCopies prints the repositories by node, if there are nodes.
func (p printer) printCopies(repositories []gitshelf.CachedRepository) error {
	var rows []row
	for _, r := range repositories {
		for _, c := range r.Nodes {
			rows = append(rows, row{c.Node, r.Identity, wire.CopyState(c), formatTime(c.FetchedAt), strings.Join(strings.Fields(c.Error), " ")})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	slices.SortFunc(rows, slices.Compare)
	fmt.Fprintln(p.stdout)
	return printList(p, "copies", rows, row{"NODE", "REPOSITORY", "STATE", "FETCHED", "ERROR"}, func(r row) row { return r })
}

func formatCacheState(r gitshelf.CachedRepository) string {
	probed := !r.ProbedAt.IsZero() || slices.ContainsFunc(r.Nodes, func(c gitshelf.CachedCopy) bool { return c.Probed })
	return wire.CopyState(gitshelf.CachedCopy{Probed: probed, Present: r.Present, Error: r.Error})
}

func (p printer) warnOfFailures(repositories []gitshelf.CachedRepository) {
	for _, repository := range repositories {
		if repository.Error != "" {
			p.warn(repository.URL + ": " + repository.Error)
		}
	}
}

// warn prints warnings, which may span lines.
func (p printer) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(p.stderr, "warning:", text.Block(warning))
	}
}
