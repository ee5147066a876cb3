package privateca

import (
	"context"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

func TestSigned(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	host := server.Listener.Addr().String()
	own := Authority(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	if signed, err := own.Signed(t.Context(), host); !signed || err != nil {
		t.Errorf("its own authority: got %t, %v", signed, err)
	}
	if signed, err := Authority(nil).Signed(t.Context(), host); signed || err != nil {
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
	if signed, err := Authority(nil).Signed(ctx, silent.Addr().String()); signed || err == nil {
		t.Errorf("got %t, %v", signed, err)
	}
}
