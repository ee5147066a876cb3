package lessons

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/secretscan"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// maxSourceBytes keeps the most sources of a lesson within what front matter is parsed.
const maxSourceBytes = 340

// cleanSources gives each repository and path one spelling, which also drops a URL's user.
func cleanSources(given []gitshelf.LessonSource) (sources []gitshelf.LessonSource, _ error) {
	if len(given) == 1 && given[0] == (gitshelf.LessonSource{Path: wire.NoSource}) {
		return nil, nil
	}
	if len(given) > lesson.MaxSources {
		return nil, refusal.Invalid("a lesson can cite %d sources, and this has %d", lesson.MaxSources, len(given)).
			Fix("keep those that it depends on, or cite their folder")
	}
	for _, source := range given {
		source.Path = path.Clean(source.Path)
		if err := secretscan.Check("a source", source.Repository+"\n"+source.Path); err != nil {
			return nil, err
		}
		if source.Repository == "" {
			return nil, refusal.Invalid("the source %.300q names no repository", source.Path).
				Fix("give its repository's URL, and as version what git rev-parse HEAD:PATH prints; gitshelf-sandbox fills both in")
		}
		identity, err := repourl.ParsePrefix(source.Repository)
		if err != nil {
			return nil, err
		}
		source.Repository = string(identity)
		all := source.Repository + source.Path + source.Version + source.Commit
		if !input.IsPath(source.Path) || len(all) > maxSourceBytes || strings.ContainsFunc(all, unicode.IsControl) {
			return nil, refusal.Invalid("%.300q is no path in a repository, or too long for a source", source.Path).
				Fix("give a file or folder from the repository's root, such as src/login.go")
		}
		if !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources, nil
}

// Sources lists the code that the lessons in force cite, for a sandbox to compare with its own.
func (s *Service) Sources(ctx context.Context, call access.Call, name string) (cited []wire.CitedSource, _ error) {
	err := s.look(ctx, call, name, auth.ReadProject, func(project journal.Project, at tip) error {
		stale, err := s.Journal.StaleSources(ctx, project.UID)
		for _, source := range at.lessons.Sources() {
			cited = append(cited, wire.CitedSource{ID: source.ID, LessonSource: source.LessonSource, Stale: stale[source.ID]})
		}
		return err
	})
	return cited, err
}

// Report stores what a sandbox found on default branches, for those who have no code to look at.
// It passes over a source that no lesson cites, so reports cannot fill the journal.
func (s *Service) Report(ctx context.Context, call access.Call, name string, checks []wire.SourceCheck) error {
	return s.look(ctx, call, name, auth.WriteProject, func(project journal.Project, at tip) error {
		cited := map[string]bool{}
		for _, source := range at.lessons.Sources() {
			cited[source.ID] = true
		}
		var kept []journal.SourceCheck
		for _, check := range checks {
			if cited[check.ID] {
				// A commit can claim any date, and one in the future would outrank every later report.
				kept = append(kept, journal.SourceCheck{ID: check.ID, State: check.State, AsOf: slices.MinFunc([]time.Time{check.AsOf, s.Now()}, time.Time.Compare)})
				delete(cited, check.ID)
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return s.Journal.PutSourceChecks(ctx, project.UID, kept)
	})
}
