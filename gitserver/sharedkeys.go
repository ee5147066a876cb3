package gitserver

import (
	"context"
	"errors"
	"fmt"

	"github.com/gitshelf/gitshelf/internal/base/datadir"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/store/journal"
	"github.com/gitshelf/gitshelf/internal/store/seal"
)

// The names of server secrets.
const (
	// keyCheckSecret settles whose master key counts when the first replicas start together.
	keyCheckSecret   = "master key check"
	adminTokenSecret = "admin token"
)

var errSharedKey = refusal.Failure("GITSHELF_MASTER_KEY is not the key that sealed the secrets in the database").
	Fix("give this replica the key that the others have; to change keys, set GITSHELF_OLD_MASTER_KEY to the key before, " +
		"restart every replica, and then restart them with --rotate-master-key")

// sharedSealer is the sealer of a replica. Others may be running without the new
// key, so one that has two keys keeps to the old until it is told to rotate.
func sharedSealer(ctx context.Context, config Config, records journal.Journal) (*seal.Sealer, error) {
	current, err := newSealer("the master key", config.MasterKey)
	if err != nil {
		return nil, err
	}
	var old *seal.Sealer
	if config.OldMasterKey != "" {
		if old, err = newSealer("the old master key", config.OldMasterKey); err != nil {
			return nil, err
		}
	}
	sealer := current.WithOld(old)
	switch onlyOld, err := onlyOldKeyInUse(ctx, records, current, old); {
	case err != nil:
		return nil, err
	case config.RotateMasterKey:
		if err := reseal(ctx, config, records, sealer); err != nil {
			return nil, err
		}
	case onlyOld:
		config.Logger.Warn("the old master key is still in use; once every replica has both keys, restart them with --rotate-master-key")
		sealer = old.WithOld(current)
	}
	_, err = sharedSecret(ctx, records, sealer, keyCheckSecret, "")
	return sealer, err
}

// onlyOldKeyInUse fails if any secret needs a third key. The old one may be nil.
func onlyOldKeyInUse(ctx context.Context, records journal.Sealed, current, old *seal.Sealer) (bool, error) {
	var byCurrent, byOld bool
	_, err := records.Reseal(ctx, func(_ string, sealed []byte) ([]byte, error) {
		switch {
		case current.Sealed(sealed):
			byCurrent = true
		case old != nil && old.Sealed(sealed):
			byOld = true
		default:
			return nil, errSharedKey
		}
		return nil, nil
	})
	return byOld && !byCurrent, err
}

// sharedSecret returns the first candidate that any replica offered.
func sharedSecret(ctx context.Context, records journal.Directory, sealer *seal.Sealer, name, candidate string) (string, error) {
	purpose := journal.ServerSecretPurpose(name)
	sealed, err := records.ServerSecret(ctx, name, sealer.Seal(purpose, []byte(candidate)))
	if err != nil {
		return "", fmt.Errorf("read the %s: %w", name, err)
	}
	secret, err := sealer.Open(purpose, sealed)
	if errors.Is(err, seal.ErrWrongKey) {
		return "", errSharedKey
	}
	return string(secret), err
}

// sharedAdminToken leaves a copy in the folder, where the CLI looks for it.
func (f *dataFolder) sharedAdminToken(ctx context.Context, records journal.Directory, sealer *seal.Sealer) (string, error) {
	token, err := sharedSecret(ctx, records, sealer, adminTokenSecret, newAdminToken())
	if err != nil {
		return "", err
	}
	return token, durable.WriteFile(f.path(datadir.AdminTokenFile), []byte(token+"\n"), 0o600)
}
