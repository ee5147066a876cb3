// Package privateca reads private certificate authorities, and finds out whether a
// server's certificate comes from one. Git takes a CA file in place of the system's
// authorities, so it must be given one only for such a server.
package privateca

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

const probeTimeout = 30 * time.Second

// Authority is one or more certificates in PEM form.
type Authority []byte

// Read refuses a file that holds no certificate.
func Read(file string) (Authority, error) {
	text, err := textfile.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the certificate authority: %w", err)
	}
	if !Authority(text).HasCertificate() {
		return nil, fmt.Errorf("%q holds no certificate", file)
	}
	return text, nil
}

// HasCertificate reports whether any can be read.
func (a Authority) HasCertificate() bool { return x509.NewCertPool().AppendCertsFromPEM(a) }

// Certificates drops a private key that shares the file.
func (a Authority) Certificates() (kept []byte) {
	for block, rest := pem.Decode(a); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	return kept
}

// Roots adds authorities to the system's. With none it is nil, which means the system's.
func Roots(authorities ...Authority) *x509.CertPool {
	if len(authorities) == 0 {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, a := range authorities {
		roots.AppendCertsFromPEM(a)
	}
	return roots
}

// Transport returns a new one that is like the default, and trusts the roots.
func Transport(roots *x509.CertPool) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport
}

// Signed reports whether the authority signed the certificate of the
// https server at host. It returns an error if it could not find out.
func (a Authority) Signed(ctx context.Context, host string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	probe, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+host+"/healthz", nil)
	if err != nil {
		return false, err
	}
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(a)
	transport := &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		TLSClientConfig:   &tls.Config{RootCAs: authorities},
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(probe)
	if _, foreign := errors.AsType[x509.UnknownAuthorityError](err); foreign {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("check who signed the certificate of %s: %w", host, err)
	}
	_ = response.Body.Close()
	return true, nil
}
