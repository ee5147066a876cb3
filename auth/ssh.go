package auth

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

// AuthenticateKey says whose SSH key it is. It writes nothing, since it runs
// before the client has proved that it holds the private key.
func (a *Authority) AuthenticateKey(ctx context.Context, key ssh.PublicKey) (Caller, error) {
	row, err := a.journal.PublicKeyByFingerprint(ctx, ssh.FingerprintSHA256(key))
	if err != nil {
		return Caller{}, keyFailure(err)
	}
	return a.currentPerson(ctx, keyCaller(row))
}

func keyCaller(key gitshelf.PublicKey) Caller {
	return Caller{credential: sshKey, Identity: gitshelf.Identity{Account: key.Account, Actor: gitshelf.Actor{Token: key.ID}}}
}

func keyFailure(err error) error {
	if errors.Is(err, journal.ErrNotFound) {
		return unauthenticated("the SSH key is not registered with this server").Fix("register it: gitshelf key add ~/.ssh/id_ed25519.pub")
	}
	return fmt.Errorf("look up an SSH key: %w", err)
}

// KeyUsed notes the last use of the key that c has proved to hold.
func (a *Authority) KeyUsed(ctx context.Context, c Caller) {
	if key, err := a.journal.PublicKey(ctx, c.Actor.Token); err == nil {
		a.noteUse(ctx, key.ID, key.LastUsedAt, a.journal.MarkPublicKeyUsed)
	}
}

// HostKey returns the server's Ed25519 key, which is made once and is the same
// on every replica.
func (a *Authority) HostKey(ctx context.Context) (ssh.Signer, error) {
	seed, err := a.serverSecret(ctx, "ssh host key")
	if err != nil {
		return nil, err
	}
	return ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed))
}
