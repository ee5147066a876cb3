package auth

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	// useInterval is how often a credential's last use is written.
	useInterval = time.Minute
	// useTimeout bounds how long a request waits for the journal to note a use.
	useTimeout = 100 * time.Millisecond

	serverSecretBytes = 32
)

// SecretValue returns the value of a personal or service token, and the hash
// to store. It is an HMAC of the token's id and a nonce that is stored nowhere,
// so only a request that brings the nonce again can be shown it again.
func (a *Authority) SecretValue(ctx context.Context, secret gitshelf.Secret, nonce string) (value string, hash []byte, err error) {
	key, err := a.serverSecret(ctx, "token values")
	if err != nil {
		return "", nil, err
	}
	prefix := gitshelf.PersonalTokenPrefix
	if secret.Org != "" {
		prefix = gitshelf.ServiceTokenPrefix
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(secret.ID + "\x00" + nonce))
	value = prefix + hex.EncodeToString(mac.Sum(nil))
	return value, hashOf(value), nil
}

func hashOf(value string) []byte {
	hash := sha256.Sum256([]byte(value))
	return hash[:]
}

// serverSecret returns random bytes that are the same on every replica.
func (a *Authority) serverSecret(ctx context.Context, name string) ([]byte, error) {
	if secret, ok := a.serverSecrets.Load(name); ok {
		return secret.([]byte), nil
	}
	purpose, secret := journal.ServerSecretPurpose(name), make([]byte, serverSecretBytes)
	rand.Read(secret)
	sealed, err := a.journal.ServerSecret(ctx, name, a.sealer.Seal(purpose, secret))
	if err == nil {
		secret, err = a.sealer.Open(purpose, sealed)
	}
	if err != nil {
		return nil, fmt.Errorf("open the %s: %w", purpose, err)
	}
	a.serverSecrets.Store(name, secret)
	return secret, nil
}

func isStoredToken(value string) bool {
	return strings.HasPrefix(value, gitshelf.PersonalTokenPrefix) || strings.HasPrefix(value, gitshelf.ServiceTokenPrefix)
}

func (a *Authority) authenticateStored(ctx context.Context, value string) (Caller, error) {
	secret, err := a.journal.SecretByHash(ctx, hashOf(value))
	if errors.Is(err, journal.ErrNotFound) {
		return Caller{}, unauthenticated("this server does not know the token: it was cut short or altered, or is from another server").
			Fix("check that it was copied whole, or ask an admin for a new one")
	}
	if err != nil {
		return Caller{}, fmt.Errorf("look up a token: %w", err)
	}
	c, err := a.holderOf(ctx, secret.Secret)
	if err != nil {
		return Caller{}, err
	}
	if !a.now().Before(secret.ExpiresAt) {
		return Caller{}, secretEnded(secret.Secret, "expired", secret.ExpiresAt)
	}
	a.noteUse(ctx, secret.ID, secret.LastUsedAt, a.journal.MarkSecretUsed)
	return c, nil
}

// holderOf refuses a token that was withdrawn, but not one that expired.
func (a *Authority) holderOf(ctx context.Context, secret gitshelf.Secret) (c Caller, err error) {
	c = Caller{credential: storedToken, Identity: gitshelf.Identity{
		Actor: gitshelf.Actor{Token: secret.ID}, Account: secret.Account, Org: secret.Org, ExpiresAt: secret.ExpiresAt,
	}}
	if c.isService() {
		c.Access = gitshelf.AccessWrite
	} else if c, err = a.currentPerson(ctx, c); err != nil {
		return Caller{}, err
	}
	if !secret.RevokedAt.IsZero() {
		return Caller{}, secretEnded(secret, "was revoked", secret.RevokedAt)
	}
	return c, nil
}

// noteUse never fails a request. A use that it misses is noted by the next.
func (a *Authority) noteUse(ctx context.Context, id string, last time.Time, mark func(context.Context, string, time.Time) error) {
	if a.now().Sub(last) < useInterval {
		return
	}
	if _, busy := a.noting.LoadOrStore(id, true); busy {
		return
	}
	defer a.noting.Delete(id)
	ctx, cancel := context.WithTimeout(ctx, useTimeout)
	defer cancel()
	_ = mark(ctx, id, a.timestamp())
}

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
