// Package sshd carries git's protocol over SSH.
//
// A connection proves one public key. Each of its sessions runs one command,
// for which the key is looked up again. Nothing that a client sends reaches a
// shell, and there are no terminals, subsystems or forwarding.
package sshd

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/gliderlabs/ssh"
	"github.com/prometheus/client_golang/prometheus"
	gossh "golang.org/x/crypto/ssh"

	"github.com/gitshelf/gitshelf/auth"
	"github.com/gitshelf/gitshelf/auth/admission"
	"github.com/gitshelf/gitshelf/gitserver/internal/protocol"
	"github.com/gitshelf/gitshelf/internal/base/limits"
	"github.com/gitshelf/gitshelf/internal/base/outage"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/service"
)

const (
	// maxAuthTries leaves room for an agent that holds many keys.
	maxAuthTries = 32
	// maxHandshakes bounds the connections that have not yet proved a key.
	maxHandshakes = 512
	// maxSessions is for one connection. git-lfs opens eight.
	maxSessions = 16

	// idleStalls is how many stalls a connection may go without a session. That
	// includes the handshake, in which a person may be typing a passphrase.
	idleStalls = 2
	// pauseStalls is how many stalls a client may work between two requests.
	pauseStalls = 60

	// closeGrace is how long a client gets to follow when the server ends
	// something. Cutting it off at once could cost it the last bytes.
	closeGrace = 5 * time.Second
)

// Config is what a Server needs.
type Config struct {
	Service   *service.Service
	Authority *auth.Authority
	Admission *admission.Controller
	Limits    limits.Limits
	// PublicURL is where git-lfs is sent, or "" if there is none.
	PublicURL string
	Log       *slog.Logger
	// Redact hides the tokens in a text that is about to be logged.
	Redact  func(string) string
	Metrics prometheus.Registerer
}

// Server answers SSH clients. It is safe for concurrent use.
type Server struct {
	Config
	protocol   *protocol.Server
	metrics    *metrics
	handshakes handshakes
}

// New returns a server that is ready to Serve.
func New(config Config) *Server {
	return &Server{Config: config, protocol: protocol.NewServer(config.Service, config.Limits, protocol.UploadPack), metrics: newMetrics(config.Metrics)}
}

// Serve accepts connections until draining ends, closes the listener, and
// returns when the commands in flight have finished. The end of ctx cancels them.
func (s *Server) Serve(ctx, draining context.Context, listener net.Listener) error {
	defer func() { _ = listener.Close() }()
	hostKey, err := s.Authority.HostKey(ctx)
	if err != nil {
		return fmt.Errorf("load the SSH host key: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	open := &connections{server: s, ctx: ctx, draining: draining}
	transport := &ssh.Server{
		Version:              "gitshelf",
		HostSigners:          []ssh.Signer{hostKey},
		ConnCallback:         open.add,
		ServerConfigCallback: transportConfig,
		PublicKeyHandler:     s.knows,
		// With no other handler, every kind of forwarding is refused.
		ChannelHandlers: map[string]ssh.ChannelHandler{"session": serveSession},
		RequestHandlers: map[string]ssh.RequestHandler{},
	}
	defer context.AfterFunc(draining, func() { _ = listener.Close() })()
	defer open.wait()
	if err := transport.Serve(listener); draining.Err() == nil {
		cancel()
		return fmt.Errorf("serve SSH: %w", err)
	}
	return nil
}

// knows says whether a key is worth a signature. Anyone may offer any key, so
// it remembers nothing. In an outage every key is, so that its holder can be told
// more than "Permission denied".
func (s *Server) knows(ctx ssh.Context, key ssh.PublicKey) bool {
	_, err := s.Authority.AuthenticateKey(ctx, key)
	if _, out := outage.Of(err); out {
		connectionOf(ctx).outage.Store(&err)
		return true
	}
	if _, refused := refusal.Public(err); err != nil && !refused && ctx.Err() == nil {
		s.Log.Error("could not look up an SSH key", "error", err)
	}
	if err != nil {
		connectionOf(ctx).noteRefused(key)
	}
	return err == nil
}

func transportConfig(ctx ssh.Context) *gossh.ServerConfig {
	// The library's defaults also hold algorithms that rest on SHA-1.
	sound := gossh.SupportedAlgorithms()
	return &gossh.ServerConfig{
		Config:                  gossh.Config{KeyExchanges: sound.KeyExchanges, Ciphers: sound.Ciphers, MACs: sound.MACs},
		PublicKeyAuthAlgorithms: sound.PublicKeyAuths,
		MaxAuthTries:            maxAuthTries,
		VerifiedPublicKeyCallback: func(client gossh.ConnMetadata, key gossh.PublicKey, granted *gossh.Permissions, _ string) (*gossh.Permissions, error) {
			return granted, connectionOf(ctx).prove(key, string(client.ClientVersion()))
		},
	}
}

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
