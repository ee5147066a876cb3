// Package mirror holds the port to where a server keeps the secrets of its
// mirrors and webhooks. Mirrors themselves are managed through package client.
package mirror

import (
	"context"
	"errors"
)

// ErrNoSecret means that a vault holds nothing under an id.
var ErrNoSecret = errors.New("the vault holds no such secret")

// Vault keeps secrets under ids that the server makes up: UUIDs, each put once.
// It must be safe for concurrent use, and its errors must never hold a secret.
// The server's own is its journal, sealed with the master key.
//
// The method set is fixed, so other implementations keep compiling.
type Vault interface {
	// Put returns once the secret is durable.
	Put(ctx context.Context, id string, secret []byte) error
	// Get fails with [ErrNoSecret] if the id was never put, or was deleted.
	Get(ctx context.Context, id string) ([]byte, error)
	// Delete succeeds when there is no such secret.
	Delete(ctx context.Context, id string) error
}
