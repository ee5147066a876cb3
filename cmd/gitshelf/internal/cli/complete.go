package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/remote"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
)

// completionTimeout keeps a server that is down from freezing the shell.
const completionTimeout = 3 * time.Second

// candidates lists the values of one argument, given those before it.
type candidates func(ctx context.Context, server *remote.Server, args []string) ([]string, error)

// completeArgs completes each argument from its own source. A nil source leaves
// the argument to the shell's file names.
func completeArgs(sources ...candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(sources) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		source := sources[len(args)]
		if source == nil {
			return nil, cobra.ShellCompDirectiveDefault
		}
		server, err := remote.Find(serverFlags(cmd))
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		values, _ := source(ctx, server, args) // there is nowhere to show an error
		return slices.DeleteFunc(values, func(value string) bool {
			return !strings.HasPrefix(value, typed) || value != text.Line(value)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func liveProjects(ctx context.Context, server *remote.Server, _ []string) ([]string, error) {
	projects, err := server.ListProjects(ctx)
	return each(projects, projectName), err
}

func deletedProjects(ctx context.Context, server *remote.Server, _ []string) ([]string, error) {
	projects, err := server.ListDeletedProjects(ctx)
	return each(projects, projectName), err
}

func projectName(project gitshelf.Project) string { return project.Name }

func people(ctx context.Context, server *remote.Server, _ []string) ([]string, error) {
	accounts, err := server.ListPeople(ctx)
	return each(accounts, func(account gitshelf.Account) string { return cmp.Or(account.Person().Email, account.ID) }), err
}

func demandIDs(ctx context.Context, server *remote.Server, args []string) ([]string, error) {
	demands, err := server.ListDemands(ctx, args[0])
	return each(demands, func(demand gitshelf.Demand) string { return demand.ID }), err
}

func tokenIDs(ctx context.Context, server *remote.Server, args []string) ([]string, error) {
	tokens, err := server.ListTokens(ctx, args[0], client.TokenFilter{})
	return each(tokens, func(token gitshelf.Token) string { return token.ID }), err
}

// choiceFlag adds a flag whose usual values complete. The server judges the value.
func choiceFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, choices ...T) {
	cmd.Flags().Var(stringValue[T]{value}, name, usage)
	words := each(choices, func(choice T) string { return string(choice) })
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// stringValue binds a flag to a variable of a named string type.
type stringValue[T ~string] struct{ target *T }

func (v stringValue[T]) String() string { return string(*v.target) }
func (v stringValue[T]) Type() string   { return "string" }

func (v stringValue[T]) Set(value string) error {
	*v.target = T(value)
	return nil
}

func each[In, Out any](items []In, convert func(In) Out) []Out {
	converted := make([]Out, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
