package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

func searchCommand() *cobra.Command {
	var query gitshelf.SearchQuery
	var everywhere allShelves
	cmd := onServer(&cobra.Command{
		Use:   "search ORG/NAME WORDS",
		Short: "Search a shelf's text, best matches first",
		Long: `Search a shelf's text, as of the last push. Give a question or a few words:
documents with any of them are ranked. A "phrase in quotes" must be there as it is.`,
		Example: `  gitshelf search acme/app how do we retry a failed refund
  gitshelf search acme/app '"connection reset" migrat*' --path memory`,
	}, func(ctx context.Context, s session, args []string) error {
		if everywhere.isAsked() {
			return everywhere.search(ctx, s, args, query)
		}
		query.Text = strings.Join(args[1:], " ")
		result, err := s.server.Search(ctx, args[0], query)
		switch {
		case err != nil:
			return err
		case s.json:
			return s.printJSON(result)
		}
		s.printHits(result, query.Offset)
		return nil
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error { return argsAsInUse(cmd, args[:min(len(args), 2)]) }
	cmd.Flags().StringVar(&query.Path, "path", "", "only this file or `FOLDER`")
	cmd.Flags().IntVar(&query.Limit, "limit", 0, "show at most `N` hits, up to 100 (default 20)")
	cmd.Flags().IntVar(&query.Offset, "offset", 0, "pass over the first `N` hits")
	everywhere.addTo(cmd)
	return cmd
}

func (p printer) printHits(result gitshelf.SearchResult, offset int) {
	if result.Partial {
		p.notice("No document has all the words. These have some.")
	}
	for _, hit := range result.Hits {
		fmt.Fprintf(p.stdout, "%s  %s\n", text.Line(hit.Path), text.Line(hit.Title))
		if hit.Caution != "" {
			fmt.Fprintf(p.stdout, "    %s\n", text.Line(hit.Caution))
		}
		if passage := strings.Join(each(hit.Snippet, func(part gitshelf.SnippetPart) string { return part.Text }), ""); passage != "" {
			fmt.Fprintf(p.stdout, "    %s\n", text.Line(passage))
		}
	}
	if shown := offset + len(result.Hits); len(result.Hits) == 0 {
		p.notice("No matches.")
	} else if shown < result.Total {
		p.notice("%d more; go on with --offset %d.", result.Total-shown, shown)
	}
}

func demandBrief() *cobra.Command {
	var request gitshelf.BriefRequest
	cmd := onServer(&cobra.Command{
		Use:   "brief ORG/NAME ID",
		Short: "Print what a demand should read before it starts",
		Long: `Print a demand's starting package as Markdown: its plan, the rules that always
apply, and the rules, lessons and index entries that match best. The demand need
not be open yet.`,
		Example:           "  gitshelf demand brief acme/app fix-login --query 'session cookie expiry' --budget 20000",
		ValidArgsFunction: completeArgs(liveProjects, demandIDs),
	}, func(ctx context.Context, s session, args []string) error {
		if err := wire.CheckBudget(request.Budget); err != nil {
			return err
		}
		brief, err := s.server.Brief(ctx, args[0], args[1], request)
		switch {
		case err != nil:
			return err
		case s.json:
			return s.printJSON(brief)
		}
		_, err = io.WriteString(s.stdout, brief.Text) // the server leaves no control character in it
		return err
	})
	cmd.Flags().StringVar(&request.Query, "query", "", "`WORDS` that say what the work is about (default: the demand's id, title and description)")
	cmd.Flags().IntVar(&request.Budget, "budget", wire.DefaultBudget, "print at most this many `BYTES`")
	return cmd
}
