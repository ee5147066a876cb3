package backup

import (
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// history returns the checksums of the files that hold a folder's projects.
func history(dataDir string) map[string][sha256.Size]byte {
	sums := map[string][sha256.Size]byte{}
	for _, folder := range []string{"repos", "blobs/projects"} {
		_ = filepath.WalkDir(filepath.Join(dataDir, folder), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				sums[path] = sha256.Sum256(must(os.ReadFile(path)))
			}
			return nil // A folder that is absent has no files.
		})
	}
	return sums
}

// refusesToStart also checks that one refusal does not clear the way for the next start.
func refusesToStart(t *testing.T, config gitserver.Config, text string) {
	t.Helper()
	before := history(config.DataDir)
	for range 2 {
		server, err := gitserver.Open(t.Context(), config)
		if err == nil {
			must(0, server.Close())
		}
		fails(t, err, text)
	}
	equal(t, "the copies and blobs", history(config.DataDir), before)
}

func journalOf(config gitserver.Config) string { return filepath.Join(config.DataDir, "journal.db") }

func TestLostJournal(t *testing.T) {
	foreign := withApp(t, embedded(t))
	foreign.stop()
	losses := map[string]func(path string){
		"missing":     func(string) {},
		"zero length": func(path string) { must(0, os.WriteFile(path, nil, 0o600)) },
		"fresh":       func(path string) { must(0, must(sqldb.OpenSQLite(t.Context(), path)).Close()) },
		"foreign": func(path string) {
			must(0, os.WriteFile(path, must(os.ReadFile(journalOf(foreign.config))), 0o600))
		},
	}
	for name, folder := range map[string]struct {
		without []string
		// foreignText is what refuses another server's journal.
		foreignText string
	}{
		"a whole folder":        {nil, "another server's"},
		"a folder with no id":   {[]string{"journal.id"}, "another server's"},
		"a folder of blobs":     {[]string{"journal.id", "repos"}, "blobs are missing"},
		"a folder of no copies": {[]string{"repos"}, "blobs are missing"},
	} {
		t.Run(name, func(t *testing.T) {
			s := withBlobs(t)
			s.stop()
			for _, name := range folder.without {
				must(0, os.RemoveAll(filepath.Join(s.config.DataDir, name)))
			}
			path, saved := journalOf(s.config), filepath.Join(t.TempDir(), "saved")
			must(0, os.Rename(path, saved))
			for loss, replace := range losses {
				t.Run(loss, func(t *testing.T) {
					must(0, os.RemoveAll(path))
					replace(path)
					if loss == "foreign" {
						refusesToStart(t, s.config, folder.foreignText)
					} else {
						refusesToStart(t, s.config, "put journal.db back")
					}
				})
			}
			must(0, os.Rename(saved, path))
			s.open(s.config)
			s.hasItsBlobs()
		})
	}
}

// People and tokens are lost with a journal too, although no copy shows it.
func TestLostJournal_withNoProject(t *testing.T) {
	s := serve(t, embedded(t))
	s.addPerson()
	s.stop()
	must(0, os.Remove(journalOf(s.config)))
	refusesToStart(t, s.config, "is missing")
	must(0, must(sqldb.OpenSQLite(t.Context(), journalOf(s.config))).Close())
	refusesToStart(t, s.config, "is empty")
}

// SQLite would discard the log, which after a crash holds the latest writes.
func TestLostJournal_keepsItsLog(t *testing.T) {
	s := withApp(t, embedded(t))
	s.stop()
	log := journalOf(s.config) + "-wal"
	must(0, os.Truncate(journalOf(s.config), 0))
	must(0, os.WriteFile(log, []byte("the latest writes"), 0o600))
	refusesToStart(t, s.config, "is empty")
	equal(t, "the log", string(must(os.ReadFile(log))), "the latest writes")
}

func TestLostJournal_aFirstStartThatWasKilledIsNone(t *testing.T) {
	for name, gotAsFarAs := range map[string]func(path string){
		"the file":   func(path string) { must(0, os.WriteFile(path, nil, 0o600)) },
		"the schema": func(path string) { must(0, must(sqldb.OpenSQLite(t.Context(), path)).Close()) },
		"the journal's id": func(path string) {
			db := must(sqldb.OpenSQLite(t.Context(), path))
			must(0, db.SwapSetting(t.Context(), "journal id", "", "NOTYETINTHEFOLDER"))
			must(0, db.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := embedded(t)
			must(0, os.MkdirAll(filepath.Join(config.DataDir, "blobs", "+staging"), 0o700))
			gotAsFarAs(journalOf(config))
			withApp(t, config).write("rules/first.md")
		})
	}
}

func TestLostJournal_theFixesWork(t *testing.T) {
	lost := withBlobs(t)
	uid, backup := must(lost.API.Project(t.Context(), app)).UID, lost.backUp()
	lost.write("rules/after the backup.md")
	lost.stop()
	must(0, os.Remove(journalOf(lost.config)))

	// In place, a restore would cost the copies what the backup lacks.
	fails(t, restore(t, lost.config, backup), "restore into a new folder")
	serveBackup(t, embedded(t), backup).hasItsBlobs()

	testbed.Need(t, "git-lfs")
	manual := must(os.ReadFile("../../docs/server.md"))
	commands := regexp.MustCompile("(?s)## A lost journal.*?```bash\n(.*?)```").FindSubmatch(manual)[1]
	s, operator := serve(t, embedded(t)), testbed.NewRepo(t)
	operator.Env = append(operator.Env,
		"old="+lost.config.DataDir, "uid="+uid, "GITSHELF_URL="+s.URL, "GITSHELF_TOKEN="+testbed.AdminToken)
	operator.Shell(string(commands))
	s.hasItsBlobs()
	equal(t, "the last write", read(t, s.API, app, "", "rules/after the backup.md"), "# rules/after the backup.md\n")
}

func testLostDatabase(t *testing.T, storage testbed.Storage) {
	s := withApp(t, scaledOut(t, storage)).addBlobs()
	own, backup := s.config, s.backUp()
	s.stop()
	refusesToStart(t, withFolderOf(own, scaledOut(t, storage)), "--database")

	other := serve(t, scaledOut(t, storage))
	other.Create(app, gitshelf.KindShelf)
	refusesToStart(t, withFolderOf(own, other.config), "another server's")

	// A replica's folder may be new at each start, and then only the store shows the loss.
	emptied := scaledOut(t, storage)
	emptied.Blobs = own.Blobs
	refusesToStart(t, emptied, "holds projects")

	s.open(own)
	s.hasItsBlobs()
	s.stop()

	// A restored database is the same server's, so its replicas keep their folders.
	restored := scaledOut(t, storage)
	must(0, restore(t, restored, backup))
	s.open(withFolderOf(own, restored))
	s.hasItsBlobs()

	// A refusal must not mark an embedded server's folder as a replica's.
	single := withApp(t, embedded(t))
	single.stop()
	path := journalOf(single.config)
	must(0, os.Rename(path, path+".saved"))
	refusesToStart(t, withFolderOf(single.config, scaledOut(t, storage)), "--database")
	must(0, os.Rename(path+".saved", path))
	single.open(single.config)
}

func withFolderOf(owner, config gitserver.Config) gitserver.Config {
	config.DataDir = owner.DataDir
	return config
}
