package backup

import (
	"bytes"
	"database/sql"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/blob"
	"github.com/gitshelf/gitshelf/internal/upkeep/backup"
)

func (s *site) onlyBlob(folder string) string {
	return must(filepath.Glob(s.config.DataDir + "/blobs/projects/*/" + folder + "/*"))[0]
}

// tryBackup takes one and checks it.
func (s *site) tryBackup(options gitshelf.BackupOptions) (backup.Header, error) {
	stream, err := s.API.Backup(s.t.Context(), options)
	if err != nil {
		return backup.Header{}, err
	}
	defer func() { _ = stream.Close() }()
	reader := must(backup.NewReader(stream))
	return reader.Header, reader.Check()
}

func TestBackup_ofADamagedStoreIsNotWhole(t *testing.T) {
	s, anyway := withBlobs(t), gitshelf.BackupOptions{SkipMissing: true}
	for _, path := range []string{s.onlyBlob("lfs"), s.onlyBlob("packs")} {
		sound := must(os.ReadFile(path))
		for _, lose := range []func() error{func() error { return os.Truncate(path, 100) }, func() error { return os.Remove(path) }} {
			must(0, lose())
			_, err := s.tryBackup(gitshelf.BackupOptions{})
			fails(t, err, "lost 1 of the packs, LFS objects and saves of acme/app")
			equal(t, "missing blobs", must(s.tryBackup(anyway)).MissingBlobs, 1)
		}

		changed := bytes.Clone(sound)
		changed[100] ^= 1
		must(0, os.WriteFile(path, changed, 0o600))
		_, err := s.tryBackup(gitshelf.BackupOptions{})
		equal(t, "with a changed byte in "+path, err, backup.ErrCut)
		must(s.tryBackup(anyway))

		must(0, os.WriteFile(path, sound, 0o600))
		must(s.tryBackup(gitshelf.BackupOptions{}))
	}
}

func TestBackup_leavesOutWhatAPurgeHasYetToErase(t *testing.T) {
	s := withBlobs(t)
	object := s.onlyBlob("lfs")
	must(s.API.Purge(t.Context(), app, gitshelf.PurgeRequest{Paths: []string{"memory/picture.png"}, Confirm: app}))
	// As a purge stands whose last step keeps failing.
	execute(filepath.Join(s.config.DataDir, "journal.db"), `
		CREATE TRIGGER stuck BEFORE INSERT ON lfs_objects BEGIN SELECT RAISE(ABORT, 'stuck'); END;
		UPDATE purges SET finished = 0`)
	must(0, os.WriteFile(object, []byte(noise(1, 5000)), 0o600))
	if bytes.Contains(s.backUp(), []byte(noise(1, 5000))) {
		t.Error("a backup from after the purge holds the purged object")
	}
}

func execute(path, statements string) {
	db := must(sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)"))
	must(db.Exec(statements))
	must(0, db.Close())
}

// withBlobsOf has a second data folder use the first one's blob store.
func withBlobsOf(t *testing.T, dataDir string) (otherDir string) {
	otherDir = t.TempDir()
	must(0, os.Symlink(filepath.Join(dataDir, "blobs"), filepath.Join(otherDir, "blobs")))
	return otherDir
}

func TestRestore_runAgainClearsOnlyItsOwn(t *testing.T) {
	saved := withBlobs(t).backUp()
	for name, takeOver := range map[string]func(t *testing.T, dataDir string) *site{
		"a new server": func(t *testing.T, dataDir string) *site {
			config := embedded(t)
			config.DataDir = dataDir
			must(0, os.RemoveAll(dataDir+"/blobs/projects"))
			return withApp(t, config).addBlobs()
		},
		"another restore of the backup": func(t *testing.T, dataDir string) *site {
			config := embedded(t)
			config.DataDir = dataDir
			must(0, os.RemoveAll(dataDir+"/blobs/projects"))
			return serveBackup(t, config, saved)
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := embedded(t)
			fails(t, restore(t, config, saved[:len(saved)-1]), "cut short")
			owner := takeOver(t, withBlobsOf(t, config.DataDir))
			fails(t, restore(t, config, saved), "the blob store is not empty")
			owner.hasItsBlobs()
		})
	}
}

// edited is a backup without blobs whose journal was changed, with sums that match.
func edited(t *testing.T, saved []byte, statements string) []byte {
	var file, result bytes.Buffer
	reader, path := must(backup.NewReader(bytes.NewReader(saved))), filepath.Join(t.TempDir(), "journal.db")
	must(0, reader.Journal(&file))
	must(0, os.WriteFile(path, file.Bytes(), 0o600))
	execute(path, statements)
	changed := must(os.ReadFile(path))
	must(0, must(backup.NewWriter(backup.Content{
		Header: reader.Header, Journal: io.NewSectionReader(bytes.NewReader(changed), 0, int64(len(changed))),
		Blobs: func(func(blob.Info, error) bool) {},
	})).Write(t.Context(), &result))
	return result.Bytes()
}

func TestRestore_oddJournal(t *testing.T) {
	saved, config := withApp(t, embedded(t)).backUp(), embedded(t)
	fails(t, restore(t, config, edited(t, saved, `UPDATE projects SET uid = '../out', body = json_set(body, '$.uid', '../out')`)), `the uid "../out"`)

	// A table of another program is not the backup's to replace.
	serve(t, config).stop()
	path := filepath.Join(config.DataDir, "journal.db")
	execute(path, `CREATE TABLE orders (id TEXT); INSERT INTO orders VALUES ('kept')`)
	must(0, restore(t, config, edited(t, saved, `CREATE TABLE orders (id TEXT)`)))
	db, rows := must(sql.Open("sqlite", path)), 0
	defer func() { must(0, db.Close()) }()
	must(0, db.QueryRow(`SELECT COUNT(*) FROM orders`).Scan(&rows))
	equal(t, "the other program's rows", rows, 1)
}
