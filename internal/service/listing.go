package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Projects lists the live projects that the caller may read, or those that the
// caller can still restore.
func (s *Service) Projects(ctx context.Context, call Call, deleted bool, page Page) ([]gitshelf.Project, string, error) {
	if call.IsDemand() && !deleted {
		own, err := s.Project(ctx, call, call.Project)
		return []gitshelf.Project{own}, "", err
	}
	var query journal.ProjectQuery
	if deleted {
		query.DeletedSince = s.now().Add(-gitshelf.UndeleteWindow)
	}
	// Deleted projects can share a name, so the cursor has the uid too.
	query.AfterName, query.AfterUID, _ = strings.Cut(page.After, "@")
	if query.AfterUID == "" && page.After != "" {
		query.AfterUID = "~"
	}
	return listPage(page, func(limit int) ([]journal.Project, error) {
		query.Limit = limit
		return s.visibleProjects(ctx, call, query)
	}, func(row journal.Project) (gitshelf.Project, string) {
		return s.view(row.Project), row.Name + "@" + row.UID
	})
}

func (s *Service) visibleProjects(ctx context.Context, call Call, query journal.ProjectQuery) ([]journal.Project, error) {
	action := auth.ManageServer
	switch {
	case call.Account != "" && !call.Admin:
		return s.memberProjects(ctx, call, query)
	case call.Org != "" && query.DeletedSince.IsZero():
		action, query.Org = auth.ReadProject, call.Org
	}
	if err := s.permit(ctx, call, action, auth.Target{Name: query.Org}); err != nil {
		return nil, err
	}
	return s.journal.Projects(ctx, query)
}

// memberProjects starts from the memberships, so that its work does not grow
// with the projects of others.
func (s *Service) memberProjects(ctx context.Context, call Call, query journal.ProjectQuery) (projects []journal.Project, _ error) {
	members, err := s.journal.Members(ctx, journal.MemberQuery{Principals: call.Principals()})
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
	if query.Org = scope.Org; scope.Org != "" {
		return s.journal.Projects(ctx, query)
	}
	project, err := s.journal.Project(ctx, scope.ProjectUID)
	if err != nil || !project.DeletedAt.IsZero() || compareToCursor(project, query.AfterName, query.AfterUID) <= 0 {
		return nil, err
	}
	return []journal.Project{project}, nil
}

func compareToCursor(project journal.Project, name, uid string) int {
	return cmp.Or(strings.Compare(project.Name, name), strings.Compare(project.UID, uid))
}
