package gitserver

import (
	"context"
	"net"
	"net/http"

	"github.com/gitshelf/gitshelf/client"
)

// inProcessURL is under a reserved domain, so that it can never name a real host.
const inProcessURL = "http://in-process.invalid"

// Client returns a client that acts as the admin, and reaches the server without
// a socket. It has every operation of the REST API, where the server's own
// methods have only those of [gitshelf.ProjectRepository]. Its URL is no address.
func (s *Server) Client() *client.Client { return s.inProcess() }

// connectInProcess runs an HTTP server on pipes, so that requests meet the same
// checks, limits and log as those from the network. Close ends it.
func (s *Server) connectInProcess(adminToken string) *client.Client {
	pipes := &pipeListener{accepted: make(chan net.Conn), closed: s.closing}
	web := &http.Server{Handler: s.handler}
	go func() {
		_ = web.Serve(pipes) // It returns when the server closes.
		_ = web.Close()
	}()
	transport := &http.Transport{DialContext: pipes.dial, DisableCompression: true}
	// New refuses only a malformed URL or token, and a TokenFunc is not checked.
	c, _ := client.New(client.Config{
		URL:        inProcessURL,
		TokenFunc:  func(context.Context) (string, error) { return adminToken, nil },
		HTTPClient: &http.Client{Transport: transport},
	})
	return c
}

// pipeListener is a net.Listener whose connections are in memory.
type pipeListener struct {
	accepted chan net.Conn
	closed   context.Context
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.accepted <- far:
		return near, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (*pipeListener) Close() error   { return nil }
func (*pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
