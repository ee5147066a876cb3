// Package searches searches all the shelves that a caller may read.
//
// Each shelf is asked as the caller, through its own index, so there is no second
// index to keep, purge or guard. Scores from different indexes cannot be compared,
// so the hits stay grouped by shelf.
package searches

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/repo/search"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/projects"
	"github.com/gitshelf/gitshelf/internal/service/reads"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	defaultShelves, maxShelves = 20, 100
	hitsPerShelf               = 3
	// furtherHits is the size of the pages after a first that had copies in it.
	furtherHits = 25
	// parallelSearches is for the whole server, since one request may ask a thousand shelves.
	parallelSearches = 4
)

// Config is what a Service needs.
type Config struct {
	Journal interface {
		journal.Projects
		journal.OrgShelves
	}
	Projects *projects.Service
	Reads    *reads.Service
	Log      *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	Config
	slots chan struct{}
}

// New returns a service.
func New(config Config) *Service {
	return &Service{Config: config, slots: make(chan struct{}, parallelSearches)}
}

// shelf is one shelf's part in a search.
type shelf struct {
	gitshelf.Project
	// copies is the folder whose hits another shelf shows, with its slash, or "".
	copies string
	found  gitshelf.ShelfHits
	// words is how many different words match in the best of its hits' passages.
	words int
	err   error
}

// All returns a page of the caller's shelves that have a match.
func (s *Service) All(ctx context.Context, call access.Call, query gitshelf.SearchAllQuery) (gitshelf.SearchAllResult, error) {
	result := gitshelf.SearchAllResult{Shelves: []gitshelf.ShelfHits{}, Failed: []string{}}
	limit, err := check(query)
	if err != nil {
		return result, err
	}
	shelves, err := s.readable(ctx, call, strings.ToLower(query.Org))
	if err == nil {
		err = s.markCopies(ctx, shelves, query.Path)
	}
	if err == nil {
		err = s.searchEach(ctx, call, shelves, query)
	}
	if err != nil {
		return result, err
	}
	slices.SortStableFunc(shelves, better)
	for _, one := range shelves {
		switch {
		case errors.Is(one.err, gitshelf.ErrUnauthenticated):
			return gitshelf.SearchAllResult{}, one.err
		case errors.Is(one.err, gitshelf.ErrNotFound), errors.Is(one.err, gitshelf.ErrForbidden):
			// It was deleted, or closed to the caller, after it was listed.
		case one.err != nil:
			s.Log.Warn("could not search a shelf", "project", one.Name, "cause", one.err)
			result.Failed = append(result.Failed, one.Name)
		case len(one.found.Hits) > 0:
			result.Shelves = append(result.Shelves, one.found)
			fallthrough
		default:
			result.Searched++
		}
	}
	result.Total = len(result.Shelves)
	from := min(query.Offset, result.Total)
	result.Shelves = result.Shelves[from:min(from+limit, result.Total)]
	return result, nil
}

func check(query gitshelf.SearchAllQuery) (limit int, _ error) {
	if query.Offset < 0 {
		return 0, refusal.Invalid("offset is negative").Fix("give the number of shelves that you have, or leave it out")
	}
	if query.Org != "" {
		if err := input.CheckOrgName(strings.ToLower(query.Org)); err != nil {
			return 0, err
		}
	}
	_, wordsErr := search.Parse(query.Text)
	limit, limitErr := input.Limit(query.Limit, defaultShelves)
	return min(limit, maxShelves), cmp.Or(wordsErr, limitErr)
}

// better leaves ties in the order of names, so that every replica pages alike.
func better(a, b *shelf) int {
	if a.found.Partial != b.found.Partial {
		if b.found.Partial {
			return -1
		}
		return 1
	}
	return cmp.Compare(b.words, a.words)
}

// readable lists the shelves by name.
func (s *Service) readable(ctx context.Context, call access.Call, org string) (shelves []*shelf, _ error) {
	for page := (input.Page{Limit: input.MaxLimit}); ; {
		some, next, err := s.Projects.List(ctx, call, false, page)
		if err != nil {
			return nil, err
		}
		for _, project := range some {
			if project.Kind == gitshelf.KindShelf && (org == "" || access.OrgOf(project.Name) == org) {
				shelves = append(shelves, &shelf{Project: project})
			}
		}
		if next == "" {
			return shelves, nil
		}
		page.After = next
	}
}

// markCopies has an organisation's rules found once: in the shelf that they come
// from if the search covers them there, and otherwise in the first that has them.
func (s *Service) markCopies(ctx context.Context, shelves []*shelf, within string) error {
	rows, err := s.Journal.OrgShelves(ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		folder := rule.OrgFolder(row.Org) + "/"
		asksForCopies := strings.HasPrefix(strings.Trim(within, "/")+"/", folder)
		isShown := !asksForCopies && slices.ContainsFunc(shelves, func(one *shelf) bool { return one.UID == row.SourceUID })
		for _, one := range shelves {
			switch {
			case access.OrgOf(one.Name) != row.Org || !row.GivesTo(one.Project):
			case isShown:
				one.copies = folder
			default:
				project, err := s.Journal.Project(ctx, one.UID)
				if err != nil {
					return err
				}
				isShown = project.Inherited.Org == row.Org && project.Inherited.Problem == ""
			}
		}
	}
	return nil
}

func (s *Service) searchEach(ctx context.Context, call access.Call, shelves []*shelf, query gitshelf.SearchAllQuery) error {
	var running sync.WaitGroup
	for _, one := range shelves {
		select {
		case s.slots <- struct{}{}:
			running.Go(func() {
				defer func() { <-s.slots }()
				one.err = s.searchOne(ctx, call, one, query)
			})
		case <-ctx.Done():
		}
	}
	running.Wait()
	return ctx.Err()
}

func (s *Service) searchOne(ctx context.Context, call access.Call, one *shelf, all gitshelf.SearchAllQuery) error {
	query := gitshelf.SearchQuery{Text: all.Text, Path: all.Path, Limit: hitsPerShelf}
	for {
		page, err := s.Reads.Search(ctx, call, one.Name, query)
		if err != nil {
			return err
		}
		one.found.Project, one.found.Commit, one.found.Partial = one.Name, page.Commit, page.Partial
		for _, hit := range page.Hits {
			query.Offset++
			if one.copies != "" && strings.HasPrefix(hit.Path, one.copies) {
				continue
			}
			one.found.Hits, one.words = append(one.found.Hits, hit), max(one.words, matchedWords(hit))
			if len(one.found.Hits) == hitsPerShelf {
				one.found.More = query.Offset < page.Total
				return nil
			}
		}
		if len(page.Hits) == 0 || query.Offset >= page.Total {
			return nil
		}
		query.Limit = furtherHits
	}
}

func matchedWords(hit gitshelf.SearchHit) int {
	words := map[string]bool{}
	for _, part := range hit.Snippet {
		if part.Match {
			for word := range strings.FieldsSeq(strings.ToLower(part.Text)) {
				words[word] = true
			}
		}
	}
	return len(words)
}
