package plan

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
)

func (s Secrets) sshKey(name, url string) (forge.Credential, error) {
	identity, err := s.read(name, identityFile, "`gitshelf up --make-keys` makes a key and prints the public half to give the forge; or:\n  "+s.keygen(name))
	if err != nil {
		return forge.Credential{}, err
	}
	files, err := s.Files(name)
	if err != nil {
		return forge.Credential{}, err
	}
	// As in Flux, the key's passphrase may be beside it.
	passphrase := line(files[passwordFile])
	if _, err := s.signer(name, identity); err != nil && (passphrase == "" || !errors.Is(err, gitshelf.ErrRefused)) {
		return forge.Credential{}, err
	}
	knownHosts, err := s.read(name, knownHostsFile, s.keyscan(name, url))
	if err != nil {
		return forge.Credential{}, err
	}
	return forge.Credential{Identity: identity, Password: passphrase, KnownHosts: knownHosts}, nil
}

// HasSSHKey reports whether the Secret holds a private key, usable or not.
func (s Secrets) HasSSHKey(name string) bool {
	_, err := s.read(name, identityFile, "")
	return !errors.Is(err, gitshelf.ErrNotFound)
}

// PublicKey returns the public half of the Secret's SSH key. It refuses a key
// with a passphrase.
func (s Secrets) PublicKey(name string) (string, error) {
	identity, err := s.read(name, identityFile, s.keygen(name))
	if err != nil {
		return "", err
	}
	signer, err := s.signer(name, identity)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))), nil
}

// MakeSSHKey gives the Secret an Ed25519 key, and returns its public half. It
// never replaces a key: if there is one, it returns that one's.
func (s Secrets) MakeSSHKey(name string) (public string, err error) {
	if !s.HasSSHKey(name) {
		if err := s.generate(name); err != nil {
			return "", fmt.Errorf("make a key in the Secret %s: %w", name, err)
		}
	}
	if public, err = s.PublicKey(name); err != nil {
		return "", err
	}
	public += " " + name
	return public, durable.WriteFile(filepath.Join(s.Dir, name, publicFile), []byte(public+"\n"), 0o644)
}

func (s Secrets) generate(name string) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(key, name)
	if err != nil {
		return err
	}
	dir := filepath.Join(s.Dir, name)
	if err := durable.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	staged, err := durable.Stage(dir, 0o600, func(w io.Writer) error { return pem.Encode(w, block) })
	if err != nil {
		return err
	}
	// Unlike a rename, a link leaves alone a key that another process just made.
	if err = os.Link(staged, filepath.Join(dir, identityFile)); errors.Is(err, os.ErrExist) {
		err = nil
	}
	return errors.Join(err, os.Remove(staged))
}

func (s Secrets) signer(name string, identity []byte) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey(identity)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, refusal.New(gitshelf.ErrRefused, "the key in the Secret %s has a passphrase, which nobody is there to type", name).
			Fix("ssh-keygen -p -N '' -f %s", s.quoted(name, identityFile))
	}
	if _, isText := textfile.Decode(identity); err != nil && !isText {
		return nil, refusal.Invalid("the identity of the Secret %s is not UTF-8 text", name).
			Fix("save the private key as UTF-8, or as ssh-keygen wrote it, to %s", s.quoted(name, identityFile))
	}
	if err != nil {
		return nil, refusal.Invalid("the identity of the Secret %s is no SSH private key", name).
			Fix("copy the private half, not the .pub file, to %s", s.quoted(name, identityFile))
	}
	return signer, nil
}

func (s Secrets) keygen(name string) string {
	return fmt.Sprintf("(umask 077 && mkdir -p %s && ssh-keygen -q -t ed25519 -N '' -f %s)",
		shell.Quote(filepath.Join(s.Dir, name)), s.quoted(name, identityFile))
}

func (s Secrets) keyscan(name, url string) string {
	host := "HOST"
	if u, err := repourl.Parse(url); err == nil {
		host = shell.Quote(u.Host)
		if u.Port != "" {
			host = "-p " + u.Port + " " + host
		}
	}
	return fmt.Sprintf("record the host's keys, and compare them with those that the forge publishes:\n  ssh-keyscan %s >> %s", host, s.quoted(name, knownHostsFile))
}
