package shelf

import (
	"context"
	"flag"
	"io"
	"os"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
	"github.com/gitshelf/gitshelf/internal/sandbox/bridge"
	"github.com/gitshelf/gitshelf/internal/sandbox/loading"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
)

// The command lines of MCP and Search.
const (
	MCPUsage    = "mcp [--shelf DIR]"
	SearchUsage = "search [--path FOLDER] [--limit N] [--offset N] WORDS..."
)

const mcpHelp = `Serve the shelf's tools to an agent, over the Model Context Protocol on stdin and
stdout: search, read, brief, remember, revise, write and note. setup registers this.

  --shelf DIR  the clone whose server and credential to use
  --spec FILE  the sandbox's spec, for its slots: lessons are compared with their code,
               and they have pr_open, pr_show and pr_comment; default $GITSHELF_SPEC`

const searchHelp = `Search the server's shelf, and print the best passages. Ask a question, or give a
few words or a "phrase in quotes".`

// findProject reaches the server through the clone at dir, or through the usual one if that is "".
func findProject(ctx context.Context, dir string, notices io.Writer) (api.Project, error) {
	var c *checkout
	var err error
	if dir == "" {
		c, err = find(ctx, notices)
	} else if c, err = open(ctx, dir, notices); err != nil {
		err = refusal.Invalid("%q is no clone: %s", dir, err.Error()).Fix("run gitshelf-sandbox setup in the shelf's clone")
	}
	if err != nil {
		return api.Project{}, err
	}
	return api.OfClone(ctx, c.Git, c.remote)
}

// MCP is the command that serves an agent on stdio.
func MCP(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("mcp", flag.ContinueOnError)
	dir, specFile := flags.String(loading.ShelfFlag, "", ""), flags.String(loading.SpecFlag, "", "")
	if helped, err := parse(flags, args, MCPUsage, mcpHelp, stdout); helped || err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return misused("mcp takes only flags", MCPUsage)
	}
	// Some agents start an MCP server without their environment, and lessons are compared with the spec's slots.
	if *specFile != "" {
		if err := os.Setenv(sandbox.SpecVariable, *specFile); err != nil {
			return err
		}
	}
	project, err := findProject(ctx, *dir, stderr)
	if err != nil {
		return err
	}
	spec, _ := sandbox.LoadFrom(*specFile) // outside a sandbox there is none, and no slot
	return bridge.Serve(ctx, project, stdin, stdout, stderr, pr.Tools(spec)...)
}

// parseWords is parse for a command that takes text, which its flags may also follow.
func parseWords(flags *flag.FlagSet, args []string, usage, help string, stdout io.Writer) (words []string, helped bool, err error) {
	for len(args) > 0 {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		count := 1
		switch {
		case args[0] == "--":
			return append(words, args[1:]...), false, nil
		// Text may start with a dash, as a list does.
		case !strings.HasPrefix(args[0], "-") || name == "" || strings.ContainsAny(name, " \n"):
			words, args = append(words, args[0]), args[1:]
			continue
		case !hasValue:
			count = min(2, len(args))
		}
		if helped, err := parse(flags, args[:count], usage, help, stdout); helped || err != nil {
			return nil, helped, err
		}
		args = args[count:]
	}
	return words, false, nil
}

// Search is the command that prints a shelf's best matches.
func Search(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("search", flag.ContinueOnError)
	path, limit, offset := flags.String("path", "", ""), flags.Int("limit", 0, ""), flags.Int("offset", 0, "")
	words, helped, err := parseWords(flags, args, SearchUsage, searchHelp, stdout)
	if helped || err != nil {
		return err
	}
	query := strings.Join(words, " ")
	if strings.TrimSpace(query) == "" {
		return misused("there is nothing to search for", SearchUsage)
	}
	return callTool(ctx, "search", map[string]any{"query": query, "path": *path, "limit": *limit, "offset": *offset}, stdout, stderr)
}

func callTool(ctx context.Context, name string, arguments map[string]any, stdout, stderr io.Writer) error {
	project, err := findProject(ctx, "", stderr)
	if err != nil {
		return err
	}
	answer, err := bridge.CallTool(ctx, project, name, arguments, stderr)
	if err == nil {
		_, err = io.WriteString(stdout, answer)
	}
	return err
}
