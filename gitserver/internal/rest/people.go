package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) peopleRoutes() {
	route(a, huma.Operation{
		Method: http.MethodPost, Path: "/people", OperationID: "add-person",
		Summary:       "Add a person",
		Description:   "The address of a removed person lets them back in.",
		DefaultStatus: http.StatusCreated,
		Metadata:      exampleBody(`{"name": "Your Name", "email": "you@example.com"}`),
	}, a.addPerson)
	route(a, huma.Operation{
		Method: http.MethodGet, Path: "/people", OperationID: "list-people",
		Summary: "List people",
	}, a.listPeople)
	route(a, huma.Operation{
		Method: http.MethodGet, Path: personPath, OperationID: "get-person",
		Summary: "Show a person",
	}, a.getPerson)
	route(a, huma.Operation{
		Method: http.MethodPatch, Path: personPath, OperationID: "update-person",
		Summary:  "Make a person an admin of the server, or no longer",
		Metadata: exampleBody(`{"admin": true}`),
	}, a.updatePerson)
	route(a, huma.Operation{
		Method: http.MethodDelete, Path: personPath, OperationID: "remove-person",
		Summary: "Remove a person",
		Description: "Their access ends at once, as does that of demand tokens minted by them or in their name. " +
			"The service tokens that they made stay.",
	}, a.removePerson)
	route(a, huma.Operation{
		Method: http.MethodGet, Path: personPath + "/service-tokens", OperationID: "list-service-tokens-made-by",
		Summary: "List the live service tokens that a person made, also after their removal",
	}, a.listServiceTokensMadeBy)
	route(a, huma.Operation{
		Method: http.MethodPost, Path: personPath + "/restore", OperationID: "restore-person",
		Summary:     "Let a removed person back in",
		Description: "They have none of their earlier tokens, keys or memberships.",
	}, a.restorePerson)
	route(a, huma.Operation{
		Method: http.MethodGet, Path: "/audit", OperationID: "list-audit-events",
		Summary: "Read the writes that belong to no project",
	}, a.listAudit)
}

type addPersonInput struct{ Body gitshelf.AccountRequest }

func (a *API) addPerson(ctx context.Context, call access.Call, in *addPersonInput) (*answer[gitshelf.Account], error) {
	return reply(a.service.People.Add(ctx, call, in.Body))
}

type listPeopleInput struct {
	Removed bool `query:"removed" doc:"List those who were removed instead"`
	PageParams
}

func (a *API) listPeople(ctx context.Context, call access.Call, in *listPeopleInput) (*answer[wire.AccountList], error) {
	people, next, err := a.service.People.List(ctx, call, in.Removed, in.page())
	return reply(wire.AccountList{People: list(people), Next: next}, err)
}

func (a *API) getPerson(ctx context.Context, call access.Call, in *PersonParam) (*answer[gitshelf.Account], error) {
	return reply(a.service.People.Get(ctx, call, in.Person))
}

type updatePersonInput struct {
	PersonParam
	Body wire.AccountSettings
}

func (a *API) updatePerson(ctx context.Context, call access.Call, in *updatePersonInput) (*answer[gitshelf.Account], error) {
	return reply(a.service.People.SetAdmin(ctx, call, in.Person, in.Body.Admin))
}

func (a *API) removePerson(ctx context.Context, call access.Call, in *PersonParam) (*nothing, error) {
	return nil, a.service.People.Remove(ctx, call, in.Person)
}

func (a *API) listServiceTokensMadeBy(ctx context.Context, call access.Call, in *PersonParam) (*answer[wire.SecretList], error) {
	return secretList(a.service.People.ServiceTokensMadeBy(ctx, call, in.Person))
}

func (a *API) restorePerson(ctx context.Context, call access.Call, in *PersonParam) (*answer[gitshelf.Account], error) {
	return reply(a.service.People.Restore(ctx, call, in.Person))
}

func (a *API) listAudit(ctx context.Context, call access.Call, in *PageParams) (*answer[wire.AuditList], error) {
	events, next, err := a.service.People.Audit(ctx, call, in.page())
	return reply(wire.AuditList{Events: list(events), Next: next}, err)
}
