package people

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/service/access"
	"github.com/gitshelf/gitshelf/internal/service/write"
	"github.com/gitshelf/gitshelf/internal/store/journal"
)

const (
	minRSABits = 2048
	makeKey    = "make one with ssh-keygen -t ed25519, and give its .pub file"
)

var keyTypes = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoSKED25519, ssh.KeyAlgoRSA,
	ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoSKECDSA256,
}

// AddKey registers an SSH key. Adding one's own key again changes nothing.
func (s *Service) AddKey(ctx context.Context, call access.Call, who string, request wire.KeyRequest) (gitshelf.PublicKey, error) {
	add, err := s.openHolder(ctx, call, Holder{Person: who})
	if err != nil {
		return gitshelf.PublicKey{}, err
	}
	key, err := parseKey(request)
	if err != nil {
		return gitshelf.PublicKey{}, err
	}
	key.Account = add.Target.Account
	add.Key = write.KeyOf(call, "key", key)
	add.Decide = func(c *journal.Change) error {
		switch known, err := s.Journal.PublicKeyByFingerprint(ctx, key.Fingerprint); {
		case err == nil && known.Account != key.Account:
			return refusal.New(gitshelf.ErrConflict, "that key is another person's").Fix("a key names one person: " + makeKey)
		case !errors.Is(err, journal.ErrNotFound):
			c.Event.Key = &known
			return err
		}
		key.ID, key.CreatedAt = write.NewID(), c.Event.Time
		c.AddedKeys, c.Event.Type, c.Event.Key = []gitshelf.PublicKey{key}, gitshelf.EventKeyAdded, &key
		if err := s.checkPresent(ctx, key.Account); err != nil {
			return err
		}
		return s.checkRoomForKey(ctx, key.Account)
	}
	event, err := s.Writes.Record(ctx, add)
	if err != nil {
		return gitshelf.PublicKey{}, err
	}
	return *event.Key, nil
}

func (s *Service) checkRoomForKey(ctx context.Context, accountID string) error {
	held, err := s.Journal.PublicKeys(ctx, accountID)
	if err != nil || len(held) < maxCredentials {
		return err
	}
	return refusal.New(gitshelf.ErrConflict, "a person can have %d keys, and this one has as many", maxCredentials).
		Fix("remove one first; find it with: gitshelf key list --person %s", accountID)
}

// parseKey repeats none of the text, which may be a private key.
func parseKey(request wire.KeyRequest) (gitshelf.PublicKey, error) {
	line := strings.TrimSpace(strings.TrimPrefix(request.Key, "\ufeff"))
	key, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	switch {
	case strings.Contains(line, "PRIVATE KEY-----"):
		err = refusal.Invalid("that is a private key, which must stay on your machine; it was not stored").Fix("give the file beside it whose name ends in .pub")
	case err != nil || strings.ContainsAny(line, "\r\n"):
		err = refusal.Invalid("that is not one SSH public key").Fix("give the one line of a .pub file, such as ~/.ssh/id_ed25519.pub")
	case len(options) > 0:
		err = refusal.Invalid("the key has options, which the server would not enforce").Fix("start the line at the key's type, %s", key.Type())
	case !slices.Contains(keyTypes, key.Type()):
		err = refusal.Invalid("a key of type %s is not taken", key.Type()).Fix(makeKey)
	case isShortRSA(key):
		err = refusal.Invalid("an RSA key needs at least %d bits", minRSABits).Fix(makeKey)
	}
	if err != nil {
		return gitshelf.PublicKey{}, err
	}
	if checkCredentialName(comment) != nil {
		comment = ""
	}
	name := cmp.Or(strings.TrimSpace(request.Name), comment, key.Type())
	return gitshelf.PublicKey{
		Name: name, Fingerprint: ssh.FingerprintSHA256(key), Key: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))),
	}, checkCredentialName(name)
}

func isShortRSA(key ssh.PublicKey) bool {
	wrapped, ok := key.(ssh.CryptoPublicKey)
	if !ok {
		return false
	}
	public, ok := wrapped.CryptoPublicKey().(*rsa.PublicKey)
	return ok && public.N.BitLen() < minRSABits
}

// Keys lists a person's SSH keys.
func (s *Service) Keys(ctx context.Context, call access.Call, who string) ([]gitshelf.PublicKey, error) {
	account, err := s.openAccount(ctx, call, who)
	if err != nil {
		return nil, err
	}
	return s.Journal.PublicKeys(ctx, account.ID)
}

// RemoveKey deletes an SSH key.
func (s *Service) RemoveKey(ctx context.Context, call access.Call, who, id string) error {
	remove, err := s.openHolder(ctx, call, Holder{Person: who})
	if err != nil {
		return err
	}
	remove.Decide = func(c *journal.Change) error {
		key, err := s.Journal.PublicKey(ctx, id)
		if errors.Is(err, journal.ErrNotFound) || err == nil && key.Account != remove.Target.Account {
			return refusal.New(gitshelf.ErrNotFound, "that person has no key with that id").Fix("find its id with: gitshelf key list")
		}
		c.RemovedKeys, c.Event.Type, c.Event.Key = []string{id}, gitshelf.EventKeyRemoved, &key
		return err
	}
	_, err = s.Writes.Record(ctx, remove)
	return err
}
