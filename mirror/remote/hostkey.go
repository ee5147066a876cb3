package remote

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	sshhosts "golang.org/x/crypto/ssh/knownhosts"
)

// githubHosts is from GitHub's page "GitHub's SSH key fingerprints".
const githubHosts = "github.com,[ssh.github.com]:443 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl\n"

// ErrKnownHosts means that a text is not in the format of known_hosts. It
// quotes none of it, in case it is a private key.
var ErrKnownHosts = errors.New("it is not in the format of known_hosts")

// CheckKnownHosts fails with ErrKnownHosts on lines that a connection could not use.
func (d Dialer) CheckKnownHosts(lines string) error {
	_, err := d.readKnownHosts(lines)
	return err
}

// readKnownHosts goes by way of a file, since the library reads nothing else.
func (d Dialer) readKnownHosts(lines string) (*knownhosts.HostKeyDB, error) {
	dir, err := d.Scratch()
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "known_hosts")
	if err := os.WriteFile(file, []byte(lines), 0o600); err != nil {
		return nil, err
	}
	known, err := knownhosts.NewDB(file)
	if err != nil {
		return nil, ErrKnownHosts
	}
	return known, nil
}

// trustHost makes config take only the keys that are known for address.
func (s *overSSH) trustHost(config *ssh.ClientConfig, address string) error {
	known, err := s.readKnownHosts(s.KnownHosts)
	if err == nil && len(known.HostKeys(address)) == 0 {
		known, err = s.readKnownHosts(s.KnownHosts + "\n" + githubHosts)
	}
	if err != nil {
		return err
	}
	// Known kinds come first. The others let a host that has none of them be told apart from one that is down.
	config.HostKeyAlgorithms = slices.Concat(known.HostKeyAlgorithms(address), []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	})
	config.HostKeyCallback = func(host string, from net.Addr, key ssh.PublicKey) error {
		if err := known.HostKeyCallback()(host, from, key); err != nil {
			return untrusted(host, key, err)
		}
		return nil
	}
	return nil
}

func untrusted(host string, key ssh.PublicKey, why error) *Failure {
	state := "is not trusted"
	if knownhosts.IsHostKeyChanged(why) {
		state = "has changed"
	} else if knownhosts.IsHostUnknown(why) {
		state = "is not known"
	}
	failure := fail(HostKey, "the host key of %s %s: it offers the %s key %s", host, state, key.Type(), ssh.FingerprintSHA256(key))
	failure.Offer = sshhosts.Line([]string{host}, key)
	return failure
}
