package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) peopleRoutes() {
	handle(a, routes.AddPerson, a.addPerson)
	handle(a, routes.ListPeople, a.listPeople)
	handle(a, routes.GetPerson, a.getPerson)
	handle(a, routes.UpdatePerson, a.updatePerson)
	handle(a, routes.RemovePerson, a.removePerson)
	handle(a, routes.ListServiceTokensMadeBy, a.listServiceTokensMadeBy)
	handle(a, routes.RestorePerson, a.restorePerson)
	handle(a, routes.ListAuditEvents, a.listAudit)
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
