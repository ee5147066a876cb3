package mirror

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/gitshelf/gitshelf/internal/testkit/expect"
)

// proxy passes connections on to a server, and fails as a network does.
type proxy struct {
	address string
	// cut hangs up on new connections.
	cut atomic.Bool
	// capacity, when above zero, is how much of a connection's upload passes
	// before it stalls. stalls counts those that did.
	capacity atomic.Int64
	stalls   atomic.Int32
}

func newProxy(t testing.TB, to net.Addr) *proxy {
	listener := expect.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	c := &proxy{address: listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go c.carry(near, to)
		}
	}()
	return c
}

func (c *proxy) carry(near net.Conn, to net.Addr) {
	defer func() { _ = near.Close() }()
	if c.cut.Load() {
		return
	}
	far, err := net.Dial("tcp", to.String())
	if err != nil {
		return
	}
	defer func() { _ = far.Close() }()
	go func() {
		_, _ = io.Copy(near, far)
		_ = near.Close()
	}()
	if capacity := c.capacity.Load(); capacity == 0 {
		_, _ = io.Copy(far, near)
	} else if _, err := io.CopyN(far, near, capacity); err == nil {
		c.stalls.Add(1)
		_, _ = io.Copy(io.Discard, near)
	}
}
