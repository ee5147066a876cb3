package shelf

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// BriefUsage is the command line of Brief.
const BriefUsage = "brief [DEMAND] [--query WORDS] [--budget BYTES] [--json]"

const briefHelp = `Print what to read before you start: the rules, the demand's own folder, and the
best matches for the query from index and memory that fit the budget. It is the
server's shelf that is read. In a sandbox, DEMAND is the sandbox's.`

var cloneURL = regexp.MustCompile(`^(https?://.+?)/([^/]+/[^/]+?)(?i:\.git)?/?$`)

// Brief is the command that prints a demand's starting package.
func Brief(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var demand string
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		demand, args = args[0], args[1:]
	} else if spec, err := sandbox.Load(); err == nil && spec.Shelf != nil {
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
	c, err := find(ctx, stderr)
	if err != nil {
		return err
	}
	parameters := url.Values{"query": {*query}, "budget": {strconv.Itoa(*budget)}}
	answer, err := c.download(ctx, "/demands/"+url.PathEscape(demand)+"/brief?"+parameters.Encode())
	if failed, ok := errors.AsType[*failure](err); ok {
		return refusal.New(gitshelf.ErrRefused, "the server gave no brief: %s", failed.said).
			Fix("check the demand's id, and that the query has a word and at most %d bytes; %s tells whether the server answers",
				wire.MaxQueryBytes, c.command("ls-remote"))
	}
	if err == nil && !*asJSON {
		var brief gitshelf.Brief
		err = json.Unmarshal(answer, &brief)
		answer = []byte(brief.Text)
	}
	if err == nil {
		_, err = stdout.Write(answer)
	}
	return err
}

// download reads a route of the project's API. git does it, since this program
// has no HTTP client, and git has the credential and the certificate authority.
func (c *checkout) download(ctx context.Context, route string) ([]byte, error) {
	remote, err := c.line(ctx, "ls-remote", "--get-url", "--", c.remote)
	if err != nil {
		return nil, err
	}
	parts := cloneURL.FindStringSubmatch(remote)
	if parts == nil {
		return nil, refusal.Invalid("this clone does not reach the server over HTTP").
			Fix("use gitshelf demand brief ORG/NAME DEMAND")
	}
	folder, err := os.MkdirTemp(c.gitDir, "gitshelf-download-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	file := filepath.Join(folder, "answer")
	request := fmt.Sprintf("get %s%s/projects/%s%s %s\n\n", parts[1], wire.Prefix, parts[2], route, file)
	if err := c.given(request).run(ctx, "remote-http", c.remote); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}
