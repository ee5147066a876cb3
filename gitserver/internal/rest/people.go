package rest

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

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

func (a *API) keyRoutes() {
	handle(a, routes.AddKey, a.addKey)
	handle(a, routes.ListKeys, a.listKeys)
	handle(a, routes.RemoveKey, a.removeKey)
}

type addKeyInput struct {
	PersonParam
	Body wire.KeyRequest
}

func (a *API) addKey(ctx context.Context, call access.Call, in *addKeyInput) (*answer[gitshelf.PublicKey], error) {
	return reply(a.service.People.AddKey(ctx, call, in.Person, in.Body))
}

func (a *API) listKeys(ctx context.Context, call access.Call, in *PersonParam) (*answer[wire.KeyList], error) {
	keys, err := a.service.People.Keys(ctx, call, in.Person)
	return reply(wire.KeyList{Keys: list(keys)}, err)
}

func (a *API) removeKey(ctx context.Context, call access.Call, in *personalCredentialInput) (*nothing, error) {
	return nil, a.service.People.RemoveKey(ctx, call, in.Person, in.ID)
}

func (a *API) sessionRoutes() {
	handle(a, routes.CreateCockpitLink, a.createCockpitLink)
}

func (a *API) createCockpitLink(ctx context.Context, call access.Call, _ *nothing) (*answer[gitshelf.CockpitLink], error) {
	return reply(a.service.People.CockpitLink(ctx, call))
}

func (a *API) identityRoutes() {
	huma.Register(a.huma, a.operation(routes.LoginInfo, huma.Operation{}), func(context.Context, *nothing) (*answer[gitshelf.LoginInfo], error) {
		return reply(a.service.People.LoginInfo(), nil)
	})
	handle(a, routes.ConfirmEmail, a.confirmEmail)
	handle(a, routes.Whoami, whoami)
	handle(a, routes.RotateSigningKey, a.rotateSigningKey)
}

type confirmEmailInput struct{ Body wire.EmailProof }

func (a *API) confirmEmail(ctx context.Context, call access.Call, in *confirmEmailInput) (*answer[gitshelf.Identity], error) {
	return reply(a.service.People.ConfirmEmail(ctx, call, in.Body.AccessToken))
}

func whoami(_ context.Context, call access.Call, _ *nothing) (*answer[gitshelf.Identity], error) {
	return reply(call.Identity, nil)
}

func (a *API) rotateSigningKey(ctx context.Context, call access.Call, _ *nothing) (*answer[wire.SigningKey], error) {
	id, err := a.service.People.RotateSigningKey(ctx, call)
	return reply(wire.SigningKey{ID: id}, err)
}
