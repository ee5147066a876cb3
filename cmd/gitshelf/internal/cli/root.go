// Package cli is the gitshelf command line. Results go to stdout, notices and
// errors to stderr.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/serve"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/version"
)

// exitStatus ends the program with the status of one that it ran, and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	err := execute(ctx, Command())
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	printer{stderr: os.Stderr, json: refusal.AsksForJSON(os.Args[1:])}.fail(err)
	return 1
}

// execute gives the usage errors that cobra words itself a code and a fix.
func execute(ctx context.Context, root *cobra.Command) error {
	accepted := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		accepted = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !accepted {
		if message, fix := refusal.Split(err.Error()); fix == "" {
			return usageError(cmd, "%s", message)
		}
	}
	return err
}

// Command returns the root command.
func Command() *cobra.Command {
	root := group(&cobra.Command{
		Use:   "gitshelf",
		Short: "A git server for what coding agents know",
		Long: `A git server for what coding agents know.

Commands find the server by --url or GITSHELF_URL, with the token in
--token-file, GITSHELF_TOKEN or GITSHELF_TOKEN_FILE. Otherwise they use your
login, and without one, or with --data, the server that runs on the data folder,
as its admin. GITSHELF_CA_FILE adds a private certificate authority.`,
		Example: `  gitshelf serve --project acme/app
  gitshelf login https://git.example
  gitshelf clone acme/app --demand fix-login --person 'Ada <ada@example.com>'
  gitshelf events acme/app --follow`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}, serve.Command(), serve.RestoreCommand(), versionCommand(), credentialCommand(), loginCommand(), logoutCommand(), loginHelperCommand())
	for _, command := range slices.Concat([]*cobra.Command{
		projectCommand(), tokenCommand(), demandCommand(), attentionCommand(), eventsCommand(), cloneCommand(), whoamiCommand(),
		personCommand(), memberCommand(), serviceTokenCommand(), keyCommand(), auditCommand(), searchCommand(), orgCommand(),
	}, mirrorCommands(), webhookCommands(), workspaceCommands(), backupCommands(), upkeepCommands(), cockpitCommands()) {
		addServerFlags(command)
		root.AddCommand(command)
	}
	root.PersistentFlags().Bool(jsonFlag, false, "print the result, or the error, as JSON")
	root.SetVersionTemplate("gitshelf {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, "%v", err) })
	addBuiltInCommands(root)
	return root
}

// addBuiltInCommands adds cobra's own commands early, to give them examples.
func addBuiltInCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  gitshelf help project import"
		case "completion":
			group(command).Example = "  source <(gitshelf completion bash)"
			for _, shell := range command.Commands() {
				shell.Example = fmt.Sprintf("  gitshelf completion %s > gitshelf.%[1]s", shell.Name())
			}
		}
	}
}

// group makes parent a command that only holds others. Left to cobra, a
// mistyped subcommand would print help and succeed.
func group(parent *cobra.Command, children ...*cobra.Command) *cobra.Command {
	parent.AddCommand(children...)
	parent.SuggestionsMinimumDistance = 2
	parent.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		unknown := refusal.Invalid("unknown command %q", args[0])
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return unknown.Fix("did you mean %s %s?", cmd.CommandPath(), near[0])
		}
		return unknown.Fix("see %s --help", cmd.CommandPath())
	}
	parent.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return parent
}

// argsAsInUse takes the arguments that the command's Use line names. Those in
// brackets are optional.
func argsAsInUse(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) > len(names):
		return usageError(cmd, "too many arguments")
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return usageError(cmd, "%s is missing", names[len(args)])
	}
	return nil
}

func usageError(cmd *cobra.Command, format string, args ...any) error {
	return refusal.Invalid(format, args...).
		Fix("run it as %s; %s --help has examples", cmd.UseLine(), cmd.CommandPath())
}

// whoami is the result of whoami and of login under --json.
type whoami struct {
	Server string `json:"server"`
	gitshelf.Identity
}

func whoamiCommand() *cobra.Command {
	return onServer(&cobra.Command{
		Use:   "whoami",
		Short: "Show which server is in use, and who you are there",
		Example: `  gitshelf whoami
  gitshelf whoami --token-file .git/gitshelf-token`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s session, _ []string) error {
		identity, err := s.server.Whoami(ctx)
		if err != nil {
			return err
		}
		rows := []row{
			{"server", s.server.URL.String()},
			{"token", identity.Actor.Token},
			{"access", string(identity.Access)},
			{"organisation", identity.Org},
			{"project", identity.Project},
			{"demand", identity.Actor.Demand},
			{"person", formatPerson(identity.Actor.Person)},
			{"id", identity.Account},
			{"groups", strings.Join(identity.Groups, ", ")},
			{"agent", identity.Actor.Agent},
			{"paths", strings.Join(identity.Paths, ", ")},
			{"expires", formatTime(identity.ExpiresAt)},
		}
		return s.result(whoami{s.server.URL.String(), identity}, filled(rows...)...)
	})
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Example:           "  gitshelf version",
		Args:              argsAsInUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return newPrinter(cmd).result(struct {
				Version string `json:"version"`
			}{version.String()}, row{"gitshelf " + version.String()})
		},
	}
}

const (
	urlFlag       = "url"
	tokenFileFlag = "token-file"
	dataFlag      = "data"
)

// session is one run of a command against a server.
type session struct {
	printer
	server *remote.Server
}

// action is the body of a command that uses a server.
type action func(ctx context.Context, s session, args []string) error

// onServer completes cmd with the checking of its arguments and the finding of its server.
func onServer(cmd *cobra.Command, act action) *cobra.Command {
	cmd.Args = argsAsInUse
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = completeArgs(liveProjects)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := remote.Find(serverFlags(cmd))
		if err != nil {
			return err
		}
		return server.Explain(act(cmd.Context(), session{newPrinter(cmd), server}, args))
	}
	return cmd
}

func addServerFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.String(urlFlag, "", "the server's `URL` (GITSHELF_URL)")
	flags.String(tokenFileFlag, "", "read the token from `FILE` (GITSHELF_TOKEN_FILE)")
	flags.String(dataFlag, "", "use the server that runs on the data folder `DIR` (GITSHELF_DATA)")
}

func serverFlags(cmd *cobra.Command) remote.Flags {
	value := func(name string) string { return cmd.Flag(name).Value.String() }
	return remote.Flags{URL: value(urlFlag), TokenFile: value(tokenFileFlag), Data: value(dataFlag)}
}
