package serve

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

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
