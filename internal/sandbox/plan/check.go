package plan

import (
	"bytes"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

// Check returns what is wrong with each Secret that the slot names.
func (s Secrets) Check(slot Slot) []error {
	_, err := s.ForClone(slot.Clone, slot.URL)
	problems := []error{err}
	if push := slot.Push; push != nil {
		_, err := s.ForClone(push.Credential, slot.URL)
		problems = append(problems, err, s.checkSSHSigning(push.Sign.SSHKey, slot.Clone, push.Credential), s.checkGPGSigning(push.Sign))
	}
	return slices.DeleteFunc(problems, func(err error) bool { return err == nil })
}

// HoldsCredential reports whether a Secret's files are those of one that
// clones, pushes or signs.
func HoldsCredential(files map[string][]byte) bool {
	return files[identityFile] != nil || files[gpgFile] != nil || files[passwordFile] != nil
}

func (s Secrets) checkSSHSigning(name string, credentials ...Credential) error {
	if name == "" {
		return nil
	}
	public, err := s.PublicKey(name)
	if err != nil {
		return err
	}
	for _, credential := range credentials {
		if other, err := s.PublicKey(credential.SSHKey); err == nil && other == public {
			return refusal.New(gitshelf.ErrRefused, "the Secret %s holds the key of %s, and a key that opens repositories never signs", name, credential.SSHKey).
				Fix("rm %s && %s", s.quoted(name, identityFile), s.keygen(name))
		}
	}
	return nil
}

func (s Secrets) checkGPGSigning(key SigningKey) error {
	if key.GPGKey == "" {
		return nil
	}
	armoured, err := s.SigningKey(key)
	if err != nil {
		return err
	}
	export := s.filling(key.GPGKey, gpgFile, gpgExport)
	ring, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(armoured))
	if err != nil || len(ring) == 0 || ring[0].PrivateKey == nil {
		return refusal.Invalid("the %s of the Secret %s is no armoured OpenPGP private key", gpgFile, key.GPGKey).Fix("%s", export)
	}
	if ring[0].PrivateKey.Encrypted {
		return refusal.New(gitshelf.ErrRefused, "the key in the Secret %s has a passphrase, which nobody is there to type", key.GPGKey).
			Fix("give it an empty one with gpg --passwd KEY, then:\n  %s", export)
	}
	return nil
}
