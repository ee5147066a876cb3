package orgrules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/rule"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/workqueue"
)

const (
	// parallelLandings is how many of an organisation's shelves are written at once.
	// It hides the wait for the disk, and leaves most of the server to pushes.
	parallelLandings = 4
	sweepEvery       = 30 * time.Second
	// welcomePatience bounds how long the creator of a shelf waits for its rules.
	welcomePatience = 10 * time.Second
)

// New returns a service that takes up its backlog at Start, and works until Close.
func New(lifetime context.Context, config Config) *Service {
	s := &Service{Config: config, started: make(chan struct{})}
	s.pool = workqueue.Start(lifetime, workqueue.Config[string]{
		Work: s.work, Due: s.due, Sweep: sweepEvery, Backoff: timing.Backoff{First: time.Second, Longest: sweepEvery}, Log: s.Log,
		Share: &workqueue.Share[string]{Leases: s.Leases, Name: func(org string) string { return "org rules " + org }, Look: s.look},
	})
	return s
}

// Start lets the workers begin, which may write at once.
func (s *Service) Start() { close(s.started) }

// Close cancels the deliveries under way, and waits for them.
func (s *Service) Close() { s.pool.Close() }

// Written implements write.Subscriber. It wakes a worker only if it must, since that reads the rows of a whole organisation.
func (s *Service) Written(w journal.Write) {
	isSource := s.sources.get(w.Project.UID)
	for _, event := range w.Events {
		byServer := event.Actor.Token == ""
		if !byServer && w.Project.Kind == gitshelf.KindShelf && matters(event, isSource) {
			s.pool.Hurry(access.OrgOf(w.Project.Name))
			return
		}
	}
}

func matters(event gitshelf.Event, isSource bool) bool {
	switch event.Type {
	case gitshelf.EventProjectUpdated, gitshelf.EventProjectDeleted, gitshelf.EventProjectUndeleted, gitshelf.EventProjectPurged:
		return true
	}
	isRule := func(p gitshelf.PathChange) bool { return strings.HasPrefix(p.Path, rule.Folder) }
	return isSource && (event.Truncated || slices.ContainsFunc(event.Paths, isRule))
}

// Recheck implements write.Subscriber. The server that wrote hands the rules out, and a sweep takes over if it dies.
func (s *Service) Recheck(func(projectUID string) bool) {}

// Welcome gives a new shelf its rules, so that its first agent has them. What fails is left to the worker.
func (s *Service) Welcome(ctx context.Context, created gitshelf.Project) {
	ctx, cancel := context.WithTimeout(ctx, welcomePatience)
	defer cancel()
	if err := s.welcome(ctx, created); err != nil {
		s.pool.Hurry(access.OrgOf(created.Name))
	}
}

func (s *Service) welcome(ctx context.Context, created gitshelf.Project) error {
	row, err := s.Journal.OrgShelf(ctx, access.OrgOf(created.Name))
	if err != nil || !row.GivesTo(created) {
		return err
	}
	rules, err := s.read(ctx, row)
	if err != nil {
		return err
	}
	project, err := s.Journal.Project(ctx, created.UID)
	if err != nil {
		return err
	}
	return s.deliver(ctx, rules, project)
}

// due lists the organisations that may have work; look says whether they do.
func (s *Service) due(ctx context.Context) ([]string, error) {
	select {
	case <-s.started:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	rows, err := s.Journal.OrgShelves(ctx)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	orgs := map[string]bool{}
	for _, row := range rows {
		orgs[row.Org] = true
	}
	if !s.sweptAll {
		// Just before a crash, a shelf may have been undeleted into an organisation that has no row.
		projects, err := s.Journal.Projects(ctx, journal.ProjectQuery{})
		if err != nil {
			return nil, err
		}
		for _, project := range projects {
			if project.Inherited != (journal.Inherited{}) {
				orgs[access.OrgOf(project.Name)] = true
			}
		}
		s.sweptAll = true
	}
	return slices.Collect(maps.Keys(orgs)), nil
}

func (s *Service) look(ctx context.Context, org string) (workqueue.Standing, error) {
	wanted, behind, err := s.backlog(ctx, org)
	return workqueue.Standing{
		Due: len(behind) > 0 || s.mayHavePurged(wanted), Settings: wanted.SourceUID, Asked: wanted.source.Seq,
	}, err
}

// backlog puts those first that have waited longest, so that a stream of changes starves no shelf.
func (s *Service) backlog(ctx context.Context, org string) (goal, []journal.Project, error) {
	wanted, err := s.currentGoal(ctx, org)
	if err != nil {
		return wanted, nil, err
	}
	projects, err := s.Journal.Projects(ctx, journal.ProjectQuery{Org: org})
	projects = slices.DeleteFunc(projects, func(project journal.Project) bool {
		return !wanted.isDue(project) || s.refused.get(project.UID).stands(wanted.versionFor(project), project, s.Now())
	})
	slices.SortStableFunc(projects, func(a, b journal.Project) int { return a.Inherited.At.Compare(b.Inherited.At) })
	return wanted, projects, err
}

// work returns nil when no shelf of the organisation is behind, but for those that refuse the rules.
func (s *Service) work(ctx context.Context, org string) error {
	for {
		wanted, behind, err := s.backlog(ctx, org)
		if err == nil && len(behind) > 0 {
			err = s.deliverAll(ctx, wanted.OrgShelf, behind)
		}
		if errors.Is(err, errOutdated) {
			continue
		}
		if err = errors.Join(err, s.reportPurges(ctx, wanted)); err != nil && ctx.Err() == nil {
			s.Log.Warn("could not hand out an organisation's rules", "org", org, "cause", err)
		}
		return err
	}
}

// deliverAll goes on past a shelf that fails, and stops when the rules change.
func (s *Service) deliverAll(ctx context.Context, row journal.OrgShelf, behind []journal.Project) error {
	rules, err := s.read(ctx, row)
	if err != nil {
		return err
	}
	var failure error
	var once sync.Once
	// A delivery that is under way is not cancelled with the group, or a large LFS object might never arrive.
	group, outdated := errgroup.WithContext(ctx)
	group.SetLimit(parallelLandings)
	for _, project := range behind {
		if outdated.Err() != nil {
			break
		}
		group.Go(func() error {
			err := s.deliver(ctx, rules, project)
			if err != nil && !errors.Is(err, errOutdated) {
				once.Do(func() { failure = fmt.Errorf("give them to %q: %w", project.Name, err) })
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return errors.Join(failure, ctx.Err())
}
