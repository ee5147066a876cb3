package backup

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

var newFixture = flag.String("fixture", "", "first write testdata/`NAME`.zip with this release's server")

// addFixture stores a server that has some of everything.
func addFixture(t *testing.T, name string) {
	forge, config := forgetest.Start(t), embedded(t)
	config.AllowEgress, config.CAFile, config.ConflictGrace = loopback, forge.CAFile, time.Millisecond
	s, ctx := withApp(t, config), t.Context()
	s.addPerson()
	must(s.API.CreatePersonalToken(ctx, email, client.SecretRequest{}))
	must(s.API.SetCredential(ctx, "acme", "forge", gitshelf.CredentialRequest{
		Match: "forge.example/acme/", MirrorSecret: gitshelf.MirrorSecret{Token: strings.ReplaceAll(sealedPhrase, " ", "-")},
	}))
	s.fillShelf()
	s.fillPlain()
	s.Create(purged, gitshelf.KindShelf)
	must(s.API.Commit(ctx, purged, leak))
	must(s.API.Purge(ctx, purged, gitshelf.PurgeRequest{Paths: []string{leak.Files[0].Path}, Confirm: purged}))
	s.addFollowers(forge)

	want := expected{Projects: map[string]projectState{}, People: must(s.API.ListPeople(ctx)), Members: must(s.API.ListMembers(ctx, "acme"))}
	for _, project := range must(s.API.ListProjects(ctx)) {
		want.Projects[project.Name] = s.state(project.Name)
	}
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, fixtureBackup), s.backUp(), 0o600))
	want.Audit = must(s.API.ListAuditEvents(ctx, 0))
	must(0, os.WriteFile(filepath.Join(dir, fixtureExpected), must(json.Marshal(want)), 0o600))
	s.stop()
	must(0, os.RemoveAll(filepath.Join(config.DataDir, "reserve")))
	must(0, os.CopyFS(filepath.Join(dir, fixtureData), os.DirFS(config.DataDir)))
	must(0, os.WriteFile(filepath.Join("testdata", name+".zip"), pack(t, os.DirFS(dir)), 0o644))
}

func (s *site) fillShelf() {
	ctx := s.t.Context()
	agent := s.Client(s.Mint(app, gitshelf.TokenRequest{Demand: "work", Agent: "first"}).Token)
	base := must(agent.Commit(ctx, app, edit("memory/picture.png", noise(1, 2000)))).After
	one, two := edit("memory/both.md", "one\n"), edit("memory/both.md", "two\n")
	one.Base, two.Base = base, base
	must(s.API.Commit(ctx, app, one))
	_, err := agent.Commit(ctx, app, two)
	refused(s.t, "the second edit", err, gitshelf.ErrConflict)
	must(agent.RaiseAttention(ctx, app, "A question for a person"))
	testbed.Eventually(s.t, "both items are open", func() bool {
		return len(must(s.API.ListAttention(ctx, app, client.AttentionFilter{State: gitshelf.AttentionOpen}))) == 2
	})
	s.write("rules/ünïcode name.md")
}

// fillPlain makes events enough for a checkpoint, and then an entry after it.
func (s *site) fillPlain() {
	uid, repo := s.Create(plain, gitshelf.KindPlain).UID, s.Init(plain, testbed.AdminToken)
	first := repo.Save("README.md", "A plain project\n")
	var tags strings.Builder
	for i := range 500 {
		fmt.Fprintf(&tags, "%s refs/tags/t%03d\n", first, i)
	}
	repo.Write(".git/packed-refs", tags.String())
	repo.Git("push", "--quiet", "origin", "main")
	repo.Git("push", "--quiet", "origin", "--tags")
	db := s.openJournal()
	defer func() { must(0, db.Close()) }()
	testbed.Eventually(s.t, "there is a checkpoint", func() bool { return len(must(db.Checkpoints(s.t.Context(), uid))) > 0 })
	repo.Save("later.txt", "After the checkpoint\n")
	repo.Git("tag", "--annotate", "--message", "The first release", "v1")
	repo.Git("push", "--quiet", "origin", "main", "v1")
}

func (s *site) addFollowers(forge *forgetest.Forge) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	s.t.Cleanup(receiver.Close)
	must(s.API.AddWebhook(s.t.Context(), app, gitshelf.WebhookRequest{Name: "hook", URL: receiver.URL}))
	must(s.API.SetMirror(s.t.Context(), app, "forge", gitshelf.MirrorRequest{
		URL: forge.EmptyRepo(app).URL, MirrorSecret: gitshelf.MirrorSecret{Token: forge.WriteToken},
	}))
	s.awaitMirror(gitshelf.MirrorSynced)
	testbed.Eventually(s.t, "the webhook has a delivery", func() bool { return len(must(s.API.ListWebhookDeliveries(s.t.Context(), app, "hook", 1))) > 0 })
}

func pack(t *testing.T, files fs.FS) []byte {
	must(0, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		for _, unwanted := range []string{filepath.Clean(os.TempDir()) + "/", masterKey, testbed.AdminToken} {
			if bytes.Contains(must(fs.ReadFile(files, path)), []byte(unwanted)) {
				t.Fatalf("%s holds %q", path, unwanted)
			}
		}
		return nil
	}))
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	must(0, archive.AddFS(files))
	must(0, archive.Close())
	return packed.Bytes()
}
