// Package relay leads from a container's loopback to a server on its host's,
// through a socket in a mounted folder. The server's URL is then the same on both
// sides, and so are the name in its certificate and the links in its answers.
package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gitshelf/gitshelf/internal/sandbox"
	"github.com/gitshelf/gitshelf/internal/sandbox/socket"
)

const (
	// maxConnections bounds what one sandbox can make its host hold open.
	maxConnections = 256
	acceptPause    = 50 * time.Millisecond
)

// Listen is the sandbox's end. It returns once every relay listens, and they
// forward until ctx ends.
func Listen(ctx context.Context, relays []sandbox.Relay) error {
	for _, relay := range relays {
		var listeners []*os.File
		addresses, err := loopback(relay.Listen)
		for _, address := range addresses {
			// Of localhost's two addresses one will do, as IPv6 may be off.
			listener, listenErr := socket.ListenTCP(address)
			if err = listenErr; err == nil {
				listeners = append(listeners, listener)
			}
		}
		if len(listeners) == 0 {
			return fmt.Errorf("relay %s to the host: %w", relay.Listen, err)
		}
		for _, listener := range listeners {
			go forward(ctx, listener, func() (*os.File, error) { return socket.DialUnix(relay.Socket) })
		}
	}
	return nil
}

// Serve is the host's end. It replaces the socket, returns once that listens,
// and forwards to the one loopback address until ctx ends.
func Serve(ctx context.Context, path, address string) error {
	addresses, err := loopback(address)
	if err != nil {
		return err
	}
	listener, err := socket.ListenUnix(path)
	if err != nil {
		return fmt.Errorf("relay %s to a sandbox: %w", address, err)
	}
	go forward(ctx, listener, func() (conn *os.File, err error) {
		for _, address := range addresses {
			if conn, err = socket.DialTCP(address); err == nil {
				break
			}
		}
		return conn, err
	})
	return nil
}

// IsLoopback reports whether HOST:PORT is one that a relay can carry.
func IsLoopback(address string) bool {
	_, err := loopback(address)
	return err == nil
}

func loopback(address string) ([]netip.AddrPort, error) {
	spellings := []string{address}
	if port, ok := cutLocalhost(address); ok {
		spellings = []string{"127.0.0.1:" + port, "[::1]:" + port}
	}
	var addresses []netip.AddrPort
	for _, spelling := range spellings {
		parsed, err := netip.ParseAddrPort(spelling)
		if err != nil || !parsed.Addr().IsLoopback() {
			return nil, fmt.Errorf("%q is no loopback address with a port", address)
		}
		addresses = append(addresses, parsed)
	}
	return addresses, nil
}

func cutLocalhost(address string) (port string, ok bool) {
	host, port, _ := strings.Cut(address, ":")
	return port, strings.EqualFold(host, "localhost")
}

func forward(ctx context.Context, listener *os.File, dial func() (*os.File, error)) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	open := make(chan struct{}, maxConnections)
	for {
		select {
		case open <- struct{}{}:
		case <-ctx.Done():
			return
		}
		near, err := socket.Accept(listener)
		if err != nil {
			<-open
			time.Sleep(acceptPause) // out of descriptors, or closed
			continue
		}
		go func() {
			defer func() { _ = near.Close(); <-open }()
			if far, err := dial(); err == nil {
				join(ctx, near, far)
			}
		}()
	}
}

// join copies both ways until both have ended. The end of one way is passed on,
// and a failure ends both.
func join(ctx context.Context, near, far *os.File) {
	closeBoth := func() { _ = errors.Join(near.Close(), far.Close()) }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pass := func(to, from *os.File) {
		// The wrappers keep io.Copy from trying calls that are meant for files.
		_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
		if err != nil || socket.Control(to, func(fd int) error { return unix.Shutdown(fd, unix.SHUT_WR) }) != nil {
			closeBoth()
		}
	}
	answered := make(chan struct{})
	go func() { pass(near, far); close(answered) }()
	pass(far, near)
	<-answered
}
