package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/testkit/oidctest"
)

func (s *server) record(change journal.Change) {
	seq, err := s.journal.DirectorySeq(s.t.Context())
	check(s.t, err)
	change.ID, change.Event.Seq = rand.Text(), seq+1
	check(s.t, s.journal.Record(s.t.Context(), change))
}

func orgMember(access gitshelf.Access) journal.Change {
	return journal.Change{Members: []journal.Member{{Scope: journal.Scope{Org: "acme"}, Principal: journal.Principal{Account: "p"}, Access: access}}}
}

func TestAuthority_DelegateLFS(t *testing.T) {
	target := Target{Name: "acme/app", UID: "uid"}
	for name, end := range map[string]func(*server){
		"time":       func(s *server) { s.now = s.now.Add(delegationLifetime) },
		"key":        func(s *server) { s.record(journal.Change{RemovedKeys: []string{"k"}}) },
		"membership": func(s *server) { s.record(orgMember("")) },
		"person": func(s *server) {
			s.record(journal.Change{Accounts: []journal.Account{{Account: gitshelf.Account{ID: "p", RemovedAt: s.now}}}})
		},
	} {
		t.Run("ends with the "+name, func(t *testing.T) {
			s, ctx := newServer(t), t.Context()
			signer, err := s.HostKey(ctx) // any key will do
			check(t, err)
			change := orgMember(gitshelf.AccessAdmin)
			change.Accounts = []journal.Account{{Account: gitshelf.Account{ID: "p"}}}
			change.AddedKeys = []gitshelf.PublicKey{{ID: "k", Account: "p", Fingerprint: ssh.FingerprintSHA256(signer.PublicKey())}}
			s.record(change)
			holder, err := s.AuthenticateKey(ctx, signer.PublicKey())
			check(t, err)
			secret, _, err := s.DelegateLFS(ctx, holder, target, gitshelf.AccessRead)
			check(t, err)
			use := func(action Action, target Target) error {
				c, err := s.replica().AuthenticateLFS(ctx, secret)
				if err != nil {
					return err
				}
				return s.Permit(ctx, c, action, target)
			}
			check(t, use(ReadProject, target))
			expectRefusal(t, use(WriteProject, target), gitshelf.ErrForbidden, "one operation", "")
			expectRefusal(t, use(ReadProject, Target{Name: "acme/other", UID: "other"}), gitshelf.ErrForbidden, "one project", "")
			s.expectRefused(secret, "only large files", "")
			end(s)
			if err := use(ReadProject, target); !errors.Is(err, gitshelf.ErrUnauthenticated) && !errors.Is(err, gitshelf.ErrForbidden) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAuthority_HostKey_isSharedByReplicas(t *testing.T) {
	fingerprint := func(a *Authority) string {
		signer, err := a.HostKey(t.Context())
		check(t, err)
		return ssh.FingerprintSHA256(signer.PublicKey())
	}
	s := newServer(t)
	if own := fingerprint(s.Authority); own != fingerprint(s.replica()) || own == fingerprint(newServer(t).Authority) {
		t.Error("want one key for each journal")
	}
}

// fullDisk stores a use, and then reports a failure.
type fullDisk struct {
	journal.Journal
	marks int
}

func (j *fullDisk) MarkSecretUsed(ctx context.Context, id string, at time.Time) error {
	j.marks++
	return errors.Join(j.Journal.MarkSecretUsed(ctx, id, at), errors.New("the disk is full"))
}

func TestAuthority_Authenticate_notesUseOnceAMinute(t *testing.T) {
	s := newServer(t)
	counted := &fullDisk{Journal: s.journal}
	s.journal = counted
	secret := gitshelf.Secret{ID: "s", Org: "acme", ExpiresAt: s.now.Add(time.Hour)}
	value, hash, err := s.SecretValue(t.Context(), secret, "nonce")
	check(t, err)
	s.record(journal.Change{Secrets: []journal.Secret{{Secret: secret, Hash: hash}}})
	for range 9 {
		s.admit(value)
		s.now = s.now.Add(20 * time.Second)
	}
	if counted.marks != 3 {
		t.Errorf("three minutes took %d writes", counted.marks)
	}
}

func TestAuthority_Authenticate_dropsAWithdrawnKey(t *testing.T) {
	s, idp := newServer(t), oidctest.Start(t)
	s.now, s.cfg.OIDC = time.Now(), OIDC{Issuer: idp.URL, Audience: oidctest.Audience}
	s.Authority = s.replica()
	jwt := idp.Mint(oidctest.User{Subject: "u", Name: "A <b>\nC"})
	if name := s.admit(jwt).Actor.Person.Name; name != "A b C" {
		t.Errorf("the name is %q", name)
	}
	idp.Down()
	s.now = s.now.Add(10 * time.Minute)
	s.admit(jwt)

	idp.RotateKeys()
	idp.WithdrawOldKeys()
	idp.Up()
	s.now = s.now.Add(10 * time.Minute)
	s.expectRefused(jwt, "does not publish", "gitshelf login")
}

func TestOIDC_Check(t *testing.T) {
	const url = "https://id.example.com"
	for want, settings := range map[string]OIDC{
		"without an issuer": {ClientID: "c"},
		"plain https":       {Issuer: "http://id.example.com", ClientID: "c"},
		"no audience":       {Issuer: url},
		"names nobody":      {Issuer: url, ClientID: "c", Admins: []string{"group:"}},
	} {
		if err := settings.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
