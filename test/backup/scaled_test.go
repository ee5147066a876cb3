package backup

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/testkit/s3test"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func scaledOut(t *testing.T, storage testbed.Storage) gitserver.Config {
	config, fresh := embedded(t), storage.Fresh(t)
	config.Database, config.Blobs = fresh.Database, fresh.Blobs
	return config
}

// The tests that need PostgreSQL and S3 share one of each.
func TestScaledOut(t *testing.T) {
	storage := testbed.StartStorage(t)
	storage.S3.Setenv(t)

	t.Run("under load, there and back", func(t *testing.T) {
		source := withTwoProjects(t)
		for _, round := range []struct {
			name string
			to   gitserver.Config
		}{{"there", scaledOut(t, storage)}, {"back", embedded(t)}} {
			backup, before := source.backUpUnderLoad(round.name)
			restored := serveBackup(t, round.to, backup)
			restored.isOneMomentOf(source, before)
			source = restored
		}
	})
	t.Run("fixture", func(t *testing.T) {
		eachFixture(t, func(t *testing.T, fixture fs.FS) {
			serveBackup(t, scaledOut(t, storage), must(fs.ReadFile(fixture, fixtureBackup))).check(fixture)
		})
	})
	t.Run("running or interrupted", func(t *testing.T) {
		testStoppedAndInterrupted(t, scaledOut(t, storage), "a server is running on the database")
	})
	t.Run("a lost database", func(t *testing.T) { testLostDatabase(t, storage) })
	t.Run("two restores", func(t *testing.T) { testTwoRestores(t, scaledOut(t, storage)) })
	t.Run("another server's blobs", func(t *testing.T) {
		backup, used, config := withBlobs(t).backUp(), scaledOut(t, storage), scaledOut(t, storage)
		owner, free := serveBackup(t, used, backup), config.Blobs
		// Not even an unfinished restore may clear a store that it did not fill.
		fails(t, restore(t, config, backup[:len(backup)-1]), "cut short")
		config.Blobs = used.Blobs
		fails(t, restore(t, config, backup), "the blob store is not empty")
		owner.hasItsBlobs()
		config.Blobs = free
		serveBackup(t, config, backup).hasItsBlobs()
	})
	t.Run("admin token", func(t *testing.T) { testSharedAdminToken(t, storage) })
	t.Run("command line", func(t *testing.T) { testS3CommandLine(t, storage) })
}

func testTwoRestores(t *testing.T, config gitserver.Config) {
	backup := withBlobs(t).backUp()
	slow, feed := io.Pipe()
	defer func() { _ = feed.Close() }()
	first := make(chan error, 1)
	go func(config gitserver.Config) {
		_, err := gitserver.Restore(t.Context(), config, slow, gitserver.RestoreOptions{})
		first <- err
		_ = slow.Close()
	}(config)
	// It has reached the blobs once it takes the end of the last.
	rest := len(backup) - 2048
	must(feed.Write(backup[:rest]))
	config.DataDir = t.TempDir()
	fails(t, restore(t, config, backup), "another restore")
	must(feed.Write(backup[rest:]))
	must(0, feed.Close())
	must(0, <-first)
	fails(t, restore(t, config, backup), "the server is not empty")
	serve(t, config).hasItsBlobs()
}

// Replicas that are given no admin token keep one in their database.
func testSharedAdminToken(t *testing.T, storage testbed.Storage) {
	config := scaledOut(t, storage)
	config.AdminToken = ""
	s := serve(t, config)
	token := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(config.DataDir, "admin.token")))))
	s.API = s.Client(token)
	backup := s.backUp()
	if bytes.Contains(backup, []byte("admin token")) {
		t.Error("the backup holds the admin token's row")
	}
	config = scaledOut(t, storage)
	config.AdminToken = ""
	_, err := serveBackup(t, config, backup).Client(token).ListProjects(t.Context())
	refused(t, "the lost server's admin token", err, gitshelf.ErrUnauthenticated)
}

func testS3CommandLine(t *testing.T, storage testbed.Storage) {
	const folder = "s3://" + s3test.Bucket + "/backups/"
	s, config := withBlobs(t), scaledOut(t, storage)
	term := s.terminal(append(storage.S3.Env(), "DATABASE="+config.Database)...)
	term.prints("gitshelf backup "+folder+"monday.tar", "100%")
	term.refuses("GITSHELF_URL="+cutting(t, s.backUp())+" gitshelf backup "+folder+"cut.tar", "no backup was made")
	term.refuses("gitshelf backup s3://absent-bucket/monday.tar", "write s3://absent-bucket")
	equal(t, "objects", storage.S3.Keys(t, "backups/"), []string{"backups/monday.tar"})

	term.refuses("gitshelf restore "+folder+"cut.tar --check", "no such blob")
	term.prints("gitshelf restore "+folder+`monday.tar --data scratch --database "$DATABASE" --blobs `+config.Blobs, "Restored")
	serve(t, config).hasItsBlobs()
}
