// Package faultproxy carries a test's connections to a server that the test runs, and
// fails as networks do.
package faultproxy

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// Cable is a TCP proxy on loopback that stops with the test.
type Cable struct {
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

// To returns a working cable to the server at an address.
func To(t testing.TB, address string) *Cable {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := &Cable{Address: listener.Addr().String(), open: map[net.Conn]bool{}}
	c.changed = sync.NewCond(&c.mu)
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { c.carry(client, address) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		c.Cut()
		running.Wait()
	})
	return c
}

// Hang takes connections and bytes, and passes nothing on until Mend.
func (c *Cable) Hang() { c.set(hanging) }

// Cut closes every connection, and each new one until Mend.
func (c *Cable) Cut() { c.set(cut) }

// Mend makes the cable work again.
func (c *Cable) Mend() { c.set(working) }

// CutAfter waits for one connection to send these texts, each in a later request
// than the one before. The server answers the last, and then the cable is cut
// with that answer in it.
func (c *Cable) CutAfter(texts ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, text := range texts {
		c.trap = append(c.trap, []byte(text))
	}
}

func (c *Cable) set(next state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state = next; next == cut {
		c.trap = nil
		for conn := range c.open {
			_ = conn.Close()
		}
	}
	c.changed.Broadcast()
}

func (c *Cable) carry(client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	if !c.admit(client, server) {
		return
	}
	// seen counts the texts of the trap that this connection has sent.
	var seen int
	var answering sync.WaitGroup
	answering.Go(func() {
		c.pump(server, client, func([]byte) bool { return c.trap == nil || seen < len(c.trap) })
	})
	c.pump(client, server, func(request []byte) bool {
		if seen < len(c.trap) && bytes.Contains(request, c.trap[seen]) {
			seen++
		}
		return true
	})
	answering.Wait()
}

func (c *Cable) admit(client, server net.Conn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[client], c.open[server] = true, true
	return c.state != cut
}

// pump copies until either side ends. It cuts the cable unless pass, which is
// called with the lock held, lets the bytes through.
func (c *Cable) pump(from, to net.Conn, pass func([]byte) bool) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		c.mu.Lock()
		for c.state == hanging {
			c.changed.Wait()
		}
		passes := err != nil || pass(buffer[:n])
		c.mu.Unlock()
		if !passes {
			c.Cut()
		}
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}
