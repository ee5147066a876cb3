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
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/repo/browse"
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

// Search ranks the documents of a shelf's main.
func (s *Service) Search(ctx context.Context, call access.Call, name string, query gitshelf.SearchQuery) (result gitshelf.SearchResult, err error) {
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
	err = s.withIndex(ctx, call, project, func(tip indexedTip) (err error) {
		result, err = tip.index.Search(ctx, words, strings.Trim(query.Path, "/"), query.Offset, min(limit, maxHits))
		result.Commit = tip.commit.String()
		return err
	})
	return result, err
}

// Brief assembles what a demand starts with. The demand need not be open yet.
func (s *Service) Brief(ctx context.Context, call access.Call, name, demand string, request gitshelf.BriefRequest) (brief gitshelf.Brief, err error) {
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
	err = s.withIndex(ctx, call, project, func(tip indexedTip) (err error) {
		briefing.Objects, briefing.Tree = tip.browser.Store, tip.tree
		if briefing.Landings, err = tip.browser.Landings(ctx, tip.commit.String()); err != nil {
			return err
		}
		brief, err = tip.index.Brief(ctx, briefing, budget)
		brief.Commit = tip.commit.String()
		return err
	})
	return brief, err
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

// withIndex keeps the index in the bare copy, so that it goes when that does.
// A project's lock is held only while its index is opened, so searches run side by side.
func (s *Service) withIndex(ctx context.Context, call access.Call, project journal.Project, use func(indexedTip) error) error {
	unlock, err := s.indexLocks.Lock(ctx, project.UID)
	if err != nil {
		return err
	}
	unlock = sync.OnceFunc(unlock)
	defer unlock()
	// Under the lock, so that the index only moves forward.
	err = s.Serve(ctx, call, project.Name, func(b browse.Browser) (err error) {
		tip := indexedTip{browser: b}
		if tip.commit, err = b.Resolve(""); err != nil {
			return err
		}
		if tip.tree, _, err = b.Store.Links(tip.commit); err != nil {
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
