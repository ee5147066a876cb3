package serve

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
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// selfSigned returns a certificate for localhost, and its key.
func selfSigned(t *testing.T, name string) (certPEM, keyPEM []byte) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(certErr, keyErr); err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
}

func write(t *testing.T, file string, content []byte) {
	t.Helper()
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestServe_reloadsItsCertificate(t *testing.T) {
	certFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	oldCert, oldKey := selfSigned(t, "old")
	newCert, newKey := selfSigned(t, "new")
	write(t, certFile, oldCert)
	write(t, keyFile, oldKey)
	p := start(t, t.TempDir(), "--tls-cert", certFile, "--tls-key", keyFile)

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(append(oldCert, newCert...))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	expectServed := func(want string) {
		t.Helper()
		response, err := client.Get(p.url + "/healthz")
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if got := response.TLS.PeerCertificates[0].Subject.CommonName; got != want {
			t.Errorf("served the %s certificate, want the %s one", got, want)
		}
	}

	expectServed("old")
	write(t, certFile, newCert)
	expectServed("old")
	expectServed("old")
	if log := read(t, p.logFile); strings.Count(log, "keeping the old certificate") != 1 {
		t.Errorf("want one warning of the half-written pair in:\n%s", log)
	}
	write(t, keyFile, newKey)
	expectServed("new")
}

func TestSecureURL_namesWhatTheCertificateCovers(t *testing.T) {
	for _, test := range []struct {
		leaf            x509.Certificate
		publicURL, want string
	}{
		{x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, "https://git.example.com", "https://127.0.0.1:7420"},
		{x509.Certificate{DNSNames: []string{"git.example.com", "localhost"}}, "", "https://localhost:7420"},
		{x509.Certificate{DNSNames: []string{"*.example.com"}}, "https://git.example.com/", "https://git.example.com"},
		{x509.Certificate{DNSNames: []string{"*.example.com", "example.com"}}, "", "https://example.com:7420"},
	} {
		if got := secureURL(&test.leaf, "127.0.0.1", "7420", test.publicURL); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}
