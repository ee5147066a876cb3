package auth

import (
	"errors"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/seal"
)

// expectKeys checks the journal's keys, and that the first is the one that signs.
func (s *server) expectKeys(want ...string) {
	s.t.Helper()
	current, err := s.CurrentKeyID(s.t.Context())
	check(s.t, err)
	keys, err := s.journal.SigningKeys(s.t.Context())
	check(s.t, err)
	var got []string
	for _, key := range keys {
		got = append(got, key.ID)
	}
	if current != want[0] || !slices.Equal(got, want) {
		s.t.Fatalf("%s signs and the journal has %v, want %v", current, got, want)
	}
}

func TestAuthority_NextKey_keepsLiveTokens(t *testing.T) {
	s := newServer(t)
	s.now = s.now.Add(10 * 24 * time.Hour)
	token, secret := s.mint(gitshelf.MaxTokenTTL)
	newKey, err := rotate(t.Context(), s.Authority)
	check(t, err)

	s.now = token.ExpiresAt.Add(-1)
	s.expectKeys(newKey, token.KeyID)
	s.admit(secret)

	s.now = token.CreatedAt.Add(keyOverlap)
	s.expectKeys(newKey)
	s.expectRefused(secret, "expired long ago", anyTokenCommand)
	_, err = s.Sign(t.Context(), token)
	expectRefusal(t, err, gitshelf.ErrConflict, "expired", "new token")
}

func TestAuthority_NextKey_reachesReplicas(t *testing.T) {
	s := newServer(t)
	old, _ := s.mint(time.Minute)
	verifier, rotator := s.replica(), s.replica()
	s.now = s.now.Add(-time.Minute) // A clock that stepped back must not undo the rotation.
	newKey, err := rotate(t.Context(), rotator)
	check(t, err)
	s.expectKeys(newKey, old.KeyID)
	_, secret := s.mint(time.Minute)
	_, err = verifier.Authenticate(t.Context(), secret)
	check(t, err)
}

func TestAuthority_CurrentKeyID_rotatesOnceAfter30Days(t *testing.T) {
	s := newServer(t)
	s.now = s.now.Add(30*24*time.Hour - 1)
	token, secret := s.mint(time.Minute)
	s.expectKeys(token.KeyID)

	s.now = s.now.Add(1)
	var group errgroup.Group
	ids := make([]string, 8)
	for i := range ids {
		group.Go(func() (err error) {
			ids[i], err = s.CurrentKeyID(t.Context())
			return err
		})
	}
	check(t, group.Wait())
	s.expectKeys(ids[0], token.KeyID)
	s.admit(secret)
}

func TestNewAuthority_wrongMasterKey(t *testing.T) {
	s := newServer(t)
	token, _ := s.mint(time.Minute)
	wrong := s.cfg
	wrong.Sealer = sealerOf(t, 2)
	wrong.Now = func() time.Time { return s.now.Add(2 * keyLifetime) }
	if _, err := NewAuthority(t.Context(), wrong); !errors.Is(err, seal.ErrWrongKey) {
		t.Errorf("got %v, want ErrWrongKey", err)
	}
	s.expectKeys(token.KeyID)
}
