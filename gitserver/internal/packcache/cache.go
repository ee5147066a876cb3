// Package packcache shares the answers to identical fetches. One producer fills
// a file, which every reader follows at its own pace.
//
// The files have no name, so neither a crash nor a purge can leave one behind.
package packcache

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// MaxAnswer is the largest answer that is kept.
	MaxAnswer  = 128 << 20
	maxBytes   = 4 * MaxAnswer
	maxEntries = 128
	// lifetime covers a burst of sandboxes. It also bounds how long the disk
	// holds what was purged.
	lifetime = time.Minute
)

// ErrBypass means that nothing was sent, and that the cache has no room.
var ErrBypass = errors.New("the answer cannot be cached")

// Key stands for all that an answer depends on.
type Key [sha256.Size]byte

// Producer writes an answer. It goes on while any reader remains.
type Producer func(ctx context.Context, out io.Writer) error

// Cache is safe for concurrent use, and its zero value is empty.
type Cache struct {
	mu sync.Mutex
	// open has every entry whose file is open, the least recently used first.
	open []*entry
}

// Serve sends the answer for key. If there is none, it makes a file in dir and
// calls start, whose producer it then runs exactly once.
func (c *Cache) Serve(ctx context.Context, key Key, dir string, out io.Writer, start func() (Producer, error)) error {
	e, err := c.join(key, dir, start)
	if err != nil {
		return err
	}
	defer c.leave(e)
	return e.sendTo(ctx, out)
}

func (c *Cache) join(key Key, dir string, start func() (Producer, error)) (*entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.IndexFunc(c.open, func(e *entry) bool { return e.key == key && !e.withdrawn }); at >= 0 {
		e := c.open[at]
		e.readers++
		c.open = append(slices.Delete(c.open, at, at+1), e)
		return e, nil
	}
	if !c.makeRoom() {
		return nil, ErrBypass
	}
	file, err := os.CreateTemp(dir, "answer-")
	if err != nil {
		return nil, ErrBypass
	}
	_ = os.Remove(file.Name()) // or it goes with its folder
	produce, err := start()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &entry{key: key, file: file, readers: 1, stop: stop, grown: make(chan struct{}), ended: make(chan struct{})}
	e.expiry = time.AfterFunc(lifetime, func() { c.withdraw(e) })
	c.open = append(c.open, e)
	go func() {
		defer close(e.ended)
		defer stop()
		// Before any reader learns of a failure, or its retry would meet it again.
		if e.err = produce(ctx, e); e.err != nil || e.length() > MaxAnswer {
			c.withdraw(e)
		}
	}()
	return e, nil
}

// makeRoom closes idle entries. Those that are being read count, and stay.
func (c *Cache) makeRoom() bool {
	for {
		var bytes int64
		for _, e := range c.open {
			bytes += e.length()
		}
		if len(c.open) < maxEntries && bytes < maxBytes {
			return true
		}
		idle := slices.IndexFunc(c.open, func(e *entry) bool { return e.readers == 0 })
		if idle < 0 {
			return false
		}
		c.close(c.open[idle])
	}
}

func (c *Cache) withdraw(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.withdrawn = true; e.readers == 0 {
		c.close(e)
	}
}

// leave stops a producer that has lost its last reader, and waits for it.
func (c *Cache) leave(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.readers == 1 && !e.hasEnded() {
		e.withdrawn = true
		c.mu.Unlock()
		e.stop()
		<-e.ended
		c.mu.Lock()
	}
	if e.readers--; e.readers == 0 && e.withdrawn {
		c.close(e)
	}
}

func (c *Cache) close(e *entry) {
	e.expiry.Stop()
	_ = e.file.Close() // nothing reads it any more
	c.open = slices.DeleteFunc(c.open, func(other *entry) bool { return other == e })
}
