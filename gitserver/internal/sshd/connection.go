package sshd

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	gossh "golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf/internal/base/outage"
)

// drainLinger lets a client whose last command has just ended say goodbye.
// OpenSSH fails the command if it cannot.
const drainLinger = time.Second

var (
	errHungUp  = errors.New("the client hung up")
	errIdle    = errors.New("the connection was idle")
	errCrowded = errors.New("too many connections are in their handshake")
)

// connection is one client's socket and the key that it proved.
type connection struct {
	server   *Server
	socket   net.Conn
	draining context.Context
	// ctx ends, with the reason, when the connection is to close.
	ctx   context.Context
	close context.CancelCauseFunc
	// running counts the same sessions as sessions does, for watch to wait on.
	running sync.WaitGroup
	// outage is what kept the handshake from looking the key up, until a session reports it.
	outage atomic.Pointer[error]

	mu       sync.Mutex
	sessions int
	idle     *time.Timer
	// key and clientVersion are set before any session starts.
	key           gossh.PublicKey
	clientVersion string
	// refused holds the fingerprints of the unknown keys that were offered.
	refused []string
}

func newConnection(ctx, draining context.Context, server *Server, socket net.Conn) *connection {
	c := &connection{server: server, socket: socket, draining: draining}
	c.ctx, c.close = context.WithCancelCause(ctx)
	c.idle = time.AfterFunc(c.idleTime(), c.closeIfIdle)
	server.handshakes.add(c)
	return c
}

func (c *connection) idleTime() time.Duration {
	if c.draining.Err() != nil {
		return drainLinger
	}
	return idleStalls * c.server.Limits.Stall
}

// watch lasts as long as the connection and its sessions.
func (c *connection) watch(hungUp <-chan struct{}) {
	c.server.metrics.connections.Inc()
	defer c.server.metrics.connections.Dec()
	defer context.AfterFunc(c.draining, c.restartIdle)()
	select {
	case <-hungUp:
		c.close(errHungUp)
	case <-c.ctx.Done():
	}
	_ = c.socket.Close()
	c.server.handshakes.remove(c)

	c.mu.Lock() // also orders enter's Add before the Wait
	c.idle.Stop()
	proved, refused := c.key != nil, c.refused
	c.mu.Unlock()
	if !proved {
		c.server.recordFailedHandshake(c.socket.RemoteAddr(), refused, context.Cause(c.ctx))
	}
	c.running.Wait()
}

func (c *connection) restartIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions == 0 && c.ctx.Err() == nil {
		c.idle.Reset(c.idleTime())
	}
}

func (c *connection) closeIfIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions == 0 {
		c.close(errIdle)
	}
}

func (c *connection) noteRefused(key gossh.PublicKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused = append(c.refused, gossh.FingerprintSHA256(key))
}

// prove takes the key whose signature held, which need not be the last offered.
func (c *connection) prove(key gossh.PublicKey, clientVersion string) error {
	if err := c.noteUse(key); err != nil {
		return err
	}
	c.mu.Lock()
	c.key, c.clientVersion = key, clientVersion
	c.mu.Unlock()
	c.server.handshakes.remove(c)
	c.server.metrics.handshakes.WithLabelValues("ok").Inc()
	c.restartIdle()
	return nil
}

// noteUse refuses a key that is not registered. In an outage it lets any pass,
// which grants nothing: each session looks the key up.
func (c *connection) noteUse(key gossh.PublicKey) error {
	if c.outage.Load() != nil {
		return nil
	}
	caller, err := c.server.Authority.AuthenticateKey(c.ctx, key)
	if _, out := outage.Of(err); out {
		c.outage.Store(&err)
		return nil
	}
	if err == nil {
		c.server.Authority.KeyUsed(c.ctx, caller)
	}
	return err
}

// enter reports whether there is room for a session, which must then call leave.
func (c *connection) enter() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions == maxSessions || c.ctx.Err() != nil {
		return false
	}
	c.sessions++
	c.running.Add(1)
	return true
}

func (c *connection) leave() {
	c.mu.Lock()
	c.sessions--
	c.mu.Unlock()
	c.restartIdle()
	c.running.Done()
}
