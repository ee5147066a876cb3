package sources

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
)

// checksPerReport keeps a report within what the API takes.
const checksPerReport = 5000

// Check compares all that the shelf's lessons cite with the code at hand, and returns that for the
// request at hand. It is nil for a caller who is in no sandbox and has no code.
//
// It also tells the server what has changed on each default branch. Nobody else
// is told of a sandbox's own work, which may never be merged.
// After an error the result has what could be checked.
func (cs Checkouts) Check(ctx context.Context, project api.Project) (*wire.Checkout, error) {
	if len(cs.all) == 0 && !cs.inSandbox {
		return nil, nil
	}
	checked := &wire.Checkout{States: map[string]gitshelf.SourceState{}}
	if len(cs.all) == 0 {
		return checked, nil
	}
	list, err := api.Call[wire.SourceList](ctx, project, api.Request{Method: "GET", Path: "/sources"})
	checkoutOf, cited := map[string]*checkout{}, map[*checkout][]wire.CitedSource{}
	for _, source := range list.Sources {
		c, known := checkoutOf[source.Repository]
		if !known {
			c = cs.of(source.Repository)
			checkoutOf[source.Repository] = c
		}
		if c != nil {
			cited[c] = append(cited[c], source)
		}
	}
	var news []wire.SourceCheck
	for c, sources := range cited {
		// A repository without a commit has nothing to compare.
		if c.git.Resolve(ctx, "HEAD") == "" {
			continue
		}
		states, judgeErr := c.judge(ctx, plain(sources), "HEAD", true)
		for i, state := range states {
			if state != "" && state != gitshelf.SourceCurrent && judgeErr == nil {
				checked.States[sources[i].ID] = state
			}
		}
		found, newsErr := c.news(ctx, sources)
		news, err = append(news, found...), errors.Join(err, judgeErr, newsErr)
	}
	for some := range slices.Chunk(news, checksPerReport) {
		// A token that only reads may not report, and the next sandbox makes up for any other failure.
		report := api.WithJSON(api.Request{Method: "PATCH", Path: "/sources"}, wire.SourceReport{Checks: some})
		_ = project.Do(ctx, report, func(io.Reader) error { return nil })
	}
	return checked, err
}

func plain(cited []wire.CitedSource) (sources []gitshelf.LessonSource) {
	for _, source := range cited {
		sources = append(sources, source.LessonSource)
	}
	return sources
}

// news returns where the default branch disagrees with what the server has been told.
func (c *checkout) news(ctx context.Context, sources []wire.CitedSource) (news []wire.SourceCheck, _ error) {
	tip := c.defaultBranch(ctx)
	if tip == "" {
		return nil, nil
	}
	states, err := c.judge(ctx, plain(sources), tip, false)
	if err != nil {
		return nil, err
	}
	seconds, err := strconv.ParseInt(c.git.Ask(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--format=%ct", tip), 10, 64)
	if err != nil {
		return nil, err
	}
	for i, state := range states {
		if told := sources[i].Stale; state.IsStale() && state != told || state == gitshelf.SourceCurrent && told != "" {
			news = append(news, wire.SourceCheck{ID: sources[i].ID, State: state, AsOf: time.Unix(seconds, 0).UTC()})
		}
	}
	return news, nil
}
