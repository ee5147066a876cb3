// Package socket answers a sandbox's asks. Each keeper listens on a socket of
// its own and sandboxes try the newest first, so no keeper needs to hand over.
package socket

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gitshelf/gitshelf/cache/mount"
)

// Server is one keeper's socket.
type Server struct {
	mount    mount.Mount
	path     string
	listener Listener
}

// Listen makes the mount's newest socket.
func Listen(m mount.Mount) (s *Server, err error) {
	name := fmt.Sprintf("%016x%04x", time.Now().UnixNano(), rand.N(1<<16))
	s = &Server{mount: m, path: filepath.Join(m.SocketDir(), name+mount.SocketSuffix)}
	if s.listener, err = ListenAt(s.path); err != nil {
		return nil, err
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

// Serve answers until ctx ends, and then removes the socket.
func (s *Server) Serve(ctx context.Context, handle Handler) {
	s.listener.Serve(ctx, handle)
	_ = os.Remove(s.path)
}
