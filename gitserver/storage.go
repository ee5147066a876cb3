package gitserver

import (
	"context"
	"errors"
	"net/http"
	"os"

	"github.com/gitshelf/gitshelf/gitserver/internal/lfshttp"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/store/blob/folder"
	"github.com/gitshelf/gitshelf/internal/store/blob/home"
	"github.com/gitshelf/gitshelf/internal/store/blob/s3"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
)

// checkDatabase refuses a replica that would keep on its disk what all must share.
func (c Config) checkDatabase() error {
	if c.Database == "" {
		return nil
	}
	errs := []error{sqldb.CheckPostgresURL(c.Database)}
	if c.Blobs == "" {
		errs = append(errs, refusal.Failure("replicas that share a database must also share a blob store").
			Fix("pass --blobs s3://BUCKET/PREFIX, or leave --database out"))
	}
	if c.MasterKey == "" {
		errs = append(errs, refusal.Failure("replicas that share a database must also share a master key").
			Fix("set GITSHELF_MASTER_KEY to the same value on each: the key that sealed the data, "+
				"or for a new server the output of `openssl rand -base64 32`"))
	}
	return errors.Join(errs...)
}

func openJournal(ctx context.Context, config Config, data *dataFolder) (*sqldb.DB, error) {
	switch embedded := config.Database == ""; {
	case embedded && data.has(replicaFile):
		return nil, refusal.Failure("the data folder %q is a replica's, and without --database would become a new, empty server", data.dir).
			Fix("pass --database as before, or choose another folder with --data")
	case embedded:
		return sqldb.OpenSQLite(ctx, data.path(journalFile))
	case data.has(journalFile):
		return nil, refusal.Failure("the data folder %q holds a journal of its own, whose projects --database would hide", data.dir).
			Fix("give the replica an empty folder with --data; to bring those projects along, first start without --database, " +
				"run gitshelf backup, and then gitshelf restore with --database, --blobs and the new folder")
	}
	return sqldb.OpenPostgres(ctx, config.Database)
}

// markIfReplica keeps a replica's folder from being served without --database.
func (f *dataFolder) markIfReplica(config Config) error {
	if config.Database == "" {
		return nil
	}
	return os.WriteFile(f.path(replicaFile), nil, 0o600)
}

func (f *dataFolder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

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
