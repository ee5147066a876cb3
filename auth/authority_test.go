package auth

import (
	"crypto/ed25519"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const renewal = "gitshelf token create acme/app --demand d1 --access write --person 'Test Person <person@example.com>' --agent thread-1 --path memory/"

func TestAuthority_Authenticate_admin(t *testing.T) {
	s := newServer(t)
	if got := s.admit(" " + adminSecret + "\r\n"); !reflect.DeepEqual(got, Admin()) {
		t.Errorf("got %+v", got)
	}
	check(t, s.Recheck(t.Context(), Admin()))
	expectRefusal(t, s.Recheck(t.Context(), Caller{}), gitshelf.ErrUnauthenticated, "required", anyTokenCommand)
	s.expectRefused(adminSecret+"x", "admin token", anyTokenCommand)

	s.cfg.AdminToken = ""
	s.Authority = s.replica()
	s.expectRefused(" \n", "required", anyTokenCommand)
}

func TestAuthority_Authenticate_demand(t *testing.T) {
	s := newServer(t)
	token, secret := s.mint(time.Minute)
	want := Caller{ProjectUID: "uid", ProjectRow: s.project(), Identity: gitshelf.Identity{
		Actor:  gitshelf.Actor{Person: token.Person, Demand: "d1", Agent: "thread-1", Token: token.ID},
		Access: gitshelf.AccessWrite, Project: "acme/app", Paths: token.Paths, ExpiresAt: token.ExpiresAt,
	}}
	if got := s.admit(secret + "\n"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAuthority_Sign_claims(t *testing.T) {
	s := newServer(t)
	token, secret := s.mint(time.Minute)
	claims := jwt.MapClaims{}
	parsed, _, err := jwt.NewParser().ParseUnverified(secret, claims)
	check(t, err)
	want := jwt.MapClaims{
		"iss": "gitshelf", "aud": []any{"gitshelf:demand"}, "jti": token.ID,
		"iat": float64(s.now.Unix()), "exp": float64(s.now.Unix() + 61), "expiresAt": token.ExpiresAt.UTC().Format(time.RFC3339Nano),
		"projectUid": "uid", "project": "acme/app", "demand": "d1", "agent": "thread-1", "access": "write",
		"paths": []any{"memory/"}, "person": map[string]any{"name": "Test Person", "email": "person@example.com"},
	}
	if !reflect.DeepEqual(claims, want) || parsed.Header["alg"] != "EdDSA" || parsed.Header["kid"] != token.KeyID {
		t.Errorf("got %v %v, want %v", parsed.Header, claims, want)
	}

	s.now = s.now.Add(time.Hour)
	_, err = rotate(t.Context(), s.Authority)
	check(t, err)
	if again, err := s.replica().Sign(t.Context(), token); again != secret {
		t.Errorf("signing the grant again gave another secret (%v)", err)
	}
}

func TestAuthority_Authenticate_expiresExactly(t *testing.T) {
	s := newServer(t)
	token, secret := s.mint(time.Minute)
	s.now = token.ExpiresAt.Add(-1)
	caller := s.admit(secret)
	s.now = token.ExpiresAt
	s.expectRefused(secret, "expired at 2026-03-01T12:01:00Z", renewal)
	check(t, s.Recheck(t.Context(), caller))
}

func TestAuthority_withdrawn(t *testing.T) {
	for message, test := range map[string]struct {
		withdraw func(*journal.Write, time.Time)
		fix      string
	}{
		"revoked at": {func(w *journal.Write, now time.Time) { w.Tokens[0].RevokedAt = now }, renewal},
		"deleted at": {func(w *journal.Write, now time.Time) { w.Project.DeletedAt = now }, "gitshelf project undelete acme/app"},
		"closed at": {func(w *journal.Write, now time.Time) {
			w.Tokens[0].RevokedAt = now
			w.Demands = []journal.Demand{{Demand: gitshelf.Demand{ID: "d1", State: gitshelf.DemandClosed, ClosedAt: now}}}
		}, "--demand NEW-DEMAND"},
	} {
		t.Run(message, func(t *testing.T) {
			s := newServer(t)
			token, secret := s.mint(time.Minute)
			caller := s.admit(secret)
			check(t, s.Recheck(t.Context(), caller))

			write := journal.Write{Project: s.project(), Tokens: []journal.Token{token}}
			test.withdraw(&write, s.now)
			s.append(write)
			s.expectRefused(secret, message, test.fix)
			expectRefusal(t, s.Recheck(t.Context(), caller), gitshelf.ErrUnauthenticated, message, test.fix)
		})
	}
}

func TestAuthority_Authenticate_notOurs(t *testing.T) {
	s := newServer(t)
	token, secret := s.mint(time.Minute)
	key, err := s.keys.find(t.Context(), token.KeyID)
	check(t, err)
	sign := func(method jwt.SigningMethod, with any, change func(*demandClaims)) string {
		claims := claimsOf(token, "acme/app")
		change(&claims)
		unsigned := jwt.NewWithClaims(method, claims)
		unsigned.Header["kid"] = key.id
		signed, err := unsigned.SignedString(with)
		check(t, err)
		return signed
	}
	same := func(*demandClaims) {}
	s.admit(sign(jwt.SigningMethodEdDSA, key.private, same))

	_, fromElsewhere := newServer(t).mint(time.Minute)
	for _, foreign := range []string{
		fromElsewhere,
		sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, same),
		sign(jwt.SigningMethodHS256, []byte(key.private.Public().(ed25519.PublicKey)), same),
		sign(jwt.SigningMethodEdDSA, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), same),
		sign(jwt.SigningMethodEdDSA, key.private, func(c *demandClaims) { c.Issuer = "other" }),
		sign(jwt.SigningMethodEdDSA, key.private, func(c *demandClaims) { c.Audience = nil }),
		sign(jwt.SigningMethodEdDSA, key.private, func(c *demandClaims) { c.ID = "never-stored" }),
		sign(jwt.SigningMethodEdDSA, key.private, func(c *demandClaims) { c.ProjectUID = "other" }),
	} {
		s.expectRefused(foreign, "does not know the token", anyTokenCommand)
	}
	for _, malformed := range []string{"a-password", "a.b.c", secret[:40], secret + "!", "\xff\x00"} {
		s.expectRefused(malformed, "well-formed", anyTokenCommand)
	}
}

func TestAuthority_Authenticate_outageIsNoRefusal(t *testing.T) {
	s := newServer(t)
	_, underKnownKey := s.mint(time.Minute)
	stale := s.replica()
	_, err := rotate(t.Context(), s.Authority)
	check(t, err)
	_, underNewKey := s.mint(time.Minute)
	check(t, s.journal.Close())
	for _, secret := range []string{underKnownKey, underNewKey} {
		if _, err := stale.Authenticate(t.Context(), secret); err == nil || errors.Is(err, gitshelf.ErrUnauthenticated) {
			t.Errorf("got %v, want the journal's error", err)
		}
	}
}

func BenchmarkAuthority_Authenticate(b *testing.B) {
	s := newServer(b)
	_, secret := s.mint(time.Minute)
	for b.Loop() {
		s.admit(secret)
	}
}
