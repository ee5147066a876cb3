package relay

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf/internal/sandbox"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// echoAtEnd answers only once the request has ended, so it needs a half-close.
func echoAtEnd(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			request, _ := io.ReadAll(conn)
			_, _ = conn.Write(request)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func exchange(address string, request []byte) []byte {
	conn := must(net.Dial("tcp", address)).(*net.TCPConn)
	defer func() { _ = conn.Close() }()
	_, _ = conn.Write(request)
	_ = conn.CloseWrite()
	answer, _ := io.ReadAll(conn)
	return answer
}

func TestRelay_carriesBothWaysAndSurvivesANewHostEnd(t *testing.T) {
	server := echoAtEnd(t)
	spare := must(net.Listen("tcp", "127.0.0.1:0"))
	inside := spare.Addr().String()
	_ = spare.Close()
	socket := filepath.Join(t.TempDir(), strings.Repeat("deep", 30), "server.sock")
	if err := os.MkdirAll(filepath.Dir(socket), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := Listen(t.Context(), []sandbox.Relay{{Listen: strings.Replace(inside, "127.0.0.1", "localhost", 1), Socket: socket}}); err != nil {
		t.Fatal(err)
	}
	if answer := exchange(inside, []byte("early")); len(answer) > 0 {
		t.Fatalf("with no host end, got %q", answer)
	}
	request := make([]byte, 4<<20)
	rand.Read(request)
	for range 2 {
		ctx, stop := context.WithCancel(t.Context())
		if err := Serve(ctx, socket, server); err != nil {
			t.Fatal(err)
		}
		if answer := exchange(inside, request); !bytes.Equal(answer, request) {
			t.Errorf("got %d bytes back, of %d", len(answer), len(request))
		}
		stop()
	}
}

func TestIsLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:7420": true, "LocalHost:443": true, "[::1]:80": true,
		"127.0.0.1": false, "git.example:443": false, "192.0.2.1:80": false, "localhost.example:80": false,
	} {
		if got := IsLoopback(address); got != want {
			t.Errorf("IsLoopback(%q) = %t", address, got)
		}
	}
}
