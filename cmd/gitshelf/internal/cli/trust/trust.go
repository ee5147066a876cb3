// Package trust adds a private certificate authority to the system's.
package trust

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

const fileVariable = "GITSHELF_CA_FILE"

// Roots are the system's certificate authorities plus those in some files.
type Roots struct {
	private []authority
	all     *x509.CertPool
}

// authority is one file, by its absolute path.
type authority struct {
	file string
	pool *x509.CertPool
}

// Configured returns the file that GITSHELF_CA_FILE names.
func Configured() string { return os.Getenv(fileVariable) }

// Load reads each file that is not "": the configured one, or that of a login.
func Load(files ...string) (Roots, error) {
	var roots Roots
	for _, file := range files {
		if file == "" {
			continue
		}
		if err := roots.add(file); err != nil {
			then := "or unset it"
			if file != Configured() {
				then = "and run gitshelf login again"
			}
			return Roots{}, refusal.Invalid("%v", err).
				Fix("point %s at the authority's certificate in PEM form, %s", fileVariable, then)
		}
	}
	return roots, nil
}

func (r *Roots) add(file string) error {
	certificates, err := textfile.ReadFile(file)
	if err != nil {
		return fmt.Errorf("read %s: %w", fileVariable, err)
	}
	private := authority{pool: x509.NewCertPool()}
	if !private.pool.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("%q holds no certificate", file)
	}
	if r.all == nil {
		if r.all, err = x509.SystemCertPool(); err != nil {
			r.all = x509.NewCertPool()
		}
	}
	r.all.AppendCertsFromPEM(certificates)
	private.file, err = filepath.Abs(file)
	r.private = append(r.private, private)
	return err
}

// File returns the absolute path of the first file, or "".
func (r Roots) File() string {
	if len(r.private) == 0 {
		return ""
	}
	return r.private[0].file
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
func (r Roots) FileFor(ctx context.Context, address *url.URL) (string, error) {
	if address.Scheme != "https" {
		return "", nil
	}
	for _, private := range r.private {
		signed, err := privateca.Signed(ctx, private.pool, address.Host)
		if err != nil {
			return "", err
		}
		if signed {
			return private.fileForGit(), nil
		}
	}
	return "", nil
}
