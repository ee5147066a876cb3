package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/sandboxes"
)

const textType = "text/plain"

func (a *API) sandboxRoutes() {
	orStarting := func() huma.Operation {
		return huma.Operation{Responses: map[string]*huma.Response{"202": {
			Description: "It is still starting. Repeat the request under its Idempotency-Key to wait on",
			Content:     map[string]*huma.MediaType{jsonType: {Schema: schemaOf[gitshelf.Sandbox](a)}},
		}}}
	}
	handleWith(a, routes.CreateSandbox, orStarting(), a.createSandbox)
	handleWith(a, routes.ResumeSandbox, orStarting(), a.resumeSandbox)
	handle(a, routes.ListSandboxes, a.listSandboxes)
	handle(a, routes.GetSandbox, a.getSandbox)
	handle(a, routes.SuspendSandbox, a.suspendSandbox)
	handle(a, routes.PublishSandbox, a.publishSandbox)
	handle(a, routes.DeleteSandbox, a.deleteSandbox)
	handleWith(a, routes.SandboxLogs, huma.Operation{Responses: map[string]*huma.Response{"200": {
		Description: "The output so far. With Accept: text/event-stream, a live stream of it, which ends with the sandbox as the event end",
		Content:     map[string]*huma.MediaType{textType: {Schema: &huma.Schema{Type: huma.TypeString}}},
		Extensions:  alsoStreams[gitshelf.SandboxOutput](a),
	}}}, a.sandboxLogs)
}

// SandboxParams name a sandbox.
type SandboxParams struct {
	ProjectParams
	Sandbox string `path:"sandbox" example:"fix-login" doc:"Its name, with or without the project's suffix"`
}

// defaultWait is under the minute after which proxies give up on an answer.
const defaultWait = 30

// WaitParam bounds the wait for a start.
type WaitParam struct {
	Wait int `query:"wait" minimum:"0" maximum:"600" doc:"The seconds to wait for it to be ready; 30 when absent"`
}

// Resolve implements huma.Resolver. A default tag would also replace a wait of 0.
func (p *WaitParam) Resolve(ctx huma.Context) []error {
	if ctx.Query("wait") == "" {
		p.Wait = defaultWait
	}
	return nil
}

func (p WaitParam) patience() time.Duration { return time.Duration(p.Wait) * time.Second }

// StopParams ask for a suspend or a delete.
type StopParams struct {
	SandboxParams
	Force bool `query:"force" doc:"Go on although work is unpublished or cannot be saved. The answer's unsaved says what was lost"`
}

type startOutput struct {
	Status int
	Body   gitshelf.Sandbox
}

func started(sandbox gitshelf.Sandbox, whenReady int) *startOutput {
	if sandbox.State == gitshelf.SandboxStarting {
		return &startOutput{Status: http.StatusAccepted, Body: sandbox}
	}
	return &startOutput{Status: whenReady, Body: sandbox}
}

type createSandboxInput struct {
	ProjectParams
	WaitParam
	Body gitshelf.SandboxRequest
}

func (a *API) createSandbox(ctx context.Context, call access.Call, in *createSandboxInput) (*startOutput, error) {
	sandbox, err := a.config.Sandboxes.Create(ctx, call, in.project(), in.Body, in.patience())
	return started(sandbox, http.StatusCreated), err
}

type resumeSandboxInput struct {
	SandboxParams
	WaitParam
}

func (a *API) resumeSandbox(ctx context.Context, call access.Call, in *resumeSandboxInput) (*startOutput, error) {
	sandbox, err := a.config.Sandboxes.Resume(ctx, call, in.project(), in.Sandbox, in.patience())
	return started(sandbox, http.StatusOK), err
}

type listSandboxesInput struct {
	ProjectParams
	Demand string `query:"demand" doc:"Only those of this demand"`
	PageParams
}

func (a *API) listSandboxes(ctx context.Context, call access.Call, in *listSandboxesInput) (*answer[wire.SandboxList], error) {
	found, next, err := a.config.Sandboxes.List(ctx, call, in.project(), in.Demand, in.page())
	return reply(wire.SandboxList{Sandboxes: list(found), Next: next}, err)
}

func (a *API) getSandbox(ctx context.Context, call access.Call, in *SandboxParams) (*answer[gitshelf.Sandbox], error) {
	return reply(a.config.Sandboxes.Get(ctx, call, in.project(), in.Sandbox))
}

func (a *API) suspendSandbox(ctx context.Context, call access.Call, in *StopParams) (*answer[gitshelf.Sandbox], error) {
	return reply(a.config.Sandboxes.Suspend(ctx, call, in.project(), in.Sandbox, in.Force))
}

type deleteSandboxInput struct {
	StopParams
	// Other deletes take no key, but this one's answer says what became of the work.
	Key string `header:"Idempotency-Key" doc:"A repeat of the request under the same key returns the first result"`
}

func (a *API) deleteSandbox(ctx context.Context, call access.Call, in *deleteSandboxInput) (*answer[gitshelf.Sandbox], error) {
	call.IdempotencyKey = in.Key
	return reply(a.config.Sandboxes.Delete(ctx, call, in.project(), in.Sandbox, in.Force))
}

type publishSandboxInput struct {
	SandboxParams
	Body *gitshelf.PublishRequest
}

func (a *API) publishSandbox(ctx context.Context, call access.Call, in *publishSandboxInput) (*answer[gitshelf.Publication], error) {
	return reply(a.config.Sandboxes.Publish(ctx, call, in.project(), in.Sandbox, orZero(in.Body)))
}

type sandboxLogsInput struct {
	SandboxParams
	Offset      int64  `query:"offset" minimum:"0" doc:"The bytes to skip"`
	Accept      string `header:"Accept" hidden:"true"`
	LastEventID int64  `header:"Last-Event-ID" minimum:"0" doc:"Resumes a live stream, in place of offset"`
}

func (a *API) sandboxLogs(ctx context.Context, call access.Call, in *sandboxLogsInput) (*huma.StreamResponse, error) {
	log, err := a.config.Sandboxes.OpenLog(ctx, call, in.project(), in.Sandbox)
	switch {
	case err != nil:
		return nil, err
	case !acceptsEventStream(in.Accept):
		return copyLog(ctx, log, in.Offset), nil
	case a.config.Draining.Err() != nil:
		return nil, refusal.ErrStopping
	}
	return stream(func(w http.ResponseWriter, r *http.Request) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if !call.ExpiresAt.IsZero() {
			// The client then connects again, with the token that it has by then.
			defer time.AfterFunc(time.Until(call.ExpiresAt), cancel).Stop()
		}
		return a.serveLive(ctx, cancel, w, r, func(live *liveStream) error {
			sandbox, err := log.Follow(ctx, cmp.Or(in.LastEventID, in.Offset), func(output gitshelf.SandboxOutput) error {
				return live.sendJSON("id: "+strconv.FormatInt(output.Next, 10), output)
			})
			switch {
			case ctx.Err() != nil:
				return nil
			case err != nil:
				return errors.Join(err, live.sendProblem(err))
			}
			return live.sendJSON("event: "+wire.LogEnd, sandbox)
		})
	}), nil
}

func copyLog(ctx context.Context, log sandboxes.Log, offset int64) *huma.StreamResponse {
	return stream(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Type", textType+"; charset=utf-8")
		size, err := log.Copy(ctx, offset, w)
		if err != nil && size <= offset {
			WriteProblem(w, r, err)
		} else if err != nil {
			// A part of a log must not pass for the whole.
			panic(errors.Join(http.ErrAbortHandler, err))
		}
		return err
	})
}
