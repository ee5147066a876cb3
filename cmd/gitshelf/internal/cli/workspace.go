package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/workspace"
)

const (
	configFlag        = "config"
	configVariable    = "GITSHELF_CONFIG"
	namespaceVariable = "GITSHELF_NAMESPACE"
	defaultConfig     = "gitshelf.yaml"
	shortConfig       = "gitshelf.yml"
	clusterTimeout    = 15 * time.Second
)

func workspaceCommands() []*cobra.Command {
	sandboxes := group(&cobra.Command{
		Use:   "workspace",
		Short: "Create sandboxes, work in them and publish their branches",
		Long: `A workspace is a definition in gitshelf.yaml, and a sandbox is one run of it.
Caches and sandboxes are kept under GITSHELF_STATE. Only a sandbox of a project
needs a server.`,
		Example: `  gitshelf workspace create dev --name fix-login --input repo=https://github.com/acme/app.git
  gitshelf workspace exec fix-login -- git -C app/gitshelf/fix-login status
  gitshelf workspace push fix-login --slot app`,
	}, workspaceCreate(), workspaceList(), workspaceShow(), workspaceWatch(), workspaceExec(), workspaceLogs(), workspacePush(), workspacePR(),
		workspaceSuspend(), workspaceResume(), workspaceDelete(), workspaceSaves(), workspaceRecover(), workspaceForget(),
		workspaceSchema(), keepCommand())
	commands := []*cobra.Command{initCommand(), upCommand(), statusCommand(), gcCommand(), sandboxes}
	for _, command := range commands {
		command.PersistentFlags().String(configFlag, "", "the `FILE` of definitions ("+configVariable+"; default "+defaultConfig+")")
	}
	return commands
}

// managed is one run of a command on the workspaces.
type managed struct {
	printer
	manager *workspace.Manager
}

type managedAction func(ctx context.Context, m managed, args []string) error

// onDefinitions completes a command that needs gitshelf.yaml.
func onDefinitions(cmd *cobra.Command, act managedAction) *cobra.Command {
	return onManager(cmd, func(cmd *cobra.Command) (workspace.Config, error) { return workspace.Load(configPath(cmd)) }, act)
}

// onSandboxes completes a command that also works where there is no gitshelf.yaml.
func onSandboxes(cmd *cobra.Command, act managedAction) *cobra.Command {
	cmd.ValidArgsFunction = completeSandbox
	return onManager(cmd, optionalConfig, func(ctx context.Context, m managed, args []string) error {
		err := act(ctx, m, args)
		if !errors.Is(err, gitshelf.ErrNotFound) || len(args) == 0 || m.manager.Config().Executor != "" || !isAbsent(configPath(cmd)) {
			return err
		}
		if _, here := m.manager.Get(ctx, args[0]); !errors.Is(here, gitshelf.ErrNotFound) {
			return err
		}
		return onCluster(cmd, act, args, err)
	})
}

// onCluster repeats a command on kubectl's cluster, if that has the sandbox which this machine lacks.
// So one that kubectl made needs no gitshelf.yaml.
func onCluster(cmd *cobra.Command, act managedAction, args []string, notHere error) error {
	manager, err := openManager(cmd, workspace.Config{Executor: "kubernetes"})
	if err != nil {
		return notHere
	}
	defer func() { _ = manager.Close() }()
	asking, cancel := context.WithTimeout(cmd.Context(), clusterTimeout)
	defer cancel()
	if _, err := manager.Get(asking, args[0]); err != nil {
		return notHere
	}
	// A script that repeats these must not reach for a stranger of the same name.
	if cmd.Name() == "delete" || cmd.Name() == "suspend" {
		return refusal.New(gitshelf.ErrNotFound, "this machine has no sandbox named %q, and kubectl's cluster has one", args[0]).
			Fix("if you mean that one, set %s to its namespace, and run this again", namespaceVariable)
	}
	return act(cmd.Context(), managed{newPrinter(cmd), manager}, args)
}

func onManager(cmd *cobra.Command, load func(*cobra.Command) (workspace.Config, error), act managedAction) *cobra.Command {
	cmd.Args = argsAsInUse
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := load(cmd)
		if err != nil {
			return err
		}
		manager, err := openManager(cmd, config)
		if err != nil {
			return err
		}
		defer func() { _ = manager.Close() }()
		return act(cmd.Context(), managed{newPrinter(cmd), manager}, args)
	}
	return cmd
}

func configPath(cmd *cobra.Command) string {
	if named := cmp.Or(cmd.Flag(configFlag).Value.String(), os.Getenv(configVariable)); named != "" {
		return named
	}
	if isAbsent(defaultConfig) && !isAbsent(shortConfig) {
		return shortConfig
	}
	return defaultConfig
}

func isAbsent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func optionalConfig(cmd *cobra.Command) (workspace.Config, error) {
	path := configPath(cmd)
	switch {
	case path != defaultConfig || !isAbsent(path):
		return workspace.Load(path)
	case os.Getenv(namespaceVariable) != "":
		return workspace.Config{Executor: "kubernetes"}, nil
	}
	return workspace.Config{}, nil
}

func completeSandbox(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	config, err := optionalConfig(cmd)
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	manager, err := openManager(cmd, config)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer func() { _ = manager.Close() }()
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	sandboxes, _ := manager.List(ctx) // there is nowhere to show an error
	return each(sandboxes, func(s gitshelf.Sandbox) string { return s.Name }), cobra.ShellCompDirectiveNoFileComp
}

func workspaceSchema() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of gitshelf.yaml",
		Example: "  gitshelf workspace schema > gitshelf.schema.json",
		Args:    argsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), workspace.Schema())
			return err
		},
	}
}
