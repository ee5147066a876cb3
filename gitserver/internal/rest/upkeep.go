package rest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/timing"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/upkeep"
)

type sweepInput struct{ Body *gitshelf.SweepRequest }

type verifyInput struct{ Body *gitshelf.VerifyRequest }

func (a *API) upkeepRoutes() {
	// These store no write that a key could name, and running twice does no harm.
	unkeyed := func() []*huma.Param { return []*huma.Param{idempotencyKey("Ignored: a repeat runs again")} }
	lines := func() map[string]*huma.Response {
		return map[string]*huma.Response{"200": {
			Description: "A line of JSON for each step, and a last one with the result or a problem",
			Content:     map[string]*huma.MediaType{wire.JSONLinesType: {Schema: schemaOf[wire.UpkeepLine](a)}},
		}}
	}
	handleWith(a, routes.Sweep, huma.Operation{Parameters: unkeyed(), Responses: lines()}, func(ctx context.Context, call access.Call, in *sweepInput) (*huma.StreamResponse, error) {
		work, err := a.service.Upkeep.Sweep(ctx, call, orZero(in.Body))
		return streamUpkeep(ctx, a, work, func(report *gitshelf.SweepReport) wire.UpkeepLine { return wire.UpkeepLine{Sweep: report} }), err
	})
	handleWith(a, routes.Verify, huma.Operation{Parameters: unkeyed(), Responses: lines()}, func(ctx context.Context, call access.Call, in *verifyInput) (*huma.StreamResponse, error) {
		work, err := a.service.Upkeep.Verify(ctx, call, orZero(in.Body).Project)
		return streamUpkeep(ctx, a, work, func(v *gitshelf.Verification) wire.UpkeepLine { return wire.UpkeepLine{Verification: v} }), err
	})
}

// streamUpkeep runs work for as long as the client listens and the server serves.
func streamUpkeep[Result any](ctx context.Context, a *API, work upkeep.Job[Result], last func(*Result) wire.UpkeepLine) *huma.StreamResponse {
	return stream(func(w http.ResponseWriter, _ *http.Request) error {
		ctx, cancel := context.WithCancel(ctx)
		defer context.AfterFunc(a.config.Draining, cancel)()
		w.Header().Set("Content-Type", wire.JSONLinesType)
		w.Header().Set("X-Accel-Buffering", "no")
		lines := &upkeepLines{w: w}
		var heart sync.WaitGroup
		heart.Go(func() {
			// This keeps proxies from closing the connection during a long step.
			for timing.Sleep(ctx, a.config.Heartbeat) == nil {
				lines.send(wire.UpkeepLine{})
			}
		})
		result, err := work(ctx, func(step gitshelf.UpkeepStep) { lines.send(wire.UpkeepLine{Step: &step}) })
		cancel()
		heart.Wait()
		if err == nil {
			lines.send(last(&result))
			return nil
		}
		if a.config.Draining.Err() != nil {
			err = refusal.ErrStopping
		}
		public, _ := refusal.Public(err)
		lines.send(wire.UpkeepLine{Problem: new(newProblem(public))})
		return err
	})
}

type upkeepLines struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

// send drops its error: a client that has gone ends the request's context.
func (l *upkeepLines) send(line wire.UpkeepLine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if json.NewEncoder(l.w).Encode(line) == nil {
		_ = http.NewResponseController(l.w).Flush()
	}
}

func (a *API) backupRoutes() {
	handleWith(a, routes.Backup, huma.Operation{
		Responses: map[string]*huma.Response{"200": {
			Description: "The backup",
			Content:     map[string]*huma.MediaType{wire.BackupType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}},
		}},
	}, a.backup)
}

type backupInput struct {
	SkipMissing bool `query:"skipMissing" doc:"Take it even if the blob store has lost or damaged some blobs"`
}

func (a *API) backup(ctx context.Context, call access.Call, in *backupInput) (*huma.StreamResponse, error) {
	if err := a.service.Upkeep.MayBackUp(ctx, call); err != nil {
		return nil, err
	}
	return stream(func(w http.ResponseWriter, r *http.Request) error {
		if r.Method == http.MethodHead {
			w.Header().Set("Content-Type", wire.BackupType)
			return nil
		}
		begun := false
		err := a.service.Upkeep.Backup(ctx, call, a.config.SpoolDir, gitshelf.BackupOptions(*in), func(bytes int64) io.Writer {
			begun = true
			w.Header().Set("Content-Type", wire.BackupType)
			w.Header().Set("Content-Length", strconv.FormatInt(bytes, 10))
			w.Header().Set("X-Accel-Buffering", "no") // or nginx spools it to its own disk
			return w
		})
		if err != nil && !begun {
			WriteProblem(w, r, err)
		}
		return err
	}), nil
}
