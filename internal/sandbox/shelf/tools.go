package shelf

import (
	"context"
	"flag"
	"io"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
	"github.com/gitshelf/gitshelf/internal/sandbox/bridge"
	"github.com/gitshelf/gitshelf/internal/sandbox/loading"
	"github.com/gitshelf/gitshelf/internal/sandbox/pr"
)

// The command lines of MCP, Search and Remember.
const (
	MCPUsage      = "mcp [--shelf DIR]"
	SearchUsage   = "search [--path FOLDER] [--limit N] [--offset N] WORDS..."
	RememberUsage = "remember [--title TITLE] TEXT..."
)

const mcpHelp = `Serve the shelf's tools to an agent, over the Model Context Protocol on stdin and
stdout: search, read, brief, remember, write and note. setup registers this.

  --shelf DIR  the clone whose server and credential to use
  --spec FILE  the sandbox's spec, for pr_open, pr_show and pr_comment; default $GITSHELF_SPEC`

const searchHelp = `Search the server's shelf, and print the best passages. Ask a question, or give a
few words or a "phrase in quotes".`

const rememberHelp = `Save a lesson for later agents, as a new file in memory/. It lands at once, and
reaches this clone at the next sync. With - as TEXT, it is read from stdin.`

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
	project, err := findProject(ctx, *dir, stderr)
	if err != nil {
		return err
	}
	spec, _ := sandbox.LoadFrom(*specFile) // outside a sandbox there is none, and no slot
	return bridge.Serve(ctx, project, stdin, stdout, stderr, pr.Tools(spec)...)
}

// parseWords is parse for a command that takes text, which its flags may also follow.
func parseWords(flags *flag.FlagSet, args []string, usage, help string, stdout io.Writer) (text string, helped bool, err error) {
	var words []string
	for len(args) > 0 {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		count := 1
		switch {
		case args[0] == "--":
			return strings.Join(append(words, args[1:]...), " "), false, nil
		// Text may start with a dash, as a list does.
		case !strings.HasPrefix(args[0], "-") || name == "" || strings.ContainsAny(name, " \n"):
			words, args = append(words, args[0]), args[1:]
			continue
		case !hasValue:
			count = min(2, len(args))
		}
		if helped, err := parse(flags, args[:count], usage, help, stdout); helped || err != nil {
			return "", helped, err
		}
		args = args[count:]
	}
	return strings.Join(words, " "), false, nil
}

// Search is the command that prints a shelf's best matches.
func Search(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("search", flag.ContinueOnError)
	path, limit, offset := flags.String("path", "", ""), flags.Int("limit", 0, ""), flags.Int("offset", 0, "")
	query, helped, err := parseWords(flags, args, SearchUsage, searchHelp, stdout)
	if helped || err != nil {
		return err
	}
	if strings.TrimSpace(query) == "" {
		return misused("there is nothing to search for", SearchUsage)
	}
	return callTool(ctx, "search", map[string]any{"query": query, "path": *path, "limit": *limit, "offset": *offset}, stdout, stderr)
}

// Remember is the command that lands a lesson.
func Remember(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("remember", flag.ContinueOnError)
	title := flags.String("title", "", "")
	text, helped, err := parseWords(flags, args, RememberUsage, rememberHelp, stdout)
	if helped || err != nil {
		return err
	}
	content := []byte(text)
	if text == "-" {
		if content, err = io.ReadAll(stdin); err != nil {
			return err
		}
	}
	text, isText := textfile.Decode(content)
	switch {
	case !isText:
		return refusal.Invalid("the lesson is not UTF-8 text").Fix("convert it, as with: iconv -f ENCODING -t UTF-8")
	case strings.TrimSpace(text) == "":
		return misused("the lesson is empty", RememberUsage)
	}
	return callTool(ctx, "remember", map[string]any{"title": *title, "text": text}, stdout, stderr)
}

func callTool(ctx context.Context, name string, arguments map[string]any, stdout, stderr io.Writer) error {
	project, err := findProject(ctx, "", stderr)
	if err != nil {
		return err
	}
	answer, err := bridge.CallTool(ctx, project, name, arguments)
	if err == nil {
		_, err = io.WriteString(stdout, answer)
	}
	return err
}
