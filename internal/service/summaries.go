package service

import (
	"context"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/engine"
)

// ProjectSummary is a project as a list shows it.
type ProjectSummary struct {
	gitshelf.Project
	// LastPush is nil before the first.
	LastPush *gitshelf.Event
	Mirrors  []gitshelf.MirrorStatus
}

// ProjectSummaries lists the caller's projects whose names contain a text. It
// reads nothing more of those that are not on the page, and opens no repository.
func (s *Service) ProjectSummaries(ctx context.Context, call Call, containing string, page Page) ([]ProjectSummary, string, error) {
	summaries, next, err := listPage(page, func(limit int) ([]gitshelf.Project, error) {
		return s.projectsContaining(ctx, call, strings.ToLower(containing), Page{After: page.After, Limit: limit})
	}, func(project gitshelf.Project) (ProjectSummary, string) {
		return ProjectSummary{Project: project}, project.Name
	})
	for i := 0; err == nil && i < len(summaries); i++ {
		err = s.summarize(ctx, &summaries[i])
	}
	return summaries, next, err
}

func (s *Service) projectsContaining(ctx context.Context, call Call, text string, page Page) (found []gitshelf.Project, _ error) {
	wanted := page.Limit
	if text != "" {
		page.Limit = maxPageLimit
	}
	for {
		projects, next, err := s.Projects(ctx, call, false, page)
		found = append(found, slices.DeleteFunc(projects, func(p gitshelf.Project) bool { return !strings.Contains(p.Name, text) })...)
		if page.After = next; err != nil || next == "" || len(found) >= wanted {
			return found, err
		}
	}
}

func (s *Service) summarize(ctx context.Context, summary *ProjectSummary) error {
	pushes, _, err := s.journal.Events(ctx, summary.UID, journal.EventQuery{Type: gitshelf.EventPush, Latest: true, Limit: 1})
	if err != nil {
		return err
	}
	if len(pushes) > 0 {
		summary.LastPush = &pushes[0]
	}
	mirrors, err := s.journal.Mirrors(ctx, summary.UID)
	for _, mirror := range mirrors {
		summary.Mirrors = append(summary.Mirrors, engine.Status(journal.Project{Project: summary.Project}, mirror, s.now()))
	}
	return err
}

// ManagedOrgs names the organisations in which a membership makes the caller an admin.
func (s *Service) ManagedOrgs(ctx context.Context, call Call) (orgs []string, _ error) {
	if call.Account == "" {
		return nil, nil
	}
	members, err := s.journal.Members(ctx, journal.MemberQuery{Principals: call.Principals()})
	for _, member := range members {
		if member.Org != "" && member.Access == gitshelf.AccessAdmin {
			orgs = append(orgs, member.Org)
		}
	}
	slices.Sort(orgs)
	return slices.Compact(orgs), err
}
