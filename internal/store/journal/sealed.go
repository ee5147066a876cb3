package journal

import "context"

// Sealed is the part of the journal that holds what the master key seals.
type Sealed interface {
	// PutVaultItem stores a sealed value under a new id, or replaces that of an old one.
	PutVaultItem(ctx context.Context, id string, sealed []byte) error
	VaultItem(ctx context.Context, id string) ([]byte, error)
	// DeleteVaultItem succeeds when there is no such item.
	DeleteVaultItem(ctx context.Context, id string) error

	// Reseal replaces every vault item, signing key and server secret by what
	// change makes of it, in one transaction. A nil result leaves the value as
	// it is. It returns how many it replaced.
	Reseal(ctx context.Context, change func(purpose string, sealed []byte) ([]byte, error)) (int, error)
}

// VaultPurpose is what a vault item is sealed for.
func VaultPurpose(id string) string { return "vault item " + id }

// SigningKeyPurpose is what a signing key is sealed for.
func SigningKeyPurpose(id string) string { return "signing key " + id }

// ServerSecretPurpose is what a server secret is sealed for.
func ServerSecretPurpose(name string) string { return "server secret " + name }
