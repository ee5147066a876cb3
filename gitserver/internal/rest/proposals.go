package rest

import (
	"context"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

const approvalExample = `{"seen": "VERSION", "files": [{"path": "rules/style.md", "content": "# Style\n"}]}`

func (a *API) proposalRoutes() {
	handle(a, routes.ApproveProposal, a.approveProposal)
	describeUnreadBody[wire.Approval](a, routes.ApproveProposal)
	handle(a, routes.RejectProposal, a.rejectProposal)
}

func (a *API) approveProposal(ctx context.Context, call access.Call, in *resolveAttentionInput) (*answer[gitshelf.AttentionItem], error) {
	body, release, err := a.receiveFiles(ctx, call, in.project(), in.request)
	if err != nil {
		return nil, err
	}
	defer release()
	var approval gitshelf.Approval
	if err := newFilesDecoder(body, approvalExample).object(&approval.Files, members{"seen": &approval.Seen, "skip": &approval.Skip}); err != nil {
		return nil, err
	}
	return reply(a.service.Attention.Approve(ctx, call, in.project(), in.ID, approval))
}

type rejectProposalInput struct {
	ProjectParams
	ID   string `path:"id"`
	Body gitshelf.Rejection
}

func (a *API) rejectProposal(ctx context.Context, call access.Call, in *rejectProposalInput) (*answer[gitshelf.AttentionItem], error) {
	return reply(a.service.Attention.Reject(ctx, call, in.project(), in.ID, in.Body))
}
