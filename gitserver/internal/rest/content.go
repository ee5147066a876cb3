package rest

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/input"
)

const bytesType = "application/octet-stream"

func (a *API) contentRoutes() {
	handle(a, routes.ListRefs, a.listRefs)
	handleWith(a, routes.ReadFile, huma.Operation{
		Responses: map[string]*huma.Response{"200": {
			Description: "The file's bytes",
			Headers: map[string]*huma.Param{wire.CommitHeader: {
				Description: "The commit that ref resolved to",
				Schema:      &huma.Schema{Type: huma.TypeString},
			}},
			Content: map[string]*huma.MediaType{bytesType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}},
		}},
	}, a.readFile)
	handle(a, routes.ListFiles, a.listFiles)
	handle(a, routes.Diff, a.diff)
}

// RefParam names a commit.
type RefParam struct {
	Ref string `query:"ref" doc:"A branch, a tag or a commit id; the default branch when absent"`
}

type listRefsInput struct {
	ProjectParams
	After string `query:"after" doc:"The next of the page before"`
	Limit int    `query:"limit" minimum:"0" doc:"The most refs to return, up to 1,000. Without limit and after, the answer has every ref"`
}

func (a *API) listRefs(ctx context.Context, call access.Call, in *listRefsInput) (*answer[wire.RefList], error) {
	refs, next, err := a.service.Reads.Refs(ctx, call, in.project(), input.Page{After: in.After, Limit: in.Limit})
	return reply(wire.RefList{Refs: list(refs), Next: next}, err)
}

type readFileInput struct {
	ProjectParams
	Path string `path:"path" example:"memory/hello.md" doc:"Percent-encoded; its slashes may stay as they are"`
	RefParam
}

func (a *API) readFile(ctx context.Context, call access.Call, in *readFileInput) (*huma.StreamResponse, error) {
	file, err := a.service.Reads.ReadFile(ctx, call, in.project(), in.Ref, in.Path)
	if err != nil {
		return nil, err
	}
	return stream(func(w http.ResponseWriter, r *http.Request) error {
		defer func() { _ = file.Close() }() // the copy reports a short read
		header := w.Header()
		header.Set("Content-Type", bytesType)
		// Agents write these files, so a browser must never run one.
		header.Set("Content-Security-Policy", "default-src 'none'; sandbox")
		header.Set("Content-Length", strconv.FormatInt(file.Size, 10))
		header.Set(wire.CommitHeader, file.Commit)
		w.WriteHeader(http.StatusOK)
		if r.Method == http.MethodHead {
			return nil
		}
		_, err := io.Copy(w, file)
		return err
	}), nil
}

// stream is an answer that send writes. By the time that it fails the status
// has gone out, so its error is for the log.
func stream(send func(http.ResponseWriter, *http.Request) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humachi.Unwrap(ctx)
		if err := send(w, r); err != nil {
			admission.RecordOf(r.Context()).Err = err
		}
	}}
}

type listFilesInput struct {
	ProjectParams
	RefParam
	Path string `query:"path" doc:"The folder; the root when absent"`
}

func (a *API) listFiles(ctx context.Context, call access.Call, in *listFilesInput) (*answer[gitshelf.Tree], error) {
	tree, err := a.service.Reads.ListFiles(ctx, call, in.project(), in.Ref, in.Path)
	tree.Entries = list(tree.Entries)
	return reply(tree, err)
}

type diffInput struct {
	ProjectParams
	From string `query:"from" doc:"The first parent of to when absent"`
	To   string `query:"to" doc:"The default branch when absent"`
	Path string `query:"path" doc:"Only this file or folder"`
}

func (a *API) diff(ctx context.Context, call access.Call, in *diffInput) (*answer[gitshelf.Diff], error) {
	diff, err := a.service.Reads.Diff(ctx, call, in.project(), gitshelf.DiffQuery{From: in.From, To: in.To, Path: in.Path})
	diff.Paths = list(diff.Paths)
	return reply(diff, err)
}

func (a *API) searchRoutes() {
	handle(a, routes.Search, a.search)
	handle(a, routes.SearchAll, a.searchAll)
	handle(a, routes.GetBrief, a.brief)
	a.lessonRoutes()
}

type searchInput struct {
	ProjectParams
	Query  string `query:"query" example:"retry backoff" doc:"Words, phrases in quotes, and beginnings such as migrat*"`
	Path   string `query:"path" doc:"Only this file or folder"`
	Offset int    `query:"offset" minimum:"0" doc:"The number of better hits to pass over"`
	LimitParam
}

func (a *API) search(ctx context.Context, call access.Call, in *searchInput) (*answer[gitshelf.SearchResult], error) {
	return reply(a.service.Reads.Search(ctx, call, in.project(), gitshelf.SearchQuery{Text: in.Query, Path: in.Path, Offset: in.Offset, Limit: in.Limit}))
}

type briefInput struct {
	ProjectParams
	ID     string `path:"id" example:"fix-login"`
	Query  string `query:"query" doc:"What the work is about; the demand's id, title and description when absent"`
	Budget int    `query:"budget" doc:"The most bytes of text; 65536 when absent"`
}

func (a *API) brief(ctx context.Context, call access.Call, in *briefInput) (*answer[gitshelf.Brief], error) {
	return reply(a.service.Reads.Brief(ctx, call, in.project(), in.ID, wire.BriefRequest{Query: in.Query, Budget: in.Budget}))
}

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
