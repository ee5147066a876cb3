package publish

import (
	"bytes"
	"crypto"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// signer returns the armoured signature of a commit. The key stays in memory.
type signer func(commit io.Reader) (string, error)

const (
	inSecret  = "in the folder of the signing Secret"
	newSSHKey = "ssh-keygen -q -t ed25519 -N '' -f identity"
)

func newSigner(sshKey, gpgKey, authKey []byte) (signer, error) {
	switch {
	case len(sshKey) > 0 && len(gpgKey) > 0:
		return nil, refusal.Invalid("a commit takes one signature, and there are two keys").
			Fix("keep one of sshKey and gpgKey under the credential entry's sign")
	case len(sshKey) > 0:
		return sshSigner(sshKey, authKey)
	case len(gpgKey) > 0:
		return gpgSigner(gpgKey)
	}
	return nil, nil
}

func sshSigner(private, authKey []byte) (signer, error) {
	key, err := ssh.ParsePrivateKey(private)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, refusal.New(gitshelf.ErrRefused, "the SSH signing key has a passphrase, and nobody is there to type it").
			Fix("remove the passphrase, %s:\n  ssh-keygen -p -N '' -f identity", inSecret)
	}
	if err != nil {
		return nil, refusal.Invalid("the SSH signing key is not a private key that can be read: %v", err).
			Fix("make one, %s:\n  rm identity && %s", inSecret, newSSHKey)
	}
	if auth, err := ssh.ParsePrivateKey(authKey); err == nil && bytes.Equal(auth.PublicKey().Marshal(), key.PublicKey().Marshal()) {
		return nil, refusal.New(gitshelf.ErrRefused, "the signing key is the key that pushes, and an auth key is never used to sign").
			Fix("name another Secret as sign's sshKey, and make a key in its folder:\n  %s", newSSHKey)
	}
	return func(commit io.Reader) (string, error) {
		signature, err := sshsig.Sign(commit, key, sshsig.HashSHA512, "git")
		if err != nil {
			return "", err
		}
		return string(sshsig.Armor(signature)), nil
	}, nil
}

func gpgSigner(armoured []byte) (signer, error) {
	const export = "gpg --armor --export-secret-keys"
	ring, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(armoured))
	if err != nil || len(ring) != 1 {
		return nil, refusal.Invalid("the GPG signing key is not one armoured key").
			Fix("export it, %s:\n  %s KEY > private.asc", inSecret, export)
	}
	entity := ring[0]
	fingerprint := entity.PrimaryKey.Fingerprint
	switch key, usable := entity.SigningKey(time.Now()); {
	case !usable:
		return nil, refusal.New(gitshelf.ErrRefused, "the GPG key %X has expired, was revoked or is not for signing", fingerprint).
			Fix("export a key that can sign, %s:\n  %s KEY > private.asc", inSecret, export)
	case key.PrivateKey == nil || key.PrivateKey.Dummy():
		return nil, refusal.Invalid("the GPG signing key %X lacks its private half", fingerprint).
			Fix("export that, %s:\n  %s %X > private.asc", inSecret, export, fingerprint)
	case key.PrivateKey.Encrypted:
		return nil, refusal.New(gitshelf.ErrRefused, "the GPG signing key has a passphrase, and nobody is there to type it").
			Fix("give it an empty passphrase and export it again, %s:\n  gpg --passwd %X\n  %s %[2]X > private.asc", inSecret, fingerprint, export)
	}
	return func(commit io.Reader) (string, error) {
		var signature strings.Builder
		// gpg wants a hash at least as long as an elliptic key.
		err := openpgp.ArmoredDetachSign(&signature, entity, commit, &packet.Config{DefaultHash: crypto.SHA512})
		return signature.String(), err
	}, nil
}
