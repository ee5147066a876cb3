package forgetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Site is an address of this machine with a certificate, which forges can share.
type Site struct {
	// CAFile holds the certificate, which is its own authority.
	CAFile string

	ip          string
	certificate tls.Certificate
}

// dropAuthorityFolder spares each git that this process sends to a forge from reading
// the system's folder of authorities, which is two thirds of a small fetch's work.
var dropAuthorityFolder = sync.OnceValue(func() error {
	empty := filepath.Join(os.TempDir(), "gitshelf-no-authorities")
	return errors.Join(os.MkdirAll(empty, 0o755), os.Setenv("SSL_CERT_DIR", empty))
})

// NewSite is for clients that cannot reach the loopback, such as pods.
func NewSite(t testing.TB, ip string) Site {
	must(t, dropAuthorityFolder())
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "forge " + rand.Text()},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.ParseIP(ip)}, DNSNames: []string{"localhost"},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	site := Site{CAFile: filepath.Join(t.TempDir(), "ca.pem"), ip: ip, certificate: tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}}
	must(t, os.WriteFile(site.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o644))
	return site
}

func (s Site) listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", net.JoinHostPort(s.ip, "0"))
	must(t, err)
	return listener
}
