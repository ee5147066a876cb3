package projects

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/mirror/engine"
)

// List lists the live projects that the caller may read, or those that the
// caller can still restore.
func (s *Service) List(ctx context.Context, call access.Call, deleted bool, page input.Page) ([]gitshelf.Project, string, error) {
	if call.IsDemand() && !deleted {
		own, err := s.Get(ctx, call, call.Project)
		return []gitshelf.Project{own}, "", err
	}
	var query journal.ProjectQuery
	if deleted {
		query.DeletedSince = s.Now().Add(-gitshelf.UndeleteWindow)
	}
	// Deleted projects can share a name, so the cursor has the uid too.
	query.AfterName, query.AfterUID, _ = strings.Cut(page.After, "@")
	if query.AfterUID == "" && page.After != "" {
		query.AfterUID = "~"
	}
	return input.List(page, func(limit int) ([]journal.Project, error) {
		query.Limit = limit
		return s.visibleProjects(ctx, call, query)
	}, func(row journal.Project) (gitshelf.Project, string) {
		return s.view(row.Project), row.Name + "@" + row.UID
	})
}

func (s *Service) visibleProjects(ctx context.Context, call access.Call, query journal.ProjectQuery) ([]journal.Project, error) {
	action := auth.ManageServer
	switch {
	case call.Account != "" && !call.Admin:
		return s.memberProjects(ctx, call, query)
	case call.Org != "" && query.DeletedSince.IsZero():
		action, query.Org = auth.ReadProject, call.Org
	}
	if err := s.Access.Permit(ctx, call, action, auth.Target{Name: query.Org}); err != nil {
		return nil, err
	}
	return s.Journal.Projects(ctx, query)
}

// memberProjects starts from the memberships, so that its work does not grow
// with the projects of others.
func (s *Service) memberProjects(ctx context.Context, call access.Call, query journal.ProjectQuery) (projects []journal.Project, _ error) {
	members, err := s.Journal.Members(ctx, journal.MemberQuery{Principals: call.Principals()})
	if err != nil {
		return nil, err
	}
	seen := map[journal.Scope]bool{}
	for _, member := range members {
		mayRestore := member.Org != "" && member.Access == gitshelf.AccessAdmin
		if seen[member.Scope] || !query.DeletedSince.IsZero() && !mayRestore {
			continue
		}
		seen[member.Scope] = true
		found, err := s.projectsIn(ctx, member.Scope, query)
		if err != nil {
			return nil, err
		}
		projects = append(projects, found...)
	}
	slices.SortFunc(projects, func(a, b journal.Project) int { return compareToCursor(a, b.Name, b.UID) })
	return slices.CompactFunc(projects, func(a, b journal.Project) bool { return a.UID == b.UID }), nil
}

func (s *Service) projectsIn(ctx context.Context, scope journal.Scope, query journal.ProjectQuery) ([]journal.Project, error) {
	query.Org = scope.Org
	if scope.Org != "" {
		return s.Journal.Projects(ctx, query)
	}
	project, err := s.Journal.Project(ctx, scope.ProjectUID)
	if err != nil || !project.DeletedAt.IsZero() || compareToCursor(project, query.AfterName, query.AfterUID) <= 0 {
		return nil, err
	}
	return []journal.Project{project}, nil
}

func compareToCursor(project journal.Project, name, uid string) int {
	return cmp.Or(strings.Compare(project.Name, name), strings.Compare(project.UID, uid))
}

// Summary is a project as a list shows it.
type Summary struct {
	gitshelf.Project
	// LastPush is nil before the first.
	LastPush *gitshelf.Event
	Mirrors  []gitshelf.MirrorStatus
}

// Summaries lists the caller's projects whose names contain a text. It
// reads nothing more of those that are not on the page, and opens no repository.
func (s *Service) Summaries(ctx context.Context, call access.Call, containing string, page input.Page) ([]Summary, string, error) {
	summaries, next, err := input.List(page, func(limit int) ([]gitshelf.Project, error) {
		return s.projectsContaining(ctx, call, strings.ToLower(containing), input.Page{After: page.After, Limit: limit})
	}, func(project gitshelf.Project) (Summary, string) {
		return Summary{Project: project}, project.Name
	})
	for i := 0; err == nil && i < len(summaries); i++ {
		err = s.summarize(ctx, &summaries[i])
	}
	return summaries, next, err
}

func (s *Service) projectsContaining(ctx context.Context, call access.Call, text string, page input.Page) (found []gitshelf.Project, _ error) {
	wanted := page.Limit
	if text != "" {
		page.Limit = input.MaxLimit
	}
	for {
		projects, next, err := s.List(ctx, call, false, page)
		found = append(found, slices.DeleteFunc(projects, func(p gitshelf.Project) bool { return !strings.Contains(p.Name, text) })...)
		page.After = next
		if err != nil || next == "" || len(found) >= wanted {
			return found, err
		}
	}
}

func (s *Service) summarize(ctx context.Context, summary *Summary) error {
	pushes, _, err := s.Journal.Events(ctx, summary.UID, journal.EventQuery{Type: gitshelf.EventPush, Latest: true, Limit: 1})
	if err != nil {
		return err
	}
	if len(pushes) > 0 {
		summary.LastPush = &pushes[0]
	}
	mirrors, err := s.Journal.Mirrors(ctx, summary.UID)
	for _, mirror := range mirrors {
		summary.Mirrors = append(summary.Mirrors, engine.Status(journal.Project{Project: summary.Project}, mirror, s.Now()))
	}
	return err
}
