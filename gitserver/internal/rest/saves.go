package rest

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

const maxSaveHeadBytes = 128 << 10

func (a *API) saveRoutes() {
	content := map[string]*huma.MediaType{wire.SaveType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
	handle(a, routes.ListSaves, a.listSaves)
	handleWith(a, routes.ReadSave, huma.Operation{Responses: map[string]*huma.Response{"200": {Description: "Its content", Content: content}}}, a.readSave)
	handleWith(a, routes.PutSave, huma.Operation{Middlewares: huma.Middlewares{a.admitting(a.config.Admission.AdmitSaver)}}, a.putSave)
	a.huma.OpenAPI().Paths[routes.PutSave.Path].Put.RequestBody = &huma.RequestBody{Required: true, Content: content}
	handle(a, routes.DeleteSave, a.deleteSave)
}

type listSavesInput struct {
	ProjectParams
	Demand     string `query:"demand"`
	SandboxUID string `query:"sandboxUid"`
}

func (a *API) listSaves(ctx context.Context, call access.Call, in *listSavesInput) (*answer[wire.SaveList], error) {
	saves, err := a.service.Saves.List(ctx, call, in.project(), gitshelf.SaveFilter{Demand: in.Demand, SandboxUID: in.SandboxUID})
	return reply(wire.SaveList{Saves: list(saves)}, err)
}

// SaveParams name a save.
type SaveParams struct {
	ProjectParams
	ID string `path:"id"`
}

type readSaveInput struct {
	SaveParams
	Version string `query:"version" doc:"Refuses with 409 if the save has another by now"`
}

func (a *API) readSave(ctx context.Context, call access.Call, in *readSaveInput) (*huma.StreamResponse, error) {
	size, send, err := a.service.Saves.Content(ctx, call, in.project(), in.ID, in.Version)
	return stream(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Type", wire.SaveType)
		w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		w.WriteHeader(http.StatusOK)
		if r.Method == http.MethodHead {
			return nil
		}
		return send(w)
	}), err
}

type putSaveInput struct {
	SaveParams
	UnreadBody
}

func (a *API) putSave(ctx context.Context, call access.Call, in *putSaveInput) (*answer[gitshelf.Save], error) {
	body := bufio.NewReaderSize(in.request.Body, maxSaveHeadBytes)
	var request wire.SaveRequest
	// The service refuses an empty request, after it has checked the caller's access.
	head, err := body.ReadSlice('\n')
	if err != nil || json.Unmarshal(head, &request) != nil {
		request = wire.SaveRequest{}
	}
	return reply(a.service.Saves.Put(ctx, call, in.project(), in.ID, request, body, in.request.ContentLength-int64(len(head))))
}

func (a *API) deleteSave(ctx context.Context, call access.Call, in *SaveParams) (*struct{}, error) {
	return nil, a.service.Saves.Delete(ctx, call, in.project(), in.ID)
}
