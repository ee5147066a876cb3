package shelf

import (
	"context"
	"flag"
	"io"
	"net/url"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
	"github.com/gitshelf/gitshelf/internal/sandbox/bridge"
)

// BriefUsage is the command line of Brief.
const BriefUsage = "brief [DEMAND] [--query WORDS] [--budget BYTES] [--json]"

const briefHelp = `Print what to read before you start: the rules, the demand's own folder, and the
best matches for the query from index and memory that fit the budget. It is the
server's shelf that is read. In a sandbox, DEMAND is the sandbox's.`

// Brief is the command that prints a demand's starting package.
func Brief(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var demand string
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		demand, args = args[0], args[1:]
	} else if spec, inSandbox := sandboxWithShelf(); inSandbox {
		demand = spec.Shelf.Demand
	}
	flags := flag.NewFlagSet("brief", flag.ContinueOnError)
	query, budget, asJSON := flags.String("query", "", ""), flags.Int("budget", wire.DefaultBudget, ""), flags.Bool("json", false, "")
	switch helped, err := parse(flags, args, BriefUsage, briefHelp, stdout); {
	case helped || err != nil:
		return err
	case flags.NArg() > 0:
		return misused("the demand goes first, and a query of several words in quotes", BriefUsage)
	case demand == "":
		return misused("outside a sandbox, name the demand", BriefUsage)
	}
	if err := wire.CheckBudget(*budget); err != nil {
		return err
	}
	project, err := findProject(ctx, "", stderr)
	if err != nil {
		return err
	}
	request := api.WithJSON(api.Request{Method: "POST", Path: "/demands/" + url.PathEscape(demand) + "/brief"},
		wire.BriefRequest{Query: *query, Budget: *budget, Checkout: bridge.Checkout(ctx, project, stderr)})
	if *asJSON {
		return project.Do(ctx, request, func(body io.Reader) error {
			_, err := io.Copy(stdout, body)
			return err
		})
	}
	brief, err := api.Call[gitshelf.Brief](ctx, project, request)
	if err == nil {
		_, err = io.WriteString(stdout, brief.Text)
	}
	return err
}
