package host

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/gitshelf/gitshelf/internal/durable"
	"github.com/gitshelf/gitshelf/internal/textfile"
)

// writeAuthority gives the sandbox the private authority if the server's
// certificate comes from it. Git takes the file in place of the system's
// authorities, so with any other server it would do harm.
func (s site) writeAuthority(ctx context.Context, file string) error {
	if file == "" || !strings.HasPrefix(s.record.Server, "https:") {
		return nil
	}
	certificates, err := textfile.ReadFile(file)
	if err != nil {
		return fmt.Errorf("read the certificate authority: %w", err)
	}
	if !mayVouchFor(ctx, certificates, s.record.Server) {
		return nil
	}
	return durable.WriteFile(filepath.Join(s.box.Mounts.Run, caFile), certificatesOnly(certificates), 0o644)
}

func mayVouchFor(ctx context.Context, certificates []byte, server string) bool {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	probe, err := http.NewRequestWithContext(ctx, http.MethodHead, server+"/healthz", nil)
	if err != nil {
		return false
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificates)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(probe)
	if err == nil {
		_ = response.Body.Close()
	}
	_, foreign := errors.AsType[*tls.CertificateVerificationError](err)
	return !foreign
}

// certificatesOnly drops a private key that shares the file.
func certificatesOnly(text []byte) (kept []byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	return kept
}
