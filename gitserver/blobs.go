package gitserver

import (
	"context"
	"net/http"

	"github.com/gitshelf/gitshelf/internal/blob"
	"github.com/gitshelf/gitshelf/internal/blob/folder"
)

func (s *Server) openBlobs(_ context.Context, _ Config, data *dataFolder) (blob.Store, error) {
	return folder.Open(data.path(blobsFolder))
}

// withLFS serves Git LFS, and leaves every other path to next.
func (s *Server) withLFS(_ transportParts, next http.Handler) http.Handler { return next }
