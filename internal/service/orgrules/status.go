package orgrules

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// scopesPerQuery keeps a query within every database's number of parameters.
const scopesPerQuery = 500

// Status says which shelf an organisation has named, and how far its rules have got.
func (s *Service) Status(ctx context.Context, call access.Call, org string) (gitshelf.OrgShelfStatus, error) {
	scope, err := s.Access.OpenScope(ctx, call, access.Scope{Org: org})
	if err != nil {
		return gitshelf.OrgShelfStatus{}, err
	}
	row, err := s.Journal.OrgShelf(ctx, scope.Key.Org)
	if err != nil || row.SourceUID == "" {
		return gitshelf.OrgShelfStatus{}, cmp.Or(err, errNoShelf(row.Org))
	}
	return s.status(ctx, row, false)
}

func (s *Service) status(ctx context.Context, row journal.OrgShelf, withReaders bool) (gitshelf.OrgShelfStatus, error) {
	status := gitshelf.OrgShelfStatus{OrgShelf: *view(row), Stuck: []string{}, OptedOut: []string{}}
	wanted, err := s.goalOf(ctx, row)
	if err != nil {
		return status, err
	}
	status.Project, status.Deleted = cmp.Or(wanted.source.Name, row.SourceName), wanted.isFrozen()
	projects, err := s.Journal.Projects(ctx, journal.ProjectQuery{Org: row.Org})
	if err != nil {
		return status, err
	}
	var takers []journal.Project
	for _, project := range projects {
		if row.GivesTo(project.Project) {
			takers = append(takers, project)
		} else if project.OrgRules == gitshelf.OrgRulesOff && project.UID != row.SourceUID {
			status.OptedOut = append(status.OptedOut, project.Name)
		}
		isDue, problem := wanted.isDue(project), project.Inherited.Problem
		switch {
		case problem != "" && (!isDue || strings.HasPrefix(problem, wanted.versionFor(project)+" ")):
			status.Stuck = append(status.Stuck, project.Name)
		case isDue:
			status.Behind++
		}
	}
	status.Shelves = len(takers)
	if withReaders {
		status.Readers, err = s.readers(ctx, wanted, takers)
	}
	return status, err
}

func (s *Service) readers(ctx context.Context, g goal, takers []journal.Project) (*gitshelf.OrgShelfReaders, error) {
	readers := &gitshelf.OrgShelfReaders{Mirrors: []string{}, Summary: fmt.Sprintf(
		"Whoever may read any shelf of %s, now or later, can read rules/ of %s: its members, its demands' agents and its mirrors' readers. "+
			"What a shelf has got stays in its history. Whoever may write to %[2]s writes rules for them all.", g.Org, g.name())}
	if g.source.Rules == gitshelf.RulesOpen {
		readers.Summary += " That includes its agents, with nobody's approval, until you run: gitshelf project update " + g.name() + " --rules review"
	}
	for _, project := range takers {
		mirrors, err := s.Journal.Mirrors(ctx, project.UID)
		if err != nil {
			return nil, err
		}
		for _, mirror := range mirrors {
			readers.Mirrors = append(readers.Mirrors, mirror.URL)
		}
	}
	var err error
	readers.Members, err = s.newReaders(ctx, g.OrgShelf, takers)
	return readers, err
}

// newReaders lists those whose own memberships do not open the source. Groups are
// known only from JWTs, so a person may be listed who can read it through one.
func (s *Service) newReaders(ctx context.Context, row journal.OrgShelf, takers []journal.Project) ([]gitshelf.Member, error) {
	known, err := s.Journal.Members(ctx, journal.MemberQuery{Scopes: []journal.Scope{{Org: row.Org}, {ProjectUID: row.SourceUID}}})
	if err != nil {
		return nil, err
	}
	seen := map[journal.Principal]bool{}
	for _, member := range known {
		seen[member.Principal] = true
	}
	readers := []gitshelf.Member{}
	for some := range slices.Chunk(takers, scopesPerQuery) {
		members, err := s.membersOf(ctx, some)
		if err != nil {
			return nil, err
		}
		for _, member := range members {
			principal := journal.Principal{Account: member.Account, Group: member.Group}
			if seen[principal] {
				continue
			}
			seen[principal] = true
			if member.Account != "" {
				account, err := s.Journal.Account(ctx, member.Account)
				if err != nil {
					return nil, err
				}
				if !account.RemovedAt.IsZero() {
					continue
				}
				member.Person = account.Person()
				member.Person.Email = cmp.Or(member.Person.Email, account.Email)
			}
			readers = append(readers, member)
		}
	}
	return readers, nil
}

func (s *Service) membersOf(ctx context.Context, projects []journal.Project) (members []gitshelf.Member, _ error) {
	var query journal.MemberQuery
	names := map[string]string{}
	for _, project := range projects {
		query.Scopes, names[project.UID] = append(query.Scopes, journal.Scope{ProjectUID: project.UID}), project.Name
	}
	rows, err := s.Journal.Members(ctx, query)
	for _, row := range rows {
		members = append(members, gitshelf.Member{Scope: names[row.ProjectUID], Account: row.Account, Group: row.Group, Access: row.Access})
	}
	slices.SortFunc(members, func(a, b gitshelf.Member) int {
		return cmp.Or(strings.Compare(a.Scope, b.Scope), strings.Compare(a.Group, b.Group), strings.Compare(a.Account, b.Account))
	})
	return members, err
}
