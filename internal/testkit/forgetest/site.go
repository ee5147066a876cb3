package forgetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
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

// NewSite is for clients that cannot reach the loopback, such as pods.
func NewSite(t testing.TB, ip string) Site {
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
