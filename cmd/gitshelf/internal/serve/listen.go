package serve

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// endpoint is the open socket and how to reach it.
type endpoint struct {
	listener *net.TCPListener
	// tls is nil for plain HTTP.
	tls *tls.Config
	// url reaches the server from this machine.
	url string
}

func listen(s *settings, log *slog.Logger) (*endpoint, error) {
	address, err := resolve(s)
	if err != nil {
		return nil, err
	}
	var pair *keyPair
	if s.tlsCert != "" {
		if pair, err = loadKeyPair(s.tlsCert, s.tlsKey, log); err != nil {
			return nil, err
		}
	}
	listener, err := listenTCP(address, "--listen")
	if err != nil {
		return nil, err
	}

	host, port := localHost(address), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	if pair == nil {
		return &endpoint{listener: listener, url: baseURL("http", host, port)}, nil
	}
	return &endpoint{
		listener: listener,
		tls:      &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: pair.certificate},
		url:      secureURL(pair.current.Leaf, host, port, s.server.PublicURL),
	}, nil
}

func listenTCP(address *net.TCPAddr, flag string) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, refusal.Failure("%s is in use, perhaps by another server", address).
			Fix("stop that program, or choose another port with %s", flag)
	} else if err != nil {
		return nil, refusal.Failure("%w", err).
			Fix("choose an address of this machine and a port above 1023 with %s", flag)
	}
	return listener, nil
}

// resolve refuses an address on which tokens would travel in the clear.
func resolve(s *settings) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", s.listen)
	if err != nil {
		return nil, refusal.Failure("read --listen: %w", err).Fix("give HOST:PORT, such as 127.0.0.1:7420")
	}
	if s.tlsCert == "" && !s.behindProxy && !address.IP.IsLoopback() {
		return nil, refusal.Failure("plain HTTP on %q would send tokens over the network in the clear", s.listen).
			Fix("pass --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS, or listen on 127.0.0.1")
	}
	return address, nil
}

func localHost(address *net.TCPAddr) string {
	if address.IP == nil || address.IP.IsUnspecified() {
		return "127.0.0.1"
	}
	return (&net.IPAddr{IP: address.IP, Zone: address.Zone}).String()
}

// secureURL picks a name that the certificate is good for.
func secureURL(leaf *x509.Certificate, host, port, publicURL string) string {
	switch {
	case leaf.VerifyHostname(host) == nil:
		return baseURL("https", host, port)
	case net.ParseIP(host).IsLoopback() && leaf.VerifyHostname("localhost") == nil:
		return baseURL("https", "localhost", port)
	case publicURL != "":
		return strings.TrimRight(publicURL, "/")
	}
	for _, name := range leaf.DNSNames {
		if !strings.HasPrefix(name, "*") {
			return baseURL("https", name, port)
		}
	}
	return baseURL("https", host, port)
}

func baseURL(scheme, host, port string) string {
	return (&url.URL{Scheme: scheme, Host: net.JoinHostPort(host, port)}).String()
}

// keyPair is a certificate that follows its files. It reads them at every
// handshake, which costs far less than the handshake, and sees a change however
// it was made: in place, by rename, or by swapping a symlink as Kubernetes does.
type keyPair struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	// seen identifies the last content tried, so that each is logged once.
	seen [sha256.Size]byte
}

func loadKeyPair(certFile, keyFile string, log *slog.Logger) (*keyPair, error) {
	pair := &keyPair{certFile: certFile, keyFile: keyFile, log: log}
	if _, err := pair.reload(); err != nil {
		return nil, refusal.Failure("load the TLS certificate: %w", err).
			Fix("point --tls-cert and --tls-key at a PEM certificate and its key")
	}
	return pair, nil
}

// certificate is a tls.Config's GetCertificate.
func (p *keyPair) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if changed, err := p.reload(); err != nil {
		p.log.Warn("the TLS files changed but do not load; keeping the old certificate", "error", err)
	} else if changed {
		p.log.Info("reloaded the TLS certificate", "expires", p.current.Leaf.NotAfter)
	}
	return p.current, nil
}

func (p *keyPair) reload() (changed bool, err error) {
	certPEM, certErr := textfile.ReadFile(p.certFile)
	keyPEM, keyErr := textfile.ReadFile(p.keyFile)
	sum := sha256.Sum256(slices.Concat(certPEM, keyPEM))
	if sum == p.seen {
		return false, nil
	}
	p.seen = sum
	if err := errors.Join(certErr, keyErr); err != nil {
		return true, err
	}
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err == nil {
		p.current = &certificate
	}
	return true, err
}
