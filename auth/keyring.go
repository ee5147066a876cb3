package auth

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/seal"
)

const (
	keyLifetime = 30 * 24 * time.Hour
	// keyOverlap is how long a key verifies once a newer one signs. The extra
	// hour covers requests in flight and replicas whose clocks differ.
	keyOverlap = gitshelf.MaxTokenTTL + time.Hour
)

var errUnknownKey = errors.New("no such signing key")

type signingKey struct {
	id        string
	private   ed25519.PrivateKey
	createdAt time.Time
}

// keyring keeps the signing keys in the journal, with a copy for verifying.
type keyring struct {
	journal journal.Journal
	sealer  *seal.Sealer
	now     func() time.Time

	// cached is newest first. It may lag: a miss reloads it.
	cached atomic.Pointer[[]signingKey]
	// changing lets a burst of requests make one new key, not one each.
	changing sync.Mutex
}

// current asks the journal every time, since a key that another replica has
// replaced must sign nothing that outlives it.
func (r *keyring) current(ctx context.Context) (string, error) {
	r.changing.Lock()
	defer r.changing.Unlock()
	keys, err := r.loadAndRetire(ctx)
	if err != nil {
		return "", err
	}
	if len(keys) == 0 || r.now().Sub(keys[0].createdAt) >= keyLifetime {
		return r.add(ctx, keys)
	}
	return keys[0].id, nil
}

func (r *keyring) find(ctx context.Context, id string) (signingKey, error) {
	if key, ok := r.cachedKey(id); ok {
		return key, nil
	}
	keys, err := r.load(ctx)
	if err != nil {
		return signingKey{}, err
	}
	if key, ok := keyByID(keys, id); ok {
		return key, nil
	}
	return signingKey{}, errUnknownKey
}

func (r *keyring) successor(existing []signingKey) journal.SigningKey {
	key := journal.SigningKey{ID: rand.Text(), CreatedAt: r.now().UTC()}
	// The new key must sort first even if the clock has stepped back.
	if len(existing) > 0 && !key.CreatedAt.After(existing[0].createdAt) {
		key.CreatedAt = existing[0].createdAt.Add(time.Microsecond)
	}
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	key.Sealed = r.sealer.Seal(journal.SigningKeyPurpose(key.ID), seed)
	return key
}

func (r *keyring) add(ctx context.Context, existing []signingKey) (string, error) {
	key := r.successor(existing)
	if err := r.journal.AddSigningKey(ctx, key); err != nil {
		return "", fmt.Errorf("store a new signing key: %w", err)
	}
	return key.ID, nil
}

// loadAndRetire deletes the keys that cannot have signed a live token.
func (r *keyring) loadAndRetire(ctx context.Context) ([]signingKey, error) {
	keys, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	for len(keys) > 1 {
		oldest, successor := keys[len(keys)-1], keys[len(keys)-2]
		if r.now().Sub(successor.createdAt) < keyOverlap {
			break
		}
		if err := r.journal.DeleteSigningKey(ctx, oldest.id); err != nil {
			return nil, fmt.Errorf("retire signing key %q: %w", oldest.id, err)
		}
		kept := keys[:len(keys)-1]
		r.cached.Store(&kept)
		keys = kept
	}
	return keys, nil
}

func (r *keyring) load(ctx context.Context) ([]signingKey, error) {
	rows, err := r.journal.SigningKeys(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the signing keys: %w", err)
	}
	keys := make([]signingKey, len(rows))
	for i, row := range rows {
		if keys[i], err = r.unseal(row); err != nil {
			return nil, fmt.Errorf("open signing key %q: %w", row.ID, err)
		}
	}
	r.cached.Store(&keys)
	return keys, nil
}

func (r *keyring) unseal(row journal.SigningKey) (signingKey, error) {
	if key, ok := r.cachedKey(row.ID); ok {
		return key, nil
	}
	seed, err := r.sealer.Open(journal.SigningKeyPurpose(row.ID), row.Sealed)
	if err != nil {
		return signingKey{}, err
	}
	if len(seed) != ed25519.SeedSize {
		return signingKey{}, seal.ErrDamaged
	}
	return signingKey{id: row.ID, private: ed25519.NewKeyFromSeed(seed), createdAt: row.CreatedAt}, nil
}

func (r *keyring) cachedKey(id string) (signingKey, bool) {
	if keys := r.cached.Load(); keys != nil {
		return keyByID(*keys, id)
	}
	return signingKey{}, false
}

func keyByID(keys []signingKey, id string) (signingKey, bool) {
	if i := slices.IndexFunc(keys, func(key signingKey) bool { return key.id == id }); i >= 0 {
		return keys[i], true
	}
	return signingKey{}, false
}
