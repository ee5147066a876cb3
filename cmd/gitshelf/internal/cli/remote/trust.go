package remote

import (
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

const caFileVariable = "GITSHELF_CA_FILE"

// Trust is the system's certificate authorities plus those in GITSHELF_CA_FILE.
type Trust struct {
	file         string
	private, all *x509.CertPool
}

func loadTrust() (Trust, error) {
	file := os.Getenv(caFileVariable)
	if file == "" {
		return Trust{}, nil
	}
	const fix = "point " + caFileVariable + " at the authority's certificate in PEM form, or unset it"
	certificates, err := os.ReadFile(file)
	if err != nil {
		return Trust{}, refusal.New(gitshelf.ErrInvalid, "read %s: %v", caFileVariable, err).Fix(fix)
	}
	trust := Trust{private: x509.NewCertPool()}
	if !trust.private.AppendCertsFromPEM(certificates) {
		return Trust{}, refusal.New(gitshelf.ErrInvalid, "%q holds no certificate", file).Fix(fix)
	}
	if trust.all, err = x509.SystemCertPool(); err != nil {
		trust.all = x509.NewCertPool()
	}
	trust.all.AppendCertsFromPEM(certificates)
	trust.file, err = filepath.Abs(file)
	return trust, err
}

func newTransport(roots *x509.CertPool) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport
}

// FileFor returns the CA file that git needs for address, or "" when it needs
// none. Git takes such a file in place of the system's authorities, so it must
// get it only for a host whose certificate comes from that file.
func (t Trust) FileFor(ctx context.Context, address *url.URL) string {
	if t.file == "" || address.Scheme != "https" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	probe, err := http.NewRequestWithContext(ctx, http.MethodHead, Origin(address)+"/healthz", nil)
	if err != nil {
		return ""
	}
	transport := newTransport(t.private)
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(probe)
	if _, foreign := errors.AsType[*tls.CertificateVerificationError](err); foreign {
		return ""
	}
	if err == nil {
		_ = response.Body.Close()
	}
	return t.file
}
