package serve

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf/gitserver"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
)

type sshSettings struct{ listen string }

func (s *settings) sshFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.ssh.listen, "ssh-listen", "", "`host:port` to serve SSH on; port 0 picks a free one (default: no SSH)")
	flags.StringVar(&s.server.SSHURL, "ssh-url", "", "`URL` at which clients reach SSH, such as ssh://git@git.example.com (default: from --public-url and --ssh-listen)")
}

// sshEndpoint is the open SSH socket. Its zero value stands for no SSH.
type sshEndpoint struct {
	listener *net.TCPListener
	// url is the public one.
	url string
}

func listenSSH(s *settings, publicURL string) (sshEndpoint, error) {
	if s.ssh.listen == "" {
		if s.server.SSHURL != "" {
			return sshEndpoint{}, refusal.Failure("--ssh-url is set, but SSH is off").
				Fix("also pass --ssh-listen, or drop --ssh-url")
		}
		return sshEndpoint{}, nil
	}
	address, err := net.ResolveTCPAddr("tcp", s.ssh.listen)
	if err != nil {
		return sshEndpoint{}, refusal.Failure("read --ssh-listen: %w", err).
			Fix("give HOST:PORT, such as 127.0.0.1:2222")
	}
	listener, err := listenTCP(address, "--ssh-listen")
	if err != nil {
		return sshEndpoint{}, err
	}
	host := localHost(address)
	// The name that clients use for HTTP, unless only a default would override
	// an address that was chosen for SSH.
	if public, err := url.Parse(publicURL); err == nil && (s.server.PublicURL != "" || address.IP == nil || address.IP.IsUnspecified()) {
		host = public.Hostname()
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	derived := url.URL{Scheme: "ssh", User: url.User("git"), Host: strings.TrimSuffix(net.JoinHostPort(host, port), ":22")}
	return sshEndpoint{listener: listener, url: cmp.Or(s.server.SSHURL, derived.String())}, nil
}

func (e sshEndpoint) close() {
	if e.listener != nil {
		_ = e.listener.Close() // serving closes it too
	}
}

// announce logs the host key, and returns the line for the welcome.
func (e sshEndpoint) announce(ctx context.Context, server *gitserver.Server, log *slog.Logger) (string, error) {
	if e.listener == nil {
		return "", nil
	}
	text, err := server.SSHHostKey(ctx)
	if err != nil {
		return "", err
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil {
		return "", err
	}
	fingerprint := ssh.FingerprintSHA256(key)
	log.Info("serving SSH", "url", e.url, "listen", e.listener.Addr().String(), "host_key", fingerprint, "public_key", text)
	return fmt.Sprintf("SSH is at %s, with the host key %s\n", e.url, fingerprint), nil
}

// serve returns once the server has drained, and at once without SSH.
func (e sshEndpoint) serve(server *gitserver.Server) error {
	if e.listener == nil {
		return nil
	}
	return server.ServeSSH(e.listener)
}
