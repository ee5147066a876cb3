package forge

import (
	"bytes"
	"cmp"
	"os"

	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

const caVariable = "GITSHELF_CA_FILE"

// systemBundles are where systems keep their authorities.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", // Debian, Alpine, Arch
	"/etc/pki/tls/certs/ca-bundle.crt",   // Fedora
	"/etc/ssl/ca-bundle.pem",             // SUSE
	"/etc/ssl/cert.pem",                  // macOS
}

// trust makes a bundle of all the authorities, since git takes a file in place
// of the system's.
func (a *access) trust(r Remote) error {
	var private [][]byte
	if file := cmp.Or(r.CAFile, os.Getenv(caVariable)); file != "" {
		certificates, err := privateca.Read(file)
		if err != nil {
			return &Error{Message: "no certificate can be read from " + file, Fix: "point " + caVariable + " at the authority's certificate in PEM form, or unset it"}
		}
		private = append(private, certificates)
	}
	if len(r.Credential.CA) > 0 {
		if !privateca.Authority(r.Credential.CA).HasCertificate() {
			return &Error{Message: "the credential's ca.crt holds no certificate", Fix: "put the authority's certificate there in PEM form"}
		}
		private = append(private, r.Credential.CA)
	}
	if len(private) == 0 && os.Getenv("SSL_CERT_FILE") == "" {
		return nil
	}
	bundle, err := a.write("ca.pem", bytes.Join(append(private, systemAuthorities()), []byte("\n")))
	a.env = append(a.env, "GIT_SSL_CAINFO="+bundle)
	return err
}

func systemAuthorities() []byte {
	for _, file := range append([]string{os.Getenv("SSL_CERT_FILE")}, systemBundles...) {
		if certificates, err := textfile.ReadFile(file); err == nil {
			return certificates
		}
	}
	return nil
}
