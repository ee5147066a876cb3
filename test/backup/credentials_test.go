package backup

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/client"
	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/internal/testkit/forgetest"
	"github.com/gitshelf/gitshelf/internal/testkit/testbed"
)

func (s *site) addPerson() {
	ctx := s.t.Context()
	must(s.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "Test Person", Email: email}))
	must(s.API.SetMember(ctx, "acme", client.Grantee{Person: email}, gitshelf.AccessWrite))
	must(s.API.AddKey(ctx, email, "laptop", string(forgetest.NewKey(s.t).Public)))
}

func TestRestore_endsEveryToken(t *testing.T) {
	s, ctx := withApp(t, embedded(t)), t.Context()
	s.addPerson()
	mint := func() map[string]gitshelf.IssuedToken {
		return map[string]gitshelf.IssuedToken{
			"demand":   s.Mint(app, gitshelf.TokenRequest{Demand: "work"}),
			"personal": must(s.API.CreatePersonalToken(ctx, email, client.SecretRequest{})),
			"service":  must(s.API.CreateServiceToken(ctx, "acme", client.SecretRequest{})),
		}
	}
	held := mint()
	backup := s.backUp()
	later := mint()
	must(0, s.API.RevokePersonalToken(ctx, email, held["personal"].ID))
	s.loseAndRestore(backup, gitserver.RestoreOptions{})

	for kind, reissued := range mint() {
		_, err := s.Client(held[kind].Token).Project(ctx, app)
		refused(t, kind+" token from before the backup", err, gitshelf.ErrUnauthenticated)
		_, err = s.Client(later[kind].Token).Project(ctx, app)
		refused(t, kind+" token from after it", err, gitshelf.ErrUnauthenticated)
		must(s.Client(reissued.Token).Project(ctx, app))
	}
	_, err := s.API.RenewToken(ctx, app, held["demand"].ID, 0)
	refused(t, "a renewal", err, gitshelf.ErrConflict)
	equal(t, "live demand tokens", len(must(s.API.ListTokens(ctx, app, client.TokenFilter{}))), 1)
}

func TestRestore_sshKeys(t *testing.T) {
	s, ctx := withApp(t, embedded(t)), t.Context()
	s.addPerson()
	keys, hostKey, backup := must(s.API.ListKeys(ctx, email)), must(s.running.Load().SSHHostKey(ctx)), s.backUp()

	s.loseAndRestore(backup, gitserver.RestoreOptions{})
	equal(t, "keys", len(must(s.API.ListKeys(ctx, email))), 0)
	equal(t, "the host key", must(s.running.Load().SSHHostKey(ctx)), hostKey)
	must(s.API.AddKey(ctx, email, "laptop", keys[0].Key))

	s.loseAndRestore(backup, gitserver.RestoreOptions{KeepSSHKeys: true})
	equal(t, "keys that were to be kept", must(s.API.ListKeys(ctx, email)), keys)
}

// What signs tokens and the secrets of git-lfs-authenticate must be new, even
// when the SSH keys stay.
func TestRestore_replacesWhatSigns(t *testing.T) {
	s, ctx := withApp(t, embedded(t)), t.Context()
	signers := func(candidate string) (keyID, lfsSecret string) {
		db := s.openJournal()
		defer func() { must(0, db.Close()) }()
		keys := must(db.SigningKeys(ctx))
		equal(t, "signing keys", len(keys), 1)
		sealed := must(db.ServerSecret(ctx, "lfs delegation", sealer().Seal(journal.ServerSecretPurpose("lfs delegation"), []byte(candidate))))
		return keys[0].ID, string(sealed)
	}
	oldKey, oldSecret := signers("old")
	s.loseAndRestore(s.backUp(), gitserver.RestoreOptions{KeepSSHKeys: true})
	if key, secret := signers("new"); key == oldKey || secret == oldSecret {
		t.Error("a key from before the restore still signs")
	}
}

func TestRestore_idempotencyKeys(t *testing.T) {
	s, ctx := withApp(t, embedded(t)), t.Context()
	kept, lost := edit("memory/kept.md", "kept"), edit("memory/lost.md", "lost")
	kept.IdempotencyKey, lost.IdempotencyKey = "kept", "lost"
	grant := gitshelf.TokenRequest{Demand: "work", IdempotencyKey: "grant"}
	serviceToken := func() string {
		request := must(http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/api/v1/orgs/acme/tokens", strings.NewReader("{}")))
		request.Header = http.Header{"Authorization": {"Bearer " + testbed.AdminToken}, "Idempotency-Key": {"service"}}
		response, err := http.DefaultClient.Do(request)
		must(0, err)
		defer func() { _ = response.Body.Close() }()
		var issued gitshelf.IssuedToken
		must(0, json.NewDecoder(response.Body).Decode(&issued))
		return issued.Token
	}
	first := must(s.API.Commit(ctx, app, kept))
	s.Mint(app, grant)
	serviceToken()
	backup := s.backUp()
	must(s.API.Commit(ctx, app, lost))
	restored := s.loseAndRestore(backup, gitserver.RestoreOptions{})

	equal(t, "the repeat of a write that was kept", must(s.API.Commit(ctx, app, kept)), first)
	equal(t, "the epoch of the repeat of one that was lost", must(s.API.Commit(ctx, app, lost)).Epoch, restored.Epoch)
	equal(t, "its file", read(t, s.API, app, "", "memory/lost.md"), "lost")
	must(s.Client(s.Mint(app, grant).Token).Project(ctx, app))
	must(s.Client(serviceToken()).Project(ctx, app))
}

func TestBackup_isAuditedAndHoldsNoSecret(t *testing.T) {
	config := embedded(t)
	config.MasterKey = ""
	s, ctx := withApp(t, config), t.Context()
	s.addPerson()
	forgeToken := strings.Repeat("forge", 4)
	must(s.API.SetCredential(ctx, "acme", "forge", gitshelf.CredentialRequest{Match: "forge.example/acme/", MirrorSecret: gitshelf.MirrorSecret{Token: forgeToken}}))
	personal := must(s.API.CreatePersonalToken(ctx, email, client.SecretRequest{}))
	before := int64(len(must(s.API.ListAuditEvents(ctx, 0))))

	_, err := s.Client(personal.Token).Backup(ctx, gitshelf.BackupOptions{})
	refused(t, "a member's backup", err, gitshelf.ErrForbidden)
	backup := s.backUp()
	audit := must(s.API.ListAuditEvents(ctx, before))
	if len(audit) != 1 || audit[0].Type != gitshelf.EventBackupStarted || audit[0].Actor.Token == "" {
		t.Errorf("the audit log gained %+v", audit)
	}
	key := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(config.DataDir, "master.key")))))
	for what, secret := range map[string]string{
		"master key": key, "master key's bytes": string(must(base64.StdEncoding.DecodeString(key))),
		"admin token": config.AdminToken, "personal token": personal.Token, "forge's token": forgeToken,
	} {
		if bytes.Contains(backup, []byte(secret)) {
			t.Errorf("the backup holds the %s", what)
		}
	}
	equal(t, "scratch files", len(must(filepath.Glob(filepath.Join(config.DataDir, "backup.tmp", "*")))), 0)

	s.config.MasterKey = key
	restored := s.loseAndRestore(backup, gitserver.RestoreOptions{})
	after := must(s.API.ListAuditEvents(ctx, before))
	if len(after) != 2 || after[1].Type != gitshelf.EventServerRestored || *after[1].Restore != restored {
		t.Errorf("the restored audit log ends in %+v", after)
	}
	later := must(s.API.AddPerson(ctx, gitshelf.AccountRequest{Name: "Later", Email: "later@example.com"}))
	if unread := must(s.API.ListAuditEvents(ctx, before+1000)); len(unread) != 2 || unread[1].Account.ID != later.ID {
		t.Errorf("a reader who was ahead of the backup gets %+v", unread)
	}
}

func sealer() *seal.Sealer { return must(seal.New(must(seal.ParseKey(masterKey)))) }

func TestRestore_endsBrowserSessions(t *testing.T) {
	s := withApp(t, embedded(t))
	browser := http.Client{Jar: must(cookiejar.New(nil))}
	signedIn := func(request *http.Request) bool {
		response, err := browser.Do(request)
		defer func() { _ = must(response, err).Body.Close() }()
		return bytes.Contains(must(io.ReadAll(response.Body)), []byte(app))
	}
	form := must(http.NewRequest(http.MethodPost, s.URL+"/-/sign-in", strings.NewReader("token="+testbed.AdminToken)))
	form.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Origin": {s.URL}}
	equal(t, "signed in", signedIn(form), true)
	s.loseAndRestore(s.backUp(), gitserver.RestoreOptions{})
	equal(t, "signed in after the restore", signedIn(must(http.NewRequest(http.MethodGet, s.URL+"/-/", nil))), false)
}
