// Package systemca reads the system's certificate authorities, for programs such
// as git that take one file in their place. The sandbox's helper links it, so it
// stays clear of package crypto/x509.
package systemca

import (
	"os"

	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// bundles are where systems keep their authorities.
var bundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", // Debian, Alpine, Arch
	"/etc/pki/tls/certs/ca-bundle.crt",   // Fedora
	"/etc/ssl/ca-bundle.pem",             // SUSE
	"/etc/ssl/cert.pem",                  // macOS
}

// Read returns them in PEM form, or nil if the system has none.
func Read() []byte {
	for _, file := range append([]string{os.Getenv("SSL_CERT_FILE")}, bundles...) {
		if certificates, err := textfile.ReadFile(file); err == nil {
			return certificates
		}
	}
	return nil
}
