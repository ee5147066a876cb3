package sshd

import (
	"context"
	"net"
	"slices"
	"sync"

	"github.com/gliderlabs/ssh"
)

// connections are those of one listener.
type connections struct {
	server        *Server
	ctx, draining context.Context

	mu      sync.Mutex
	ended   bool
	running sync.WaitGroup
}

type connectionKey struct{}

func connectionOf(ctx ssh.Context) *connection { return ctx.Value(connectionKey{}).(*connection) }

// add returns nil, which drops the socket, once the listener has been given up.
func (all *connections) add(ctx ssh.Context, socket net.Conn) net.Conn {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.ended {
		return nil
	}
	c := newConnection(all.ctx, all.draining, all.server, socket)
	ctx.SetValue(connectionKey{}, c)
	all.running.Go(func() { c.watch(ctx.Done()) })
	return socket
}

func (all *connections) wait() {
	all.mu.Lock()
	all.ended = true
	all.mu.Unlock()
	all.running.Wait()
}

// handshakes are the connections that have not yet proved a key, oldest first.
type handshakes struct {
	mu      sync.Mutex
	pending []*connection
}

// add makes room by dropping the oldest. Refusing the newest instead would let
// a few silent connections lock everybody out.
func (h *handshakes) add(c *connection) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.pending) == maxHandshakes {
		h.pending[0].close(errCrowded)
		h.pending = slices.Delete(h.pending, 0, 1)
	}
	h.pending = append(h.pending, c)
}

func (h *handshakes) remove(c *connection) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending = slices.DeleteFunc(h.pending, func(other *connection) bool { return other == c })
}
