package people

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// Standing is all that gives a person or a group access within a scope.
type Standing struct {
	// Name is the person's or the group's.
	Name string
	// Own is the access of their membership of the scope itself, if they have one.
	Own gitshelf.Access
	// Others are the memberships that outlast that one: of their groups, of a
	// project's organisation, and of an organisation's projects.
	Others      []gitshelf.Member
	ServerAdmin bool
}

// Standing tells an admin of a scope where someone's access to it comes from.
// A person's groups are those last seen.
func (s *Service) Standing(ctx context.Context, call access.Call, scope access.Scope, person, group string) (Standing, error) {
	opened, err := s.Access.OpenScope(ctx, call, scope)
	if err != nil {
		return Standing{}, err
	}
	account, err := s.memberAccount(ctx, call, opened, wire.MemberRequest{Person: person, Group: group})
	if err != nil {
		return Standing{}, err
	}
	standing, own := Standing{Name: group}, journal.Principal{Account: account.ID, Group: group}
	query := journal.MemberQuery{Principals: []journal.Principal{own}}
	if group == "" {
		standing.Name, standing.ServerAdmin = account.Name, s.Authority.IsAdmin(account.Account)
	}
	for _, group := range account.Groups {
		query.Principals = append(query.Principals, journal.Principal{Group: group})
	}
	rows, err := s.Journal.Members(ctx, query)
	if err != nil {
		return Standing{}, err
	}
	for _, row := range rows {
		name, err := s.overlap(ctx, opened, row.Scope)
		switch {
		case err != nil:
			return Standing{}, err
		case row.Scope == opened.Key && row.Principal == own:
			standing.Own = row.Access
		case name != "":
			standing.Others = append(standing.Others, gitshelf.Member{Scope: name, Account: row.Account, Group: row.Group, Access: row.Access})
		}
	}
	return standing, nil
}

// overlap names the other scope if it is the managed one, holds it or lies in it.
func (s *Service) overlap(ctx context.Context, managed access.Managed, other journal.Scope) (string, error) {
	org := access.OrgOf(managed.Target.Name)
	switch {
	case other == managed.Key:
		return managed.Target.Name, nil
	case other.Org == org:
		return org, nil
	case other.ProjectUID == "" || managed.Key.ProjectUID != "":
		return "", nil
	}
	project, err := s.Journal.Project(ctx, other.ProjectUID)
	if err != nil || !project.DeletedAt.IsZero() || access.OrgOf(project.Name) != org {
		return "", err
	}
	return project.Name, nil
}
