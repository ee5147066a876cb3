// Package vault keeps secrets in the journal, sealed with the master key.
//
// It is not an API, and may change in any release.
package vault

import (
	"context"
	"errors"

	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/seal"
	"github.com/gitshelf/gitshelf/mirror"
)

// Sealed is a mirror.Vault.
type Sealed struct {
	Journal journal.Sealed
	Sealer  *seal.Sealer
}

// Put implements mirror.Vault.
func (v Sealed) Put(ctx context.Context, id string, secret []byte) error {
	return v.Journal.PutVaultItem(ctx, id, v.Sealer.Seal(journal.VaultPurpose(id), secret))
}

// Get implements mirror.Vault.
func (v Sealed) Get(ctx context.Context, id string) ([]byte, error) {
	sealed, err := v.Journal.VaultItem(ctx, id)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, mirror.ErrNoSecret
	}
	if err != nil {
		return nil, err
	}
	return v.Sealer.Open(journal.VaultPurpose(id), sealed)
}

// Delete implements mirror.Vault.
func (v Sealed) Delete(ctx context.Context, id string) error {
	return v.Journal.DeleteVaultItem(ctx, id)
}
