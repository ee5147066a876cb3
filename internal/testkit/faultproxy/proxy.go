// Package faultproxy carries a test's connections to a server that the test runs, and
// fails as networks do.
package faultproxy

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// Proxy is a TCP proxy on loopback that stops with the test.
type Proxy struct {
	// Address stands in for the server's.
	Address string

	mu      sync.Mutex
	changed *sync.Cond
	state   state
	open    map[net.Conn]bool
	// trap is nil unless CutAfter waits for its requests.
	trap [][]byte
}

type state int

const (
	working state = iota
	hanging
	cut
)

// To returns a working proxy to the server at an address.
func To(t testing.TB, address string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Address: listener.Addr().String(), open: map[net.Conn]bool{}}
	p.changed = sync.NewCond(&p.mu)
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { p.carry(client, address) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
		running.Wait()
	})
	return p
}

// Hang takes connections and bytes, and passes nothing on until Mend.
func (p *Proxy) Hang() { p.set(hanging) }

// Cut closes every connection, and each new one until Mend.
func (p *Proxy) Cut() { p.set(cut) }

// Mend makes the proxy work again.
func (p *Proxy) Mend() { p.set(working) }

// CutAfter waits for one connection to send these texts, each in a later request
// than the one before. The server answers the last, and then the proxy is cut
// with that answer in it.
func (p *Proxy) CutAfter(texts ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, text := range texts {
		p.trap = append(p.trap, []byte(text))
	}
}

func (p *Proxy) set(next state) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state = next; next == cut {
		p.trap = nil
		for conn := range p.open {
			_ = conn.Close()
		}
	}
	p.changed.Broadcast()
}

func (p *Proxy) carry(client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	if !p.admit(client, server) {
		return
	}
	// seen counts the texts of the trap that this connection has sent.
	var seen int
	var answering sync.WaitGroup
	answering.Go(func() {
		p.pump(server, client, func([]byte) bool { return p.trap == nil || seen < len(p.trap) })
	})
	p.pump(client, server, func(request []byte) bool {
		if seen < len(p.trap) && bytes.Contains(request, p.trap[seen]) {
			seen++
		}
		return true
	})
	answering.Wait()
}

func (p *Proxy) admit(client, server net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[client], p.open[server] = true, true
	return p.state != cut
}

// pump copies until either side ends. It cuts the proxy unless pass, which is
// called with the lock held, lets the bytes through.
func (p *Proxy) pump(from, to net.Conn, pass func([]byte) bool) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		p.mu.Lock()
		for p.state == hanging {
			p.changed.Wait()
		}
		passes := err != nil || pass(buffer[:n])
		p.mu.Unlock()
		if !passes {
			p.Cut()
		}
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}
