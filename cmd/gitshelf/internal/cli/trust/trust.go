// Package trust adds a private certificate authority to the system's.
package trust

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/refusal"
)

const fileVariable = "GITSHELF_CA_FILE"

// Roots are the system's certificate authorities plus those in one file.
type Roots struct {
	// File is an absolute path, or "" for the system's alone.
	File         string
	private, all *x509.CertPool
}

// Load reads GITSHELF_CA_FILE, or else saved, the file that a login was made with.
func Load(saved string) (Roots, error) {
	file := cmp.Or(os.Getenv(fileVariable), saved)
	if file == "" {
		return Roots{}, nil
	}
	fix := "point " + fileVariable + " at the authority's certificate in PEM form, or unset it"
	if file == saved {
		fix = "point " + fileVariable + " at the authority's certificate in PEM form, and run gitshelf login again"
	}
	certificates, err := os.ReadFile(file)
	if err != nil {
		return Roots{}, refusal.New(gitshelf.ErrInvalid, "read %s: %v", fileVariable, err).Fix("%s", fix)
	}
	roots := Roots{private: x509.NewCertPool()}
	if !roots.private.AppendCertsFromPEM(certificates) {
		return Roots{}, refusal.New(gitshelf.ErrInvalid, "%q holds no certificate", file).Fix("%s", fix)
	}
	if roots.all, err = x509.SystemCertPool(); err != nil {
		roots.all = x509.NewCertPool()
	}
	roots.all.AppendCertsFromPEM(certificates)
	roots.File, err = filepath.Abs(file)
	return roots, err
}

// HTTPClient returns a new client that trusts the roots.
func (r Roots) HTTPClient() *http.Client {
	return &http.Client{Transport: newTransport(r.all)}
}

func newTransport(roots *x509.CertPool) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport
}

// FileFor returns the CA file that git needs for address, or "" when it needs
// none. Git takes such a file in place of the system's authorities, so it must
// get it only for a host whose certificate comes from that file.
func (r Roots) FileFor(ctx context.Context, address *url.URL) string {
	if r.File == "" || address.Scheme != "https" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	health := url.URL{Scheme: address.Scheme, Host: address.Host, Path: "/healthz"}
	probe, err := http.NewRequestWithContext(ctx, http.MethodHead, health.String(), nil)
	if err != nil {
		return ""
	}
	transport := newTransport(r.private)
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(probe)
	if _, foreign := errors.AsType[*tls.CertificateVerificationError](err); foreign {
		return ""
	}
	if err == nil {
		_ = response.Body.Close()
	}
	return r.File
}
