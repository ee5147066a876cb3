package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli/text"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// allShelves are the flags with which gitshelf search names no project.
type allShelves struct {
	all bool
	org string
}

func (a *allShelves) isAsked() bool { return a.all || a.org != "" }

// addTo follows the setting of the command's own Args.
func (a *allShelves) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.all, "all", false, "search all the shelves that you may read, and name none; --limit and --offset then count shelves")
	cmd.Flags().StringVar(&a.org, "org", "", "as --all, in the organisation `ORG` only")
	cmd.Example += "\n  gitshelf search --all retry backoff"
	ofOne := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case !a.isAsked():
			return ofOne(cmd, args)
		case len(args) == 0:
			return refusal.Invalid("WORDS is missing").Fix("run it as gitshelf search --all WORDS")
		}
		return nil
	}
}

func (a *allShelves) search(ctx context.Context, s session, words []string, query gitshelf.SearchQuery) error {
	result, err := s.server.SearchAll(ctx, gitshelf.SearchAllQuery{
		Text: strings.Join(words, " "), Org: a.org, Path: query.Path, Offset: query.Offset, Limit: query.Limit,
	})
	if err != nil {
		return err
	}
	if s.json {
		err = s.printJSON(result)
	} else {
		s.printShelves(result, query.Offset)
	}
	if err != nil || len(result.Failed) == 0 {
		return err
	}
	return refusal.New(gitshelf.ErrUnavailable, "could not search %s", formatPaths(result.Failed)).
		Fix("see why: gitshelf search %s WORDS", result.Failed[0])
}

func (p printer) printShelves(result gitshelf.SearchAllResult, offset int) {
	for _, shelf := range result.Shelves {
		for _, hit := range shelf.Hits {
			fmt.Fprint(p.stdout, text.Line(shelf.Project), "  ")
			p.printHits(gitshelf.SearchResult{Hits: []gitshelf.SearchHit{hit}}, 0)
		}
		if shelf.More {
			p.notice("%s has more.", shelf.Project)
		}
	}
	if shown := offset + len(result.Shelves); len(result.Shelves) == 0 {
		p.notice("No matches. Shelves searched: %d.", result.Searched)
	} else if shown < result.Total {
		p.notice("%d more with a match; go on with --offset %d.", result.Total-shown, shown)
	}
}
