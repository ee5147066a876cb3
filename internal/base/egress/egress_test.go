package egress

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gitshelf/gitshelf"
)

// Check only classifies, so none of these is dialled.
func TestGuard_Check(t *testing.T) {
	for kind, addresses := range map[string]string{
		"":           "1.1.1.1 140.82.112.3 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::101:101",
		"loopback":   "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::",
		"private":    "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 fd00::1 fc00::1 ::ffff:10.0.0.1",
		"link-local": "169.254.0.1 169.254.255.254 fe80::1 fe80::1%eth0 64:ff9b::a9fe:1",
		"reserved":   "0.0.0.0 0.1.2.3 :: 100.64.0.1 192.0.0.8 198.18.0.1 224.0.0.1 255.255.255.255 240.0.0.1 ff02::1 fec0::1 ::7f00:1 2001::1 64:ff9b:1::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			addr := netip.MustParseAddr(text)
			refused, ok := errors.AsType[*gitshelf.Error](Guard{}.Check(addr))
			if ok != (kind != "") || ok && !strings.Contains(refused.Message, kind) {
				t.Errorf("%s: got %v, want the kind %q", text, refused, kind)
			}
			if !ok {
				continue
			}
			_, allowed, _ := strings.Cut(refused.Fix, "--allow-egress ")
			if err := (Guard{Allow: []netip.Prefix{netip.MustParsePrefix(allowed)}}).Check(addr); err != nil {
				t.Errorf("%s: after the fix: %v", text, err)
			}
		}
	}
	if (Guard{Allow: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}}).Check(netip.MustParseAddr("10.2.0.1")) == nil {
		t.Error("one private range opened another")
	}
}

func TestGuard_Client_judgesWhatANameResolvesTo(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/moved", http.StatusMovedPermanently)
	}))
	defer server.Close()
	status := func(g Guard) (int, error) {
		response, err := Client(g.Transport()).Get(strings.Replace(server.URL, "127.0.0.1", "localhost", 1))
		if err != nil {
			return 0, err
		}
		return response.StatusCode, response.Body.Close()
	}
	if _, err := status(Guard{}); !errors.Is(err, gitshelf.ErrRefused) || requests.Load() != 0 {
		t.Errorf("got %v, and %d requests", err, requests.Load())
	}
	got, err := status(Guard{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	if err != nil || got != http.StatusMovedPermanently || requests.Load() != 1 {
		t.Errorf("allowed: got %d, %v, and %d requests", got, err, requests.Load())
	}
}

// resolving answers every question for IPv4 addresses with these, in process.
func resolving(addresses ...net.IP) *net.Resolver {
	answer := func(conn net.Conn) {
		defer func() { _ = conn.Close() }()
		var size uint16
		_ = binary.Read(conn, binary.BigEndian, &size)
		query, _ := io.ReadAll(io.LimitReader(conn, int64(size)))
		const header, typeAndClass = 12, 4
		if len(query) < header {
			return
		}
		message := query[:header+strings.IndexByte(string(query[header:]), 0)+1+typeAndClass]
		copy(message[2:], []byte{0x81, 0x80, 0, 1, 0, byte(len(addresses)), 0, 0, 0, 0})
		for _, address := range addresses {
			message = append(append(message, 0xc0, header, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4), address.To4()...)
		}
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(message))), message...))
	}
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go answer(far)
		return near, nil
	}}
}

func TestGuard_dial_blamesAnAllowedAddressThatIsDown(t *testing.T) {
	down, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(down.Addr().String())
	_ = down.Close()
	forbidden, err := net.Listen("tcp", "127.0.0.2:"+port)
	if err != nil {
		t.Skip("there is no second loopback address:", err)
	}
	defer func() { _ = forbidden.Close() }()
	both := resolving(net.IPv4(127, 0, 0, 2), net.IPv4(127, 0, 0, 1))

	_, err = Guard{}.dial(t.Context(), both, "tcp4", "forge.test.:"+port)
	refused, ok := errors.AsType[*gitshelf.Error](err)
	if !ok || !strings.HasSuffix(refused.Fix, "127.0.0.1/32") {
		t.Errorf("with neither allowed: got %v", err)
	}
	_, err = Guard{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}.dial(t.Context(), both, "tcp4", "forge.test.:"+port)
	if !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("with one allowed: got %v", err)
	}
}
