package rest

import (
	"context"
	"io"
	"net/http"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

func (a *API) commitRoutes() {
	handle(a, routes.ListCommits, a.listCommits)
	handle(a, routes.Commit, a.commit)
	describeUnreadBody[wire.CommitRequest](a, routes.Commit)
}

type listCommitsInput struct {
	ProjectParams
	RefParam
	Path        string `query:"path" doc:"Only commits that changed this file or folder"`
	FirstParent bool   `query:"firstParent" doc:"Follow first parents only; on a shelf that is the push log"`
	After       string `query:"after" doc:"The next of the page before"`
	LimitParam
}

func (a *API) listCommits(ctx context.Context, call access.Call, in *listCommitsInput) (*answer[gitshelf.History], error) {
	history, err := a.service.Reads.History(ctx, call, in.project(), gitshelf.HistoryQuery{
		Ref: in.Ref, Path: in.Path, FirstParent: in.FirstParent, After: in.After, Limit: in.Limit,
	})
	history.Commits = list(history.Commits)
	return reply(history, err)
}

type commitInput struct {
	ProjectParams
	UnreadBody
}

func (a *API) commit(ctx context.Context, call access.Call, in *commitInput) (*answer[gitshelf.Event], error) {
	body, release, err := a.receiveFiles(ctx, call, in.project(), in.request)
	if err != nil {
		return nil, err
	}
	defer release()
	request, err := decodeCommit(body)
	if err != nil {
		return nil, err
	}
	return reply(a.service.Pushes.Commit(ctx, call, in.project(), request))
}

// receiveFiles reads a body that carries files. It authorizes first, to spare
// the server one that it would refuse.
func (a *API) receiveFiles(ctx context.Context, call access.Call, project string, r *http.Request) (whole io.Reader, release func(), err error) {
	if err := a.service.Access.Authorize(ctx, call, project, auth.WriteProject); err != nil {
		return nil, nil, err
	}
	return a.bodies.Receive(ctx, r.Body, r.ContentLength)
}
