// Package trust adds a private certificate authority to the system's.
package trust

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gitshelf/gitshelf/internal/base/durable"
	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

const fileVariable = "GITSHELF_CA_FILE"

// Roots are the system's certificate authorities plus those in some files.
type Roots struct {
	private []authority
}

// authority is one file, by its absolute path.
type authority struct {
	file string
	privateca.Authority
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
	certificates, err := privateca.Read(file)
	if err != nil {
		return err
	}
	file, err = filepath.Abs(file)
	r.private = append(r.private, authority{file, certificates})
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
	return &http.Client{Transport: privateca.Transport(r.Pool())}
}

// FileFor returns the CA file that git needs for address, or "" when it needs
// none. Git takes such a file in place of the system's authorities, so it must
// get it only for a host whose certificate comes from that file.
func (r Roots) FileFor(ctx context.Context, address *url.URL) (string, error) {
	if address.Scheme != "https" {
		return "", nil
	}
	for _, private := range r.private {
		signed, err := private.Signed(ctx, address.Host)
		if err != nil {
			return "", err
		}
		if signed {
			return private.fileForGit(), nil
		}
	}
	return "", nil
}

// Files returns the absolute paths that Load would make the same roots of.
func (r Roots) Files() (files []string) {
	for _, private := range r.private {
		files = append(files, private.file)
	}
	return files
}

// fileForGit returns the authority's file. If that starts with a byte order mark,
// which git cannot read, it returns a decoded copy in the user's config folder.
// Where no copy can be made, git gets the original and says what is wrong with it.
func (a authority) fileForGit() string {
	saved, err := os.ReadFile(a.file)
	decoded := textfile.UTF8(saved)
	if err != nil || bytes.Equal(saved, decoded) {
		return a.file
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return a.file
	}
	copied := filepath.Join(config, "gitshelf", "authorities", fmt.Sprintf("%x.pem", sha256.Sum256([]byte(a.file))))
	if durable.MkdirAll(filepath.Dir(copied), 0o700) != nil || durable.WriteFile(copied, decoded, 0o600) != nil {
		return a.file
	}
	return copied
}

// Pool is nil when the roots are only the system's.
func (r Roots) Pool() *x509.CertPool {
	var all []privateca.Authority
	for _, private := range r.private {
		all = append(all, private.Authority)
	}
	return privateca.Roots(all...)
}
