package shelf

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
)

// ProposalsUsage is the command line of Proposals.
const ProposalsUsage = "proposals"

const proposalsHelp = `List this demand's proposed changes to rules and other instructions, each with
a person's answer if it has one.`

var proposalInNote = regexp.MustCompile(`proposal ([0-9a-f-]{36})`)

// Proposals is the command that says what became of a demand's proposals.
func Proposals(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("proposals", flag.ContinueOnError)
	if helped, err := parse(flags, args, ProposalsUsage, proposalsHelp, stdout); helped || err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return misused("proposals takes no arguments", ProposalsUsage)
	}
	project, err := findProject(ctx, "", stderr)
	if err != nil {
		return err
	}
	identity, err := api.Call[gitshelf.Identity](ctx, project, api.Request{Method: "GET", Path: "/whoami", OfServer: true})
	if err != nil {
		return err
	}
	var found bool
	for query := (url.Values{"demand": {identity.Actor.Demand}}); ; {
		page, err := api.Call[wire.AttentionList](ctx, project, api.Request{Method: "GET", Path: "/attention?" + query.Encode()})
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			if item.Kind == gitshelf.AttentionProposal {
				found = true
				fmt.Fprintln(stdout, describeProposal(item))
			}
		}
		if page.Next == "" {
			break
		}
		query.Set("after", page.Next)
	}
	if !found {
		fmt.Fprintln(stderr, "There are no proposals.")
	}
	return nil
}

func describeProposal(item gitshelf.AttentionItem) string {
	outcome := "was " + string(item.Decision)
	switch {
	case item.State != gitshelf.AttentionResolved:
		outcome = "waits for a person"
	case item.Edited:
		outcome += ", with edits"
	case item.Reason != "":
		outcome += fmt.Sprintf(": %q", item.Reason)
	}
	return fmt.Sprintf("Proposal %s, for %s, %s.", item.ID, listPaths(item.Paths), outcome)
}

// awaitedFile lists the proposals that sync made and has not seen decided. With none, sync asks nothing.
func (c *checkout) awaitedFile() string { return filepath.Join(c.GitDir, "gitshelf-proposals") }

func (c *checkout) awaited() []string {
	ids, _ := os.ReadFile(c.awaitedFile()) // most clones have proposed nothing
	return strings.Fields(string(ids))
}

func (c *checkout) await(ids []string) {
	slices.Sort(ids)
	if err := os.WriteFile(c.awaitedFile(), []byte(strings.Join(slices.Compact(ids), "\n")), 0o600); err != nil {
		c.notice("Could not note which proposals wait (%v). See them with: gitshelf-sandbox proposals", err)
	}
}

// relay prints what the server said of a push, and notes the proposals that it names.
func (c *checkout) relay(said string) {
	fmt.Fprint(c.notices, said)
	for _, match := range proposalInNote.FindAllStringSubmatch(said, -1) {
		c.await(append(c.awaited(), match[1]))
	}
}

// tellDecisions prints each answer once. One that cannot be read now is asked for at the next sync.
func (c *checkout) tellDecisions(ctx context.Context, stdout io.Writer) {
	ids := c.awaited()
	if len(ids) == 0 {
		return
	}
	project, err := api.OfClone(ctx, c.Git, c.remote)
	if err != nil {
		return
	}
	c.await(slices.DeleteFunc(ids, func(id string) bool {
		item, err := api.Call[gitshelf.AttentionItem](ctx, project, api.Request{Method: "GET", Path: "/attention/" + url.PathEscape(id)})
		if err != nil || item.State != gitshelf.AttentionResolved {
			return errors.Is(err, gitshelf.ErrNotFound)
		}
		fmt.Fprintln(stdout, describeProposal(item))
		return true
	}))
}
