package rest

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/routes"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
)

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
