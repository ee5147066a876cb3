package backup

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
)

// noise does not compress.
func noise(seed byte, size int) string {
	content := make([]byte, size)
	must(rand.NewChaCha8([32]byte{seed}).Read(content))
	return string(content)
}

// withBlobs starts a server whose shelf has an LFS object and a pack in the blob store.
func withBlobs(t *testing.T) *site { return withApp(t, embedded(t)).addBlobs() }

func (s *site) addBlobs() *site {
	must(s.API.Commit(s.t.Context(), app, edit("memory/picture.png", noise(1, 5000))))
	must(s.API.Commit(s.t.Context(), app, edit("memory/large.bin", noise(2, 300<<10))))
	return s
}

func (s *site) hasItsBlobs() {
	s.t.Helper()
	if read(s.t, s.API, app, "", "memory/picture.png") != noise(1, 5000) || read(s.t, s.API, app, "", "memory/large.bin") != noise(2, 300<<10) {
		s.t.Error("a large file has changed")
	}
}

func TestRestore_masterKey(t *testing.T) {
	backup, config := withBlobs(t).backUp(), embedded(t)
	config.MasterKey = ""
	fails(t, restore(t, config, backup), "needs the master key")
	config.MasterKey = keyFrom("another")
	fails(t, restore(t, config, backup), "not the one that the backup was taken under")
	for _, entry := range must(os.ReadDir(config.DataDir)) {
		if info := must(entry.Info()); info.Size() > 0 || info.IsDir() {
			t.Errorf("the refused restore wrote %s", entry.Name())
		}
	}

	config.MasterKey = ""
	must(0, os.WriteFile(filepath.Join(config.DataDir, "master.key"), []byte(masterKey+"\n"), 0o600))
	must(0, restore(t, config, backup))
	serve(t, config).hasItsBlobs()

	config = embedded(t)
	config.MasterKey, config.OldMasterKey = keyFrom("another"), masterKey
	must(0, restore(t, config, backup))
	config.OldMasterKey = ""
	serve(t, config).hasItsBlobs()
}

func TestRestore_overwritesNothing(t *testing.T) {
	s := withBlobs(t)
	backup := s.backUp()
	later := s.write("memory/later.md")
	s.stop()
	fails(t, restore(t, s.config, backup), "the server is not empty")
	s.open(s.config)
	equal(t, "the last push", must(s.API.Events(t.Context(), app, gitshelf.EventQuery{After: later.Seq - 1})).Events[0], later)

	s.stop()
	must(0, os.Remove(filepath.Join(s.config.DataDir, "journal.db")))
	must(0, os.RemoveAll(filepath.Join(s.config.DataDir, "repos")))
	fails(t, restore(t, s.config, backup), "the blob store is not empty")
	equal(t, "LFS objects", len(must(filepath.Glob(s.config.DataDir+"/blobs/projects/*/lfs/*"))), 1)
}

func TestRestore_embedded(t *testing.T) {
	testStoppedAndInterrupted(t, embedded(t), "in use by another server")
}

func testStoppedAndInterrupted(t *testing.T, config gitserver.Config, running string) {
	backup, other := withBlobs(t).backUp(), withBlobs(t).backUp()
	s := serve(t, config)
	if config.Database != "" {
		config.DataDir = t.TempDir()
	}
	fails(t, restore(t, config, backup), running)
	s.stop()

	damaged := bytes.Clone(other)
	damaged[len(damaged)-3000] ^= 1
	for want, stream := range map[string][]byte{"cut short": other[:len(other)-3000], "damaged": damaged} {
		fails(t, restore(t, config, stream), want)
		_, err := gitserver.Open(t.Context(), config)
		fails(t, err, "has not finished")
	}
	must(0, restore(t, config, backup))
	s.open(config)
	s.hasItsBlobs()
	if config.Blobs == "" {
		equal(t, "LFS objects, without the interrupted restore's", len(must(filepath.Glob(config.DataDir+"/blobs/projects/*/lfs/*"))), 1)
	}
}

func TestBackup_packs(t *testing.T) {
	s := withBlobs(t)
	pack := must(filepath.Glob(s.config.DataDir + "/blobs/projects/*/packs/*"))[0]
	must(0, os.WriteFile(filepath.Join(filepath.Dir(pack), "of-a-failed-push.pack"), []byte("unnamed"), 0o600))
	if backup := s.backUp(); bytes.Contains(backup, []byte("of-a-failed-push")) || !bytes.Contains(backup, must(os.ReadFile(pack))) {
		t.Error("the backup should hold the packs that the journal names, and no others")
	}

	must(0, os.Remove(pack))
	_, err := s.API.Backup(t.Context(), gitshelf.BackupOptions{})
	fails(t, err, "lost 1 of the packs, LFS objects and saves of acme/app")
	stream := must(s.API.Backup(t.Context(), gitshelf.BackupOptions{SkipMissing: true}))
	defer func() { _ = stream.Close() }()
	if !bytes.Contains(must(io.ReadAll(stream)), []byte(`"missingBlobs":1`)) {
		t.Error("the backup does not say that it lacks a pack")
	}
}
