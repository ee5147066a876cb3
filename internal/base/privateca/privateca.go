// Package privateca finds out whether a server's certificate comes from a
// private certificate authority. Git takes a CA file in place of the system's
// authorities, so it must be given one only for such a server.
package privateca

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const probeTimeout = 30 * time.Second

// Signed reports whether one of the authorities signed the certificate of the
// https server at host. It returns an error if it could not find out.
func Signed(ctx context.Context, authorities *x509.CertPool, host string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	probe, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+host+"/healthz", nil)
	if err != nil {
		return false, err
	}
	transport := &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		TLSClientConfig:   &tls.Config{RootCAs: authorities},
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(probe)
	if _, foreign := errors.AsType[x509.UnknownAuthorityError](err); foreign {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("check who signed the certificate of %s: %w", host, err)
	}
	_ = response.Body.Close()
	return true, nil
}
