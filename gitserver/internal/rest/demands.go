package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/attention"
)

func (a *API) demandRoutes() {
	handle(a, routes.ListDemands, a.listDemands)
	handle(a, routes.GetDemand, a.getDemand)
	handle(a, routes.CloseDemand, a.closeDemand)
	handle(a, routes.RevertDemand, a.revertDemand)
}

type listDemandsInput struct {
	ProjectParams
	PageParams
}

func (a *API) listDemands(ctx context.Context, call access.Call, in *listDemandsInput) (*answer[wire.DemandList], error) {
	demands, next, err := a.service.Demands.List(ctx, call, in.project(), in.page())
	return reply(wire.DemandList{Demands: list(demands), Next: next}, err)
}

type demandInput struct {
	ProjectParams
	ID string `path:"id" example:"fix-login"`
}

func (a *API) getDemand(ctx context.Context, call access.Call, in *demandInput) (*answer[gitshelf.DemandView], error) {
	view, err := a.service.Demands.Get(ctx, call, in.project(), in.ID)
	view.Pushes, view.Lessons = list(view.Pushes), list(view.Lessons)
	return reply(view, err)
}

func (a *API) closeDemand(ctx context.Context, call access.Call, in *demandInput) (*answer[gitshelf.ClosedDemand], error) {
	return reply(a.service.Demands.Close(ctx, call, in.project(), in.ID))
}

type revertDemandInput struct {
	ProjectParams
	ID   string `path:"id" example:"fix-login"`
	Body *gitshelf.RevertRequest
}

func (a *API) revertDemand(ctx context.Context, call access.Call, in *revertDemandInput) (*answer[gitshelf.Revert], error) {
	revert, err := a.service.Demands.Revert(ctx, call, in.project(), in.ID, in.Body != nil && in.Body.DryRun)
	revert.Paths, revert.Skipped = list(revert.Paths), list(revert.Skipped)
	return reply(revert, err)
}

func (a *API) attentionRoutes() {
	handle(a, routes.ListAttention, a.listAttention)
	handle(a, routes.RaiseAttention, a.raiseAttention)
	handle(a, routes.GetAttention, a.getAttention)
	handle(a, routes.ResolveAttention, a.resolveAttention)
	describeUnreadBody[wire.Resolution](a, routes.ResolveAttention)
	a.proposalRoutes()
}

type listAttentionInput struct {
	ProjectParams
	State  string `query:"state" enum:"pending,open,resolved" doc:"Only items in this state"`
	Demand string `query:"demand" doc:"Only the conflicts, notes and proposals of this demand"`
	PageParams
}

func (a *API) listAttention(ctx context.Context, call access.Call, in *listAttentionInput) (*answer[wire.AttentionList], error) {
	items, next, err := a.service.Attention.List(ctx, call, in.project(), attention.Filter{State: gitshelf.AttentionState(in.State), Demand: in.Demand}, in.page())
	return reply(wire.AttentionList{Items: list(items), Next: next}, err)
}

type raiseAttentionInput struct {
	ProjectParams
	Body wire.NoteRequest
}

func (a *API) raiseAttention(ctx context.Context, call access.Call, in *raiseAttentionInput) (*answer[gitshelf.AttentionItem], error) {
	return reply(a.service.Attention.Raise(ctx, call, in.project(), in.Body.Message))
}

type getAttentionInput struct {
	ProjectParams
	ID   string `path:"id"`
	Path string `query:"path" doc:"Only this conflict or proposed file, whose texts may then be large"`
}

func (a *API) getAttention(ctx context.Context, call access.Call, in *getAttentionInput) (*answer[gitshelf.AttentionView], error) {
	return reply(a.service.Attention.Show(ctx, call, in.project(), in.ID, in.Path))
}

type resolveAttentionInput struct {
	ProjectParams
	ID string `path:"id"`
	UnreadBody
}

func (a *API) resolveAttention(ctx context.Context, call access.Call, in *resolveAttentionInput) (*answer[gitshelf.AttentionItem], error) {
	body, release, err := a.receiveFiles(ctx, call, in.project(), in.request)
	if err != nil {
		return nil, err
	}
	defer release()
	resolution, err := decodeResolution(body)
	if err != nil {
		return nil, err
	}
	return reply(a.service.Attention.Resolve(ctx, call, in.project(), in.ID, resolution))
}

func (a *API) reportRoutes() {
	handle(a, routes.ReportSandbox, a.reportSandbox)
	handle(a, routes.ReportOutcome, a.reportOutcome)
}

type reportSandboxInput struct {
	ProjectParams
	Body gitshelf.SandboxReport
}

func (a *API) reportSandbox(ctx context.Context, call access.Call, in *reportSandboxInput) (*answer[gitshelf.Event], error) {
	return reply(a.service.Demands.ReportSandbox(ctx, call, in.project(), in.Body))
}

type reportOutcomeInput struct {
	ProjectParams
	Body gitshelf.Outcome
}

func (a *API) reportOutcome(ctx context.Context, call access.Call, in *reportOutcomeInput) (*answer[gitshelf.Event], error) {
	return reply(a.service.Demands.ReportOutcome(ctx, call, in.project(), in.Body))
}
