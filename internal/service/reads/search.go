package reads

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
	"github.com/gitshelf/gitshelf/internal/repo/catalog"
	"github.com/gitshelf/gitshelf/internal/repo/odb"
	"github.com/gitshelf/gitshelf/internal/repo/search"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	defaultHits = 20
	maxHits     = 100
)

// Search ranks the documents of a shelf's main, for a caller who has no code at hand.
func (s *Service) Search(ctx context.Context, call access.Call, name string, query gitshelf.SearchQuery) (gitshelf.SearchResult, error) {
	return s.SearchFrom(ctx, call, name, query, nil)
}

// SearchFrom judges lessons by the caller's checkout. Without one, it goes by what sandboxes have reported.
func (s *Service) SearchFrom(
	ctx context.Context, call access.Call, name string, query gitshelf.SearchQuery, checkout *wire.Checkout,
) (result gitshelf.SearchResult, err error) {
	project, err := s.openSearch(ctx, call, name)
	if err != nil {
		return result, err
	}
	if query.Offset < 0 {
		return result, refusal.Invalid("offset is negative").Fix("give the number of hits that you have, or leave it out")
	}
	words, wordsErr := search.Parse(query.Text)
	limit, limitErr := input.Limit(query.Limit, defaultHits)
	if err := cmp.Or(wordsErr, limitErr); err != nil {
		return result, err
	}
	err = s.withIndex(ctx, call, project, checkout, func(tip indexedTip) (err error) {
		result, err = tip.index.Search(ctx, words, strings.Trim(query.Path, "/"), query.Offset, min(limit, maxHits))
		result.Commit = tip.commit.String()
		return err
	})
	return result, err
}

// Brief assembles what a demand starts with. The demand need not be open yet.
func (s *Service) Brief(ctx context.Context, call access.Call, name, demand string, request wire.BriefRequest) (brief gitshelf.Brief, err error) {
	project, err := s.openSearch(ctx, call, name)
	if err != nil {
		return brief, err
	}
	budget, briefing := cmp.Or(request.Budget, wire.DefaultBudget), search.Briefing{Demand: gitshelf.Demand{ID: demand}}
	if strings.TrimSpace(request.Query) != "" {
		briefing.Query, err = search.Parse(request.Query)
	}
	if err := cmp.Or(input.CheckDemandID(demand), wire.CheckBudget(budget), err); err != nil {
		return brief, err
	}
	switch opened, err := s.Journal.Demand(ctx, project.UID, demand); {
	case err == nil:
		briefing.Demand.Title, briefing.Demand.Description = opened.Title, opened.Description
	case !errors.Is(err, journal.ErrNotFound):
		return brief, err
	}
	var used []odb.ID
	err = s.withIndex(ctx, call, project, request.Checkout, func(tip indexedTip) (err error) {
		briefing.Objects, briefing.Tree = tip.browser.Store, tip.tree
		if briefing.Landings, err = tip.browser.Landings(ctx, tip.commit.String()); err != nil {
			return err
		}
		brief, err = tip.index.Brief(ctx, briefing, budget)
		brief.Commit, used = tip.commit.String(), lessonsIn(brief, tip.index.Lessons.Catalog)
		return err
	})
	if err == nil {
		s.Uses.Count(project.UID, used)
	}
	return brief, err
}

func lessonsIn(brief gitshelf.Brief, lessons *catalog.Catalog) (blobs []odb.ID) {
	for _, document := range brief.Documents {
		if l := lessons.Find(document.Path); l != nil {
			blobs = append(blobs, l.Blob)
		}
	}
	return blobs
}

// Caution says why a document of main should not be taken as it stands, or is "". checkout is as for SearchFrom.
func (s *Service) Caution(ctx context.Context, call access.Call, name, path string, checkout *wire.Checkout) (caution string, _ error) {
	project, snapshot, err := s.Access.OpenRepository(ctx, call, name, auth.ReadProject)
	if err != nil {
		return "", err
	}
	return readIn(ctx, s, call, project, snapshot, func(b browse.Browser) (string, error) {
		if project.Kind != gitshelf.KindShelf || !lesson.Is(path) {
			return "", nil
		}
		tip, err := tipOf(b)
		if err != nil {
			return "", err
		}
		view, err := s.lessonsAt(ctx, project, tip, checkout)
		return view.Caution(path), err
	})
}

func (s *Service) lessonsAt(ctx context.Context, project journal.Project, tip indexedTip, checkout *wire.Checkout) (view catalog.View, err error) {
	if view.Catalog, err = s.Catalogs.Of(ctx, project, tip.browser.Store, tip.tree); err != nil {
		return view, err
	}
	if checkout != nil {
		view.States = checkout.States
	} else if len(view.Catalog.All()) > 0 {
		view.Reported = true
		view.States, err = s.Journal.StaleSources(ctx, project.UID)
	}
	return view, err
}

func (s *Service) openSearch(ctx context.Context, call access.Call, name string) (journal.Project, error) {
	project, err := s.Access.Open(ctx, call, name, auth.ReadProject)
	if err == nil && project.Kind != gitshelf.KindShelf {
		err = refusal.Invalid("%s is a plain project, and only a shelf has search and briefs", project.Name).Fix("use git grep in a clone")
	}
	return project, err
}

type indexedTip struct {
	index        *search.Index
	browser      browse.Browser
	commit, tree odb.ID
}

// tipOf leaves the index to be opened.
func tipOf(b browse.Browser) (tip indexedTip, err error) {
	tip.browser = b
	if tip.commit, err = b.Resolve(""); err == nil {
		tip.tree, _, err = b.Store.Links(tip.commit)
	}
	return tip, err
}

// withIndex keeps the index in the bare copy, so that it goes when that does.
// A project's lock is held only while its index is opened, so searches run side by side.
func (s *Service) withIndex(ctx context.Context, call access.Call, project journal.Project, checkout *wire.Checkout, use func(indexedTip) error) error {
	unlock, err := s.indexLocks.Lock(ctx, project.UID)
	if err != nil {
		return err
	}
	unlock = sync.OnceFunc(unlock)
	defer unlock()
	// Under the lock, so that the index only moves forward.
	err = s.Serve(ctx, call, project.Name, func(b browse.Browser) error {
		tip, err := tipOf(b)
		if err != nil {
			return err
		}
		lessons, err := s.lessonsAt(ctx, project, tip, checkout)
		if err != nil {
			return err
		}
		file := filepath.Join(b.Snapshot.GitDir(), search.FileName)
		// A large shelf would never be indexed if each impatient client undid the work.
		err = s.Reserve.SpendHalf(func() (err error) {
			tip.index, err = search.Open(s.Lifetime, file, b.Store, tip.tree)
			return markFullDisk(err)
		})
		if err != nil {
			return err
		}
		unlock()
		tip.index.Lessons = lessons
		err = errors.Join(use(tip), tip.index.Close())
		if search.IsDamage(err) || tip.index.Changed && s.outdated(project) {
			err = errors.Join(err, s.removeIndex(project, file))
		}
		return err
	})
	if _, refused := errors.AsType[*gitshelf.Error](err); err != nil && !refused && s.outdated(project) {
		return refusal.New(gitshelf.ErrUnavailable, "the server's copy of %s was replaced during the search", project.Name).Fix("try again")
	}
	return err
}

func (s *Service) removeIndex(project journal.Project, file string) error {
	// Even at shutdown, since the file may hold what a purge removed.
	unlock, err := s.indexLocks.Lock(context.WithoutCancel(s.Lifetime), project.UID)
	if err != nil {
		return err
	}
	defer unlock()
	return search.Remove(file)
}

// markFullDisk translates SQLite's own code for it, behind which there is no errno.
func markFullDisk(err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code() == sqlite3.SQLITE_FULL {
		return outage.Disk.Because(err)
	}
	return err
}

// outdated reports whether history may have been replaced since project was read.
func (s *Service) outdated(project journal.Project) bool {
	now, err := s.Journal.Project(s.Lifetime, project.UID)
	return err != nil || now.Epoch != project.Epoch
}
