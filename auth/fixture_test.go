package auth

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/journal/sqldb"
	"github.com/gitshelf/gitshelf/internal/store/seal"
)

const adminSecret = "the-admin-secret"

// server is a journal with one project, an authority over it and a clock to set.
type server struct {
	*Authority
	t   testing.TB
	cfg Config
	now time.Time
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sealerOf(t testing.TB, keyByte byte) *seal.Sealer {
	sealer, err := seal.New(bytes.Repeat([]byte{keyByte}, 32))
	check(t, err)
	return sealer
}

func newServer(t testing.TB) *server {
	db, err := sqldb.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "journal.db"))
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	s := &server{t: t, now: time.Date(2026, 3, 1, 12, 0, 0, 250_000_000, time.UTC)}
	s.cfg = Config{Journal: db, Sealer: sealerOf(t, 1), AdminToken: adminSecret + "\n", Now: func() time.Time { return s.now }}
	s.Authority = s.replica()
	s.append(journal.Write{Project: journal.Project{Project: gitshelf.Project{UID: "uid", Name: "acme/app"}}})
	return s
}

func (s *server) replica() *Authority {
	authority, err := NewAuthority(s.t.Context(), s.cfg)
	check(s.t, err)
	return authority
}

func rotate(ctx context.Context, a *Authority) (id string, err error) {
	key, err := a.NextKey(ctx)
	if err != nil {
		return "", err
	}
	return key.ID, a.journal.AddSigningKey(ctx, key)
}

func (s *server) append(write journal.Write) {
	write.ID, write.Events = rand.Text(), []gitshelf.Event{{Seq: write.Project.Seq + 1}}
	check(s.t, s.journal.Append(s.t.Context(), write))
}

func (s *server) project() journal.Project {
	project, err := s.journal.Project(s.t.Context(), "uid")
	check(s.t, err)
	return project
}

func (s *server) mint(ttl time.Duration) (token journal.Token, secret string) {
	keyID, err := s.CurrentKeyID(s.t.Context())
	check(s.t, err)
	token = journal.Token{ProjectUID: "uid", KeyID: keyID, Token: gitshelf.Token{
		ID: rand.Text(), Demand: "d1", Agent: "thread-1", Access: gitshelf.AccessWrite, Paths: []string{"memory/"},
		Person:    gitshelf.Person{Name: "Test Person", Email: "person@example.com"},
		CreatedAt: s.now, ExpiresAt: s.now.Add(ttl),
	}}
	s.append(journal.Write{Project: s.project(), Tokens: []journal.Token{token}})
	secret, err = s.Sign(s.t.Context(), token)
	check(s.t, err)
	return token, secret
}

func (s *server) admit(secret string) Caller {
	s.t.Helper()
	caller, err := s.Authenticate(s.t.Context(), secret)
	check(s.t, err)
	return caller
}

func (s *server) expectRefused(secret, message, fix string) {
	s.t.Helper()
	_, err := s.Authenticate(s.t.Context(), secret)
	expectRefusal(s.t, err, gitshelf.ErrUnauthenticated, message, fix)
	if len(secret) > 8 && strings.Contains(err.Error(), secret) {
		s.t.Errorf("the refusal repeats the secret: %v", err)
	}
}

func expectRefusal(t testing.TB, err error, code gitshelf.Code, message, fix string) {
	t.Helper()
	refused, ok := errors.AsType[*gitshelf.Error](err)
	if !ok || refused.Code != code || !strings.Contains(refused.Message, message) || !strings.Contains(refused.Fix, fix) {
		t.Fatalf("got %v\nwant %s with %q and the fix %q", err, code, message, fix)
	}
}
