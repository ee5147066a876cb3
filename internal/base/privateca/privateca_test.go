package privateca

import (
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestSigned(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	host, own := server.Listener.Addr().String(), x509.NewCertPool()
	own.AddCert(server.Certificate())
	if signed, err := Signed(t.Context(), own, host); !signed || err != nil {
		t.Errorf("its own authority: got %t, %v", signed, err)
	}
	if signed, err := Signed(t.Context(), x509.NewCertPool(), host); signed || err != nil {
		t.Errorf("another authority: got %t, %v", signed, err)
	}
}

func TestSigned_takesNoSilenceForAnAnswer(t *testing.T) {
	silent := expect.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = silent.Close() }()
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	go func() {
		if conn, err := silent.Accept(); err == nil {
			giveUp()
			_ = conn.Close()
		}
	}()
	if signed, err := Signed(ctx, x509.NewCertPool(), silent.Addr().String()); signed || err == nil {
		t.Errorf("got %t, %v", signed, err)
	}
}
