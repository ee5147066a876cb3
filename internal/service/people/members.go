package people

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const maxGroupBytes = 1024

// Members lists a scope's own members: groups by name, then people by name.
func (s *Service) Members(ctx context.Context, call access.Call, scope access.Scope) (members []gitshelf.Member, _ error) {
	opened, err := s.Access.OpenScope(ctx, call, scope)
	if err != nil {
		return nil, err
	}
	rows, err := s.Journal.Members(ctx, journal.MemberQuery{Scopes: []journal.Scope{opened.Key}})
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		var account journal.Account
		if row.Account != "" {
			if account, err = s.Journal.Account(ctx, row.Account); err != nil {
				return nil, err
			}
		}
		if !isRemoved(account) {
			members = append(members, gitshelf.Member{Scope: opened.Target.Name, Account: row.Account, Group: row.Group, Person: account.Person(), Access: row.Access})
		}
	}
	slices.SortFunc(members, func(a, b gitshelf.Member) int {
		return cmp.Or(cmp.Compare(a.Person.Name, b.Person.Name), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Account, b.Account))
	})
	return members, nil
}

// SetMember adds a member or changes their access. An email address that
// nobody has yet is invited: the membership waits for its person.
func (s *Service) SetMember(ctx context.Context, call access.Call, scope access.Scope, request wire.MemberRequest) (gitshelf.Member, error) {
	opened, err := s.Access.OpenScope(ctx, call, scope)
	if err != nil {
		return gitshelf.Member{}, err
	}
	if !slices.Contains([]gitshelf.Access{gitshelf.AccessRead, gitshelf.AccessWrite, gitshelf.AccessAdmin}, request.Access) {
		return gitshelf.Member{}, refusal.Invalid("%.50q is no access that a member can have", request.Access).Fix("give access as read, write or admin")
	}
	return s.changeMember(ctx, call, opened, request)
}

// RemoveMember takes a membership away.
func (s *Service) RemoveMember(ctx context.Context, call access.Call, scope access.Scope, person, group string) error {
	opened, err := s.Access.OpenScope(ctx, call, scope)
	if err == nil {
		_, err = s.changeMember(ctx, call, opened, wire.MemberRequest{Person: person, Group: group})
	}
	return err
}

// changeMember removes the member when the request has no access.
func (s *Service) changeMember(ctx context.Context, call access.Call, scope access.Managed, request wire.MemberRequest) (gitshelf.Member, error) {
	account, err := s.memberAccount(ctx, call, scope, request)
	if err != nil {
		return gitshelf.Member{}, err
	}
	member := gitshelf.Member{Scope: scope.Target.Name, Account: account.ID, Group: request.Group, Person: account.Person(), Access: request.Access}
	if scope.Key.ProjectUID != "" {
		err = s.storeProjectMember(ctx, write.Request{Call: call, Action: scope.Action, Project: scope.Project}, member)
	} else {
		err = s.storeOrgMember(ctx, call, scope, member)
	}
	if err == nil && member.Access != gitshelf.AccessAdmin {
		s.Demands.RevokeUnbacked(ctx)
	}
	return member, err
}

func (s *Service) storeOrgMember(ctx context.Context, call access.Call, scope access.Managed, member gitshelf.Member) error {
	_, err := s.Writes.Record(ctx, write.DirectoryRequest{Call: call, Action: scope.Action, Target: scope.Target, Decide: func(c *journal.Change) (err error) {
		c.Members = []journal.Member{memberRow(scope.Key, member)}
		c.Event.Type, c.Event.Member, err = s.memberEvent(ctx, scope.Key, member)
		return cmp.Or(err, requireMember(c.Event.Type, member))
	}})
	return err
}

// memberAccount checks whom a request names. For a group it is the zero account.
func (s *Service) memberAccount(ctx context.Context, call access.Call, scope access.Managed, request wire.MemberRequest) (journal.Account, error) {
	switch group := request.Group; {
	case (request.Person == "") == (group == ""):
		return journal.Account{}, refusal.Invalid("a member is one person or one group").Fix("give either person (an email address or an id) or group")
	case len(group) > maxGroupBytes || !utf8.ValidString(group) || strings.ContainsFunc(group, unicode.IsControl):
		return journal.Account{}, refusal.Invalid("that is no group's name").Fix("give one value of the identity provider's groups claim, of up to %d bytes", maxGroupBytes)
	case group != "":
		return journal.Account{}, nil
	}
	who := strings.TrimSpace(request.Person)
	account, err := s.findAccount(ctx, call, who)
	if errors.Is(err, errNoPerson) && input.IsEmail(who) && request.Access != "" {
		account, err = s.invite(ctx, call, scope, who)
	}
	if err == nil && isRemoved(account) && request.Access != "" {
		err = errRemoved(account)
	}
	return account, err
}

func (s *Service) invite(ctx context.Context, call access.Call, scope access.Managed, email string) (account journal.Account, err error) {
	_, err = s.Writes.Record(ctx, write.DirectoryRequest{Call: call, Action: scope.Action, Target: scope.Target, Decide: func(c *journal.Change) (err error) {
		if account, err = s.findAccount(ctx, call, email); !errors.Is(err, errNoPerson) {
			return err
		}
		account = newAccount(c, email)
		account.Invited = true
		c.Accounts, c.Event.Type, c.Event.Account = []journal.Account{account}, gitshelf.EventPersonAdded, &account.Account
		return nil
	}})
	return account, err
}

func (s *Service) storeProjectMember(ctx context.Context, w write.Request, member gitshelf.Member) error {
	scope := journal.Scope{ProjectUID: w.Project.UID}
	w.Decide = func(a *write.Attempt) error {
		kind, shown, err := s.memberEvent(ctx, scope, member)
		if kind != "" {
			a.Members = append(a.Members, memberRow(scope, member))
			a.Emit(gitshelf.Event{Type: kind, Member: shown})
		}
		// The server, tidying up, does not mind finding it done.
		if err == nil && w.Call.Actor.Token != "" {
			err = requireMember(kind, member)
		}
		return err
	}
	w.Urgent = true
	_, err := s.Writes.Commit(ctx, w)
	return err
}

func memberRow(scope journal.Scope, member gitshelf.Member) journal.Member {
	return journal.Member{Scope: scope, Principal: journal.Principal{Account: member.Account, Group: member.Group}, Access: member.Access}
}

// memberEvent says what storing the member would be, if anything. A removal
// shows the access that ends.
func (s *Service) memberEvent(ctx context.Context, scope journal.Scope, member gitshelf.Member) (gitshelf.EventType, *gitshelf.Member, error) {
	stored, err := s.Journal.Members(ctx, journal.MemberQuery{Scopes: []journal.Scope{scope}, Principals: []journal.Principal{memberRow(scope, member).Principal}})
	var before gitshelf.Access
	if len(stored) > 0 {
		before = stored[0].Access
	}
	switch {
	case err != nil || before == member.Access:
		return "", nil, err
	case before == "":
		return gitshelf.EventMemberAdded, &member, nil
	case member.Access == "":
		member.Access = before
		return gitshelf.EventMemberRemoved, &member, nil
	}
	return gitshelf.EventMemberChanged, &member, nil
}

// requireMember refuses a removal that removes nothing: its caller would
// believe that an access had ended which comes from somewhere else.
func requireMember(kind gitshelf.EventType, member gitshelf.Member) error {
	if kind != "" || member.Access != "" {
		return nil
	}
	return refusal.New(gitshelf.ErrNotFound, "%s is no member of %s itself", cmp.Or(member.Group, member.Person.Email, member.Account), member.Scope).
		Fix("access may come from a group or the organisation: see gitshelf member list %s, and the same for ORG/NAME", access.OrgOf(member.Scope))
}

// ManagedOrgs names the organisations in which a membership makes the caller an admin.
func (s *Service) ManagedOrgs(ctx context.Context, call access.Call) (orgs []string, _ error) {
	if call.Account == "" {
		return nil, nil
	}
	members, err := s.Journal.Members(ctx, journal.MemberQuery{Principals: call.Principals()})
	for _, member := range members {
		if member.Org != "" && member.Access == gitshelf.AccessAdmin {
			orgs = append(orgs, member.Org)
		}
	}
	slices.Sort(orgs)
	return slices.Compact(orgs), err
}
