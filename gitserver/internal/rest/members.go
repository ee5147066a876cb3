package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) orgMemberRoutes() {
	index, set, remove := memberOperations(orgPath, "org", "an organisation")
	route(a, index, func(ctx context.Context, call access.Call, in *OrgParam) (*answer[wire.MemberList], error) {
		return memberList(a.service.People.Members(ctx, call, in.scope()))
	})
	route(a, set, func(ctx context.Context, call access.Call, in *setOrgMemberInput) (*answer[gitshelf.Member], error) {
		return reply(a.service.People.SetMember(ctx, call, in.scope(), in.Body))
	})
	route(a, remove, func(ctx context.Context, call access.Call, in *removeOrgMemberInput) (*nothing, error) {
		return nil, a.service.People.RemoveMember(ctx, call, in.scope(), in.Person, in.Group)
	})
}

func (a *API) projectMemberRoutes() {
	index, set, remove := memberOperations(projectPath, "project", "a project")
	route(a, index, func(ctx context.Context, call access.Call, in *ProjectParams) (*answer[wire.MemberList], error) {
		return memberList(a.service.People.Members(ctx, call, in.scope()))
	})
	route(a, set, func(ctx context.Context, call access.Call, in *setProjectMemberInput) (*answer[gitshelf.Member], error) {
		return reply(a.service.People.SetMember(ctx, call, in.scope(), in.Body))
	})
	route(a, remove, func(ctx context.Context, call access.Call, in *removeProjectMemberInput) (*nothing, error) {
		return nil, a.service.People.RemoveMember(ctx, call, in.scope(), in.Person, in.Group)
	})
}

func memberOperations(scopePath, kind, noun string) (index, set, remove huma.Operation) {
	index = huma.Operation{
		Method: http.MethodGet, Path: scopePath + "/members", OperationID: "list-" + kind + "-members",
		Summary: "List the members of " + noun,
	}
	set = huma.Operation{
		Method: http.MethodPut, Path: scopePath + "/members", OperationID: "set-" + kind + "-member",
		Summary:     "Add a member to " + noun + ", or change their access",
		Description: "The person need not have signed in yet.",
		Metadata:    exampleBody(`{"person": "you@example.com", "access": "write"}`),
	}
	remove = huma.Operation{
		Method: http.MethodDelete, Path: scopePath + "/members", OperationID: "remove-" + kind + "-member",
		Summary: "Remove a member from " + noun,
	}
	return index, set, remove
}

func memberList(members []gitshelf.Member, err error) (*answer[wire.MemberList], error) {
	return reply(wire.MemberList{Members: list(members)}, err)
}

type setOrgMemberInput struct {
	OrgParam
	Body wire.MemberRequest
}

type setProjectMemberInput struct {
	ProjectParams
	Body wire.MemberRequest
}

// MemberParams name a member by one of the two.
type MemberParams struct {
	Person string `query:"person" doc:"An account id, an email address or me"`
	Group  string `query:"group"`
}

type removeOrgMemberInput struct {
	OrgParam
	MemberParams
}

type removeProjectMemberInput struct {
	ProjectParams
	MemberParams
}
