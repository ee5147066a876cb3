package gitserver

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf/gitserver/internal/sshd"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

func (s *Server) newSSH(parts transportParts) *sshd.Server {
	return sshd.New(sshd.Config{
		Service: s.service, Authority: parts.authority, Admission: parts.admission, Limits: parts.config.Limits, PublicURL: parts.config.PublicURL,
		Log: parts.config.Logger, Redact: parts.log.redact, Metrics: parts.metrics.registry,
	})
}

// ServeSSH serves git to people's registered keys. At [Server.Drain] it closes
// the listener and the idle connections, and returns nil once the commands in
// flight have finished. [Server.Close] cancels them.
func (s *Server) ServeSSH(listener net.Listener) error {
	if err := s.enter(); err != nil {
		return errors.Join(err, listener.Close())
	}
	defer s.calls.Done()
	return s.ssh.Serve(s.closing, s.draining, listener)
}

// SSHHostKey returns the public key by which SSH clients know the server, as
// its type and base64. It is made when first needed, and then never changes.
func (s *Server) SSHHostKey(ctx context.Context) (string, error) {
	if err := s.enter(); err != nil {
		return "", err
	}
	defer s.calls.Done()
	key, err := s.ssh.Authority.HostKey(ctx)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey()))), nil
}

func cleanSSHURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if u, err := url.Parse(text); err == nil && u.Scheme == "ssh" && u.Hostname() != "" && !strings.ContainsAny(text, "?#") {
		if _, hasPassword := u.User.Password(); !hasPassword && strings.Trim(u.Path, "/") == "" {
			return strings.TrimRight(u.String(), "/"), nil
		}
	}
	// It is not quoted, since it may hold a password.
	return "", refusal.Failure("the SSH URL is not a plain ssh URL").
		Fix("give one such as ssh://git@git.example.com:2222, with no password, path or query")
}
