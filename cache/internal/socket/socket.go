// Package socket answers a sandbox's asks. Each keeper listens on a socket of
// its own and sandboxes try the newest first, so no keeper needs to hand over.
package socket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/cache/mount"
	"github.com/gitshelf/gitshelf/internal/base/socketpath"
	"github.com/gitshelf/gitshelf/internal/git/lfspointer"
)

const (
	maxRequest     = 1 << 10
	maxConnections = 128
	// pulse is the time between signs of life, and that which a peer has to speak or read.
	pulse = 5 * time.Second
)

// Server is one keeper's socket.
type Server struct {
	mount    mount.Mount
	path     string
	listener *net.UnixListener
}

// Listen makes the mount's newest socket, which any user may connect to.
func Listen(m mount.Mount) (*Server, error) {
	name := fmt.Sprintf("%016x%04x", time.Now().UnixNano(), rand.N(1<<16))
	// Under its real name, a socket that is not listening yet would be swept away.
	staged := filepath.Join(m.SocketDir(), name)
	s := &Server{mount: m, path: staged + mount.SocketSuffix}
	err := socketpath.Shorten(staged, func(short string) (err error) {
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listen in %q: %w", m.SocketDir(), err)
	}
	s.listener.SetUnlinkOnClose(false)
	if err = os.Chmod(staged, 0o666); err == nil {
		err = os.Rename(staged, s.path)
	}
	if err != nil {
		return nil, errors.Join(err, s.listener.Close(), os.Remove(staged))
	}
	s.sweep()
	return s, nil
}

// sweep removes the sockets of keepers that were killed, and returns the others.
func (s *Server) sweep() (live []string) {
	for _, path := range s.mount.Sockets() {
		conn, err := mount.Dial(path)
		if err == nil {
			_ = conn.Close()
		}
		if errors.Is(err, syscall.ECONNREFUSED) && path != s.path {
			_ = os.Remove(path)
			continue
		}
		live = append(live, path)
	}
	return live
}

// Newest reports whether no later keeper lives.
func (s *Server) Newest() bool {
	live := s.sweep()
	return len(live) == 0 || live[0] <= s.path
}

// Refresher brings the cache up to date, or with an object, fetches only that.
type Refresher func(context.Context, *lfspointer.Pointer) error

// Serve answers until ctx ends, and then removes the socket.
func (s *Server) Serve(ctx context.Context, refresh Refresher) {
	var answering sync.WaitGroup
	defer answering.Wait()
	defer func() { _ = os.Remove(s.path) }()
	context.AfterFunc(ctx, func() { _ = s.listener.Close() })

	places := make(chan struct{}, maxConnections)
	for ctx.Err() == nil {
		conn, err := s.listener.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // stopping, or out of descriptors for now
			continue
		}
		places <- struct{}{}
		answering.Go(func() {
			defer func() { _ = conn.Close(); <-places }()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			answer(ctx, conn, refresh)
		})
	}
}

func answer(ctx context.Context, conn net.Conn, refresh Refresher) {
	var request mount.Request
	_ = conn.SetReadDeadline(time.Now().Add(pulse))
	err := json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&request)
	if err != nil || request.Verb != mount.Refresh || request.Object != nil && !request.Object.Valid() {
		err = errors.New(`the only request is {"verb":"refresh"}`)
	} else {
		err = pulsing(conn, func() error { return refresh(ctx, request.Object) })
	}
	if ctx.Err() != nil {
		return // the sandbox goes on to the next keeper
	}
	var reply mount.Reply
	if err != nil {
		reply.Error = strings.TrimSpace(err.Error())
	}
	_ = conn.SetWriteDeadline(time.Now().Add(pulse))
	_ = json.NewEncoder(conn).Encode(reply)
}

// pulsing does the work whether or not the peer stays, since others may share it.
func pulsing(conn net.Conn, work func() error) error {
	done := make(chan error)
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(pulse):
			_ = conn.SetWriteDeadline(time.Now().Add(pulse))
			_, _ = io.WriteString(conn, "\n")
		}
	}
}
