package purge

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/minio/minio-go/v7"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/internal/testkit/s3test"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (w *world) holdersInBucket(s3 *s3test.Server) (found []string) {
	for _, key := range s3.Keys(w.t, "") {
		object := expect.Must(s3.Client.GetObject(w.t.Context(), s3test.Bucket, key, minio.GetObjectOptions{}))
		data, err := io.ReadAll(object)
		if expect.NoError(w.t, errors.Join(err, object.Close())); w.holds(data) {
			found = append(found, key)
		}
	}
	return found
}

// holdersInDatabase reads the files of its tables, and not the write-ahead log.
func (w *world) holdersInDatabase(url string) []string {
	ctx := w.t.Context()
	conn := expect.Must(pgx.Connect(ctx, url))
	defer func() { expect.NoError(w.t, conn.Close(ctx)) }()
	expect.Must(conn.Exec(ctx, "CHECKPOINT"))
	var dir, database string
	expect.NoError(w.t, conn.QueryRow(ctx, "SELECT current_setting('data_directory'), oid::text FROM pg_database WHERE datname = current_database()").Scan(&dir, &database))
	return w.holders(filepath.Join(dir, "base", database))
}

func (w *world) hits(server *testbed.Server) int {
	return len(expect.Must(server.API.Search(w.t.Context(), app, gitshelf.SearchQuery{Text: w.marker})).Hits)
}

func TestReplicas_noneKeepsIt(t *testing.T) {
	t.Parallel()
	storage := testbed.StartStorage(t)
	fleet := storage.StartReplicas(t, 3, testbed.Options{})
	w := worldOn(t, fleet.Server, gitshelf.KindShelf)
	w.leak()
	noise := make([]byte, 400<<10)
	_, _ = rand.Read(noise)
	expect.Must(w.API.Commit(t.Context(), app, gitshelf.CommitRequest{Message: "A pack for the bucket, and an LFS object", Files: []gitshelf.FileEdit{
		{Path: leaked, Content: []byte(w.secret("two"))},
		{Path: "memory/noise.txt", Content: noise},
		{Path: "memory/keys.pdf", Content: []byte(w.secret("three"))},
	}}))
	for _, replica := range fleet.Replicas {
		expect.Equal(w.t, "hits", w.hits(replica), 1)
		expect.Contains(w.t, fmt.Sprint(w.holders(replica.DataDir)), ".pack")
	}
	expect.Contains(w.t, fmt.Sprint(w.holdersInBucket(storage.S3)), "/packs/", "/lfs/")
	expect.Equal(w.t, "the database has it", len(w.holdersInDatabase(storage.Database)) > 0, true)

	// The last replica hears nothing more of the project, and the second is written to meanwhile.
	var writers sync.WaitGroup
	var stop atomic.Bool
	var written []string
	writers.Go(func() {
		for i := 0; !stop.Load(); i++ {
			path := fmt.Sprintf("memory/%d.md", i)
			_, err := fleet.Replicas[1].API.Commit(t.Context(), app, gitshelf.CommitRequest{Message: "Write", Files: []gitshelf.FileEdit{{Path: path, Content: []byte(path)}}})
			if err != nil {
				t.Error(err)
				return
			}
			written = append(written, path)
		}
	})
	first := *w
	first.Server = fleet.Replicas[0]
	func() {
		defer writers.Wait()
		defer stop.Store(true)
		first.purge(paths(leaked, "memory/keys.pdf"))
	}()

	for _, replica := range fleet.Replicas {
		testbed.Eventually(t, "a replica's disk is rid of it", func() bool { return len(w.holders(replica.DataDir)) == 0 })
		expect.Equal(w.t, "hits", w.hits(replica), 0)
	}
	expect.Equal(w.t, "in the bucket", fmt.Sprint(w.holdersInBucket(storage.S3)), "[]")
	expect.Equal(w.t, "in the database", fmt.Sprint(w.holdersInDatabase(storage.Database)), "[]")
	expect.Contains(w.t, w.whole().Git("ls-tree", "-r", "--name-only", "main"), written...)
	w.admin.Save(mine, "# Mine\n")
	w.recover(w.admin, "origin", "HEAD:main")
	expect.Equal(w.t, "the manifest quotes it", strings.Contains(w.read("MANIFEST.md"), w.marker), false)
}
