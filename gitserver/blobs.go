package gitserver

import (
	"context"
	"net/http"

	"github.com/gitshelf/gitshelf/gitserver/internal/lfshttp"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/blob/folder"
	"github.com/gitshelf/gitshelf/internal/store/blob/home"
	"github.com/gitshelf/gitshelf/internal/store/blob/s3"
)

func (s *Server) openBlobs(ctx context.Context, config Config, data *dataFolder) (blob.Store, error) {
	if config.PresignDownloads && config.Blobs == "" {
		return nil, refusal.Failure("presigned downloads need an S3 blob store").
			Fix("pass --blobs s3://BUCKET/PREFIX, or leave --presign-downloads out")
	}
	record := home.Record{Settings: s.journal}
	if config.Database == "" {
		local, err := folder.Open(data.path(blobsFolder))
		if err != nil {
			return nil, err
		}
		record.Folder = local
		if config.Blobs == "" {
			return local, record.Claim(ctx, local, home.InFolder)
		}
	}
	roots, err := config.rootCAs()
	if err != nil {
		return nil, err
	}
	bucket, err := s3.Open(ctx, s3.Config{URL: config.Blobs, RootCAs: roots, SpoolDir: data.dir})
	if err != nil {
		return nil, err
	}
	s.parts = append(s.parts, bucket)
	return bucket, record.Claim(ctx, bucket, bucket.String())
}

// withLFS serves Git LFS, and leaves every other path to next.
func (s *Server) withLFS(parts transportParts, next http.Handler) http.Handler {
	lfs := lfshttp.New(lfshttp.Config{
		Service: s.service, Admission: parts.admission, PublicURL: parts.config.PublicURL, Presign: parts.config.PresignDownloads,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if lfshttp.Matches(r.URL.Path) {
			lfs.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}
