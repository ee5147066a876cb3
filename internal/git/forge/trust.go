package forge

import (
	"cmp"
	"net/http"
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

// authorities returns those that the remote has beside the system's.
func (r Remote) authorities() (private []privateca.Authority, _ error) {
	if file := cmp.Or(r.CAFile, os.Getenv(caVariable)); file != "" {
		certificates, err := privateca.Read(file)
		if err != nil {
			return nil, &Error{Message: "no certificate can be read from " + file, Fix: "point " + caVariable + " at the authority's certificate in PEM form, or unset it"}
		}
		private = append(private, certificates)
	}
	if len(r.Credential.CA) > 0 {
		if !privateca.Authority(r.Credential.CA).HasCertificate() {
			return nil, &Error{Message: "the credential's ca.crt holds no certificate", Fix: "put the authority's certificate there in PEM form"}
		}
		private = append(private, r.Credential.CA)
	}
	return private, nil
}

// HTTPClient trusts what git would, and takes the same proxies. The caller closes its idle connections.
func (r Remote) HTTPClient() (*http.Client, error) {
	private, err := r.authorities()
	return &http.Client{Transport: privateca.Transport(privateca.Roots(private...))}, err
}

// trust makes a bundle of all the authorities, since git takes a file in place
// of the system's.
func (a *access) trust(r Remote) error {
	private, err := r.authorities()
	if err != nil || len(private) == 0 && os.Getenv("SSL_CERT_FILE") == "" {
		return err
	}
	var all []byte
	for _, certificates := range private {
		all = append(append(all, certificates...), '\n')
	}
	bundle, err := a.write("ca.pem", append(all, systemAuthorities()...))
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
