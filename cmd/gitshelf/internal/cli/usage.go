package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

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
