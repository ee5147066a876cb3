package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) memberRoutes() {
	handleScoped(a, routes.ListMembers, a.listMembers)
	handleScoped(a, routes.SetMember, a.setMember)
	handleScoped(a, routes.RemoveMember, a.removeMember)
}

func (a *API) listMembers(ctx context.Context, call access.Call, in *ScopeParams) (*answer[wire.MemberList], error) {
	members, err := a.service.People.Members(ctx, call, in.scope())
	return reply(wire.MemberList{Members: list(members)}, err)
}

type setMemberInput struct {
	ScopeParams
	Body wire.MemberRequest
}

func (a *API) setMember(ctx context.Context, call access.Call, in *setMemberInput) (*answer[gitshelf.Member], error) {
	return reply(a.service.People.SetMember(ctx, call, in.scope(), in.Body))
}

type removeMemberInput struct {
	ScopeParams
	Person string `query:"person" doc:"An account id, an email address or me"`
	Group  string `query:"group"`
}

func (a *API) removeMember(ctx context.Context, call access.Call, in *removeMemberInput) (*nothing, error) {
	return nil, a.service.People.RemoveMember(ctx, call, in.scope(), in.Person, in.Group)
}
