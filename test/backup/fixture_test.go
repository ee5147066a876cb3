package backup

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

// A fixture is a zip file of these. Once released, none is changed or removed.
const (
	fixtureData     = "data"
	fixtureBackup   = "backup.tar"
	fixtureExpected = "expected.json"

	plain        = "acme/plain"
	purged       = "other/notes"
	sealedPhrase = "words that the fixture seals"
)

var leak = gitshelf.CommitRequest{Message: "Leak", Files: []gitshelf.FileEdit{{Path: "memory/leak.md", Content: []byte("Not for here\n")}}}

// expected is what the server that made a fixture showed.
type expected struct {
	Projects map[string]projectState
	People   []gitshelf.Account
	Members  []gitshelf.Member
	Audit    []gitshelf.AuditEvent
}

func eachFixture(t *testing.T, test func(*testing.T, fs.FS)) { eachZip(t, "testdata", test) }

func eachZip(t *testing.T, dir string, test func(*testing.T, fs.FS)) {
	paths := must(filepath.Glob(dir + "/*.zip"))
	if len(paths) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			content := must(os.ReadFile(path))
			test(t, must(zip.NewReader(bytes.NewReader(content), int64(len(content)))))
		})
	}
}

// The servers get no AllowEgress, so the fixture's mirror and webhook connect to nothing.
func serveFolder(t *testing.T, fixture fs.FS) *site {
	config := embedded(t)
	must(0, os.CopyFS(config.DataDir, must(fs.Sub(fixture, fixtureData))))
	return serve(t, config)
}

func serveBackup(t *testing.T, config gitserver.Config, backup []byte) *site {
	must(gitserver.Restore(t.Context(), config, bytes.NewReader(backup), gitserver.RestoreOptions{KeepSSHKeys: true}))
	return serve(t, config)
}

func TestFixture_dataFolder(t *testing.T) {
	if *newFixture != "" {
		addFixture(t, *newFixture)
	}
	eachFixture(t, func(t *testing.T, fixture fs.FS) { serveFolder(t, fixture).check(fixture) })
}

func TestFixture_backup(t *testing.T) {
	eachFixture(t, func(t *testing.T, fixture fs.FS) {
		serveBackup(t, embedded(t), must(fs.ReadFile(fixture, fixtureBackup))).check(fixture)
	})
}

func (s *site) check(fixture fs.FS) {
	t, ctx := s.t, s.t.Context()
	var want expected
	must(0, json.Unmarshal(must(fs.ReadFile(fixture, fixtureExpected)), &want))
	equal(t, "projects", len(must(s.API.ListProjects(ctx))), len(want.Projects))
	for name, state := range want.Projects {
		s.state(name).holds(t, state)
		s.fsck(name, testbed.AdminToken)
	}
	equal(t, "people", must(s.API.ListPeople(ctx)), want.People)
	equal(t, "members", must(s.API.ListMembers(ctx, "acme")), want.Members)
	equal(t, "the audit log", must(s.API.ListAuditEvents(ctx, 0))[:len(want.Audit)], want.Audit)
	equal(t, "SSH keys", len(must(s.API.ListKeys(ctx, email))), 1)
	equal(t, "mirrors", len(must(s.API.ListMirrors(ctx, app))), 1)
	equal(t, "webhooks", len(must(s.API.ListWebhooks(ctx, app))), 1)
	equal(t, "the LFS file", read(t, s.API, app, "", "memory/picture.png"), noise(1, 2000))
	s.checkJournal(want.Projects[plain].UID)
	if _, err := s.API.Commit(ctx, purged, leak); err == nil || !strings.Contains(err.Error(), "purge") {
		t.Errorf("writing what was purged gives %v", err)
	}

	// It can be worked on: the kept side of the conflict lands.
	conflict := want.Projects[app].Attention[0]
	must(s.API.ResolveAttention(ctx, app, conflict.ID, gitshelf.Resolution{Keep: gitshelf.SideKept}))
	equal(t, "the resolved file", read(t, s.API, app, "", "memory/both.md"), "two\n")
	s.checkPushes()
}

// checkPushes pushes on top of the stored history, and has the stored manifest updated.
func (s *site) checkPushes() {
	for _, project := range []string{app, plain} {
		clone := s.Clone(project, testbed.AdminToken)
		clone.Save("rules/after the upgrade.md", "# After the upgrade\n")
		clone.Git("push", "--quiet")
		equal(s.t, "the pushed file", read(s.t, s.API, project, "", "rules/after the upgrade.md"), "# After the upgrade\n")
	}
	manifest := read(s.t, s.API, app, "", "MANIFEST.md")
	for _, name := range []string{"after the upgrade", "ünïcode name", "both.md"} {
		if !strings.Contains(manifest, name) {
			s.t.Errorf("the manifest lacks %q:\n%s", name, manifest)
		}
	}
	// An upgrade must not take a sound bare copy for a damaged or foreign one.
	equal(s.t, "the plain project's attention items", len(s.state(plain).Attention), 0)
}

// checkJournal looks at what no route shows.
func (s *site) checkJournal(plainUID string) {
	ctx, db := s.t.Context(), s.openJournal()
	defer func() { must(0, db.Close()) }()
	if len(must(db.Checkpoints(ctx, plainUID))) == 0 {
		s.t.Error("the plain project has no checkpoint")
	}
	id := must(db.SharedCredential(ctx, "acme", "forge")).SecretID
	secret := string(must(sealer().Open(journal.VaultPurpose(id), must(db.VaultItem(ctx, id)))))
	if !strings.Contains(secret, strings.ReplaceAll(sealedPhrase, " ", "-")) {
		s.t.Errorf("the sealed secret is %q", secret)
	}
}
